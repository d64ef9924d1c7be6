"""The second part of the page: each run as it stood when it ended."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fabricmark.file import Row
from fabricmark.report import (
    charts,
    figures,
    gpu_tables,
    heat_map,
    jobs,
    overview,
    setup,
    sweeps,
    text,
    timeline,
    transports,
)
from fabricmark.report.fabric.port_tables import ports_section
from fabricmark.report.overview import Finding
from fabricmark.report.parts import Badge, Cell, Paragraph, Section, Table
from fabricmark.run import Run
from fabricmark.workload import Workload

MOST_RUNS = 8


@dataclass
class RunDetails:
    number: int
    title: str
    subtitle: str
    caveat: str
    sections: list[Section]
    # All the run's heat maps share these names and groupings.
    endpoints: Row


def by_interest(run: Run, findings: list[Finding], asked: Sequence[int]) -> list[Workload]:
    """Sorts first those asked for, then those of the worst finding, the failed and the broadest."""
    of_worst = {case.number for case in findings[0].cases} if findings else set()
    return sorted(
        run.workloads,
        key=lambda it: (
            it.case.number not in asked,
            it.case.number not in of_worst,
            it.case.verdict != "fail",
            not it.measures_bandwidth,
            -it.flow_count,
        ),
    )


def outcome(run: Run, findings: list[Finding], standing: list[Finding]) -> Section:
    still_open = {(it.part, it.fault) for it in standing}
    rows: list[list[Cell]] = [
        [
            Badge("open" if (it.part, it.fault) in still_open else "answered"),
            *(it.part, it.fault + (", suspected" if it.is_suspicion else "")),
            it.record["evidence"] or "",
        ]
        for it in findings
    ]
    basis = run.info.get("basis")
    words = filter(None, (run.info["reason"], basis and f"judged {basis}"))
    ending = "; ".join((f"Its own verdict was {run.verdict.upper()}", *words)) + "."
    found = Table("What it found", ("Now", "Part", "Fault", "Evidence"), rows, most_rows=200)
    return Section("outcome", "Outcome", [Paragraph(ending), overview.coverage_table(run), found])


def sections_of(
    run: Run, findings: list[Finding], asked: Sequence[int], share: float
) -> list[Section]:
    workloads = by_interest(run, findings, asked)
    cases = list({it.case.number: it.case for it in workloads}.values())
    return [
        transports.section(run),
        heat_map.section(run, workloads, findings, share),
        figures.cases(run),
        jobs.section(run, workloads),
        jobs.trunks(run),
        overview.judgements(run),
        ports_section(run),
        sweeps.sizes(run),
        sweeps.settings(run),
        figures.layers(run),
        gpu_tables.section(run),
        figures.tails(run),
        sweeps.loads(run),
        sweeps.drops(run),
        figures.congestion(run),
        timeline.section(run, cases, share),
        figures.skew(run),
        setup.section(run),
        setup.provenance(run),
    ]


def detailed_runs(count: int) -> list[int]:
    """Of too many runs, the first and the latest have details."""
    return sorted({0, *range(count)[1 - MOST_RUNS :]})


def details_of(
    runs: Sequence[Run],
    place: int,
    findings: list[Finding],
    standing: list[Finding],
    asked: Sequence[int],
) -> RunDetails:
    run, number, later = runs[place], place + 1, len(runs) - place - 1
    sections = [
        outcome(run, findings, standing if later else findings),
        *sections_of(run, findings, asked, 1 / len(detailed_runs(len(runs)))),
    ]
    caveat = (
        f"This is run {number} of {len(runs)} as it stood then, and {text.counted(later, 'run')} "
        "came after it. The present state of each part is at the top of the page."
    )
    hosts = text.as_ranges(run.endpoints["host"], 3)
    return RunDetails(
        number,
        f"Details of run {number}" if len(runs) > 1 else "Details of the run",
        f"{Path(run.file.path).name} · {hosts} · {text.moment(run.info['started_utc'])}",
        caveat if later else "",
        [it for it in sections if it.parts],
        {
            "names": [charts.plain(name) for name in run.endpoint_names],
            "groupings": heat_map.groupings(run),
        },
    )
