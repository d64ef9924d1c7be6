"""Puts the page together: the sign-off, and then the details of each run."""

from collections.abc import Sequence
from itertools import pairwise

from fabricmark.baseline import Comparison
from fabricmark.merging.stored_run import runs_in_order
from fabricmark.report import changes, overview, text
from fabricmark.report.document import document
from fabricmark.report.fabric.graph import Graph, graph_of
from fabricmark.report.fabric.section import fabric_section
from fabricmark.report.overview import Finding
from fabricmark.report.parts import Section
from fabricmark.report.run_details import detailed_runs, details_of
from fabricmark.report.sign_off import gaps, nic_tables, repairs, runs, states
from fabricmark.signoff import SignOff

MOST_FINDINGS = 500


def fabric_of(merged: SignOff, graph: Graph, findings: list[Finding]) -> Section:
    nics = {
        (host, device): text.STATES[nic.standing]
        for run, its in zip(merged.runs, merged.nics_by_rank, strict=True)
        for host, device, nic in zip(
            run.endpoints["host"], run.endpoints["device"], its, strict=True
        )
        if nic
    }
    return fabric_section(merged.runs, graph, findings, nics)


def notices_of(merged: SignOff) -> list[str]:
    notices = [f"Note: {it}." for it in merged.notes]
    for number, run in enumerate(merged.runs, 1):
        if run.verdict == "incomplete":
            which = f"Run {number}" if len(merged.runs) > 1 else "The run"
            notices.append(f"{which} did not finish. Its figures are here, but it cleared no host.")
    times, _ = runs_in_order(merged.runs)
    pairs = enumerate(pairwise(times), 1)
    if tied := [f"{number} and {number + 1}" for number, (a, b) in pairs if b.begun <= a.ended]:
        notices.append(
            f"Runs {text.some(tied)} overlap in time, so their order is unknown and neither "
            "answers the findings of the other."
        )
    return notices


def period_of(merged: SignOff) -> str:
    starts = sorted({it.info["started_utc"] for it in merged.runs})
    return " to ".join(map(text.moment, dict.fromkeys((starts[0], starts[-1]))))


def render(
    merged: SignOff, comparison: Comparison | None = None, first_cases: Sequence[int] = ()
) -> str:
    of_runs = [overview.findings_of(run) for run in merged.runs]
    findings = states.open_findings(merged, of_runs)
    standing = [it.finding for it in findings if it.finding]
    figures = nic_tables.figures_of(merged)
    checksums = list(map(runs.checksum, merged.runs))
    graph = graph_of(merged)
    sections = [
        *([changes.section(comparison)] if comparison else []),
        states.section(merged),
        repairs.section(merged, figures),
        gaps.section(merged, graph),
        fabric_of(merged, graph, standing),
        nic_tables.section(merged, figures),
        runs.section(merged.runs, checksums),
    ]
    return document(
        "page.html",
        verdict=merged.verdict,
        headline=states.headline(merged, sum(not it.is_judged for it in graph.links)),
        basis=merged.basis,
        # A failure has its findings, but a warning may have no other words.
        reason="" if merged.verdict in ("pass", "fail") else merged.reason,
        hosts=text.cut(text.as_ranges((it.host for it in merged.hosts), 3), 60),
        period=period_of(merged),
        run_count=len(merged.runs),
        checksums=text.some(it[:12] for it in checksums),
        notices=notices_of(merged),
        states=list(text.STATES.values()),
        counts=states.counts_of(merged),
        findings=findings[:MOST_FINDINGS],
        finding_count=len(findings),
        comparison=comparison,
        comparison_headline=comparison and changes.headline(comparison),
        sections=[section for section in sections if section.parts],
        records=[
            details_of(merged.runs, place, of_runs[place], standing, first_cases)
            for place in detailed_runs(len(merged.runs))
        ],
    )
