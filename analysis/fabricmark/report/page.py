"""Puts the sections together."""

from collections.abc import Sequence

from fabricmark.baseline import Comparison
from fabricmark.report import (
    changes,
    charts,
    figures,
    gpu_tables,
    heat_map,
    overview,
    setup,
    sweeps,
    text,
    timeline,
)
from fabricmark.report.document import document
from fabricmark.report.fabric.section import fabric_section
from fabricmark.report.overview import Finding
from fabricmark.report.parts import Section
from fabricmark.run import Run
from fabricmark.workload import Workload

MOST_FINDINGS = 1000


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


def sections_of(run: Run, findings: list[Finding], asked: Sequence[int]) -> list[Section]:
    workloads = by_interest(run, findings, asked)
    cases = list({it.case.number: it.case for it in workloads}.values())
    return [
        fabric_section(run, findings),
        heat_map.section(run, workloads, findings),
        figures.cases(run),
        overview.judgements(run),
        sweeps.sizes(run),
        figures.layers(run),
        gpu_tables.section(run),
        figures.tails(run),
        sweeps.loads(run),
        sweeps.drops(run),
        figures.congestion(run),
        timeline.section(run, cases),
        figures.skew(run),
        setup.section(run),
        setup.provenance(run),
    ]


def render(run: Run, comparison: Comparison | None = None, first_cases: Sequence[int] = ()) -> str:
    findings = overview.findings_of(run)
    sections = [changes.section(comparison)] if comparison else []
    sections += sections_of(run, findings, first_cases)
    return document(
        "page.html",
        info=run.info,
        hosts=text.as_ranges(run.endpoints["host"], 3),
        endpoint_count=len(run.endpoints),
        notes=[row["text"] for row in run.file.rows("notes")],
        findings=findings[:MOST_FINDINGS],
        finding_count=len(findings),
        unexplained=overview.unexplained_cases(run, findings),
        coverage=overview.coverage_of(run, findings),
        standings=overview.hosts_by_standing(run),
        criteria=overview.criteria_of(run),
        comparison=comparison,
        comparison_headline=comparison and changes.headline(comparison),
        sections=[section for section in sections if section.parts],
        endpoints={
            "names": [charts.plain(name) for name in run.endpoint_names],
            "groupings": heat_map.groupings(run),
        },
    )
