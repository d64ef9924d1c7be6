"""The comparison with a baseline, in words and tables."""

from pathlib import Path

from fabricmark.baseline import Change, Comparison
from fabricmark.findings import fault_of, part_of
from fabricmark.report import text
from fabricmark.report.parts import Badge, Cell, Section, Table


def describe(change: Change) -> str:
    what = change.part or change.figure
    values = f"{text.number(change.old)} -> {text.number(change.new, change.unit)}"
    relative = "" if change.relative is None else f" ({text.percent(change.relative, '+')})"
    return f"{change.workload}: {what} {values}{relative}"


def describe_doubt(change: Change) -> str:
    if change.allowed is None:
        return f"{describe(change)}; these runs do not show its noise"
    return f"{describe(change)}; its noise is {text.percent(change.allowed)}"


def headline(comparison: Comparison) -> str:
    if not comparison.matched and not comparison.changes:
        return "nothing could be compared: no case has the same traffic and a figure in both runs"
    regressions, improvements = map(comparison.with_outcome, ("regression", "improvement"))
    counts = [
        f"{text.counted(len(regressions), 'regression')} and "
        f"{text.counted(len(improvements), 'improvement')} in "
        f"{text.counted(comparison.matched, 'workload')}"
    ]
    for listed, words in (
        (comparison.with_outcome("unsure"), "worse, but possibly by chance"),
        (comparison.unmatched, "not compared"),
        (comparison.gone_endpoints, "of the baseline's endpoints missing"),
    ):
        if listed:
            counts.append(f"{len(listed):,} {words}")
    if added := sum(it.is_new for it in comparison.finding_changes):
        counts.append(f"{text.counted(added, 'new finding')} about the fabric")
    if comparison.environment_changes:
        counts.append(
            f"{text.counted(len(comparison.environment_changes), 'change')} in the set-up"
        )
    return "; ".join(counts)


def changes_table(title: str, changes: list[Change], folded: bool = False) -> Table:
    rows: list[list[Cell]] = [
        [
            *(Badge(it.outcome), it.workload, it.part or it.figure),
            *(text.number(it.old, it.unit), text.number(it.new, it.unit)),
            text.percent(it.relative, "+"),
            "" if it.allowed is None else f"±{text.percent(it.allowed)}",
        ]
        for it in changes
    ]
    headings = ("Outcome", "Case", "Figure", ">Baseline", ">Now", ">Change", ">Noise")
    return Table(title, headings, rows, folded=folded)


def findings_table(comparison: Comparison) -> Table:
    rows: list[list[Cell]] = [
        [
            "this run" if it.is_new else "the baseline",
            *(Badge(it.record["severity"]), part_of(it.record), fault_of(it.record)),
            "" if it.was_sought else "could not have found it",
        ]
        for it in comparison.finding_changes
    ]
    headings = ("Only in", "Severity", "Part", "Fault", "The other run")
    return Table("Findings about the fabric", headings, rows)


def section(comparison: Comparison) -> Section:
    old, same = comparison.old, comparison.with_outcome("same")
    beyond = comparison.with_outcome("regression") + comparison.with_outcome("improvement")
    setup = [
        [it.name, it.old, it.new, text.as_ranges(it.owners)]
        for it in comparison.environment_changes
    ]
    endpoints = [
        [where, text.as_ranges(names, 40)]
        for where, names in (
            ("the baseline", comparison.gone_endpoints),
            ("this run", comparison.new_endpoints),
        )
        if names
    ]
    return Section(
        "baseline",
        "Since the baseline",
        [
            changes_table("Beyond the noise", beyond),
            changes_table("Worse, but possibly by chance", comparison.with_outcome("unsure")),
            findings_table(comparison),
            Table("Changes in the set-up", ("Fact", "Baseline", "Now", "Where"), setup),
            Table("Changes in the settings", ("Case", "Settings"), comparison.retuned),
            Table("Endpoints of one run only", ("Only in", "Endpoints"), endpoints),
            Table("Not compared", ("Case", "Why"), comparison.unmatched),
            changes_table("Within the noise", same, folded=len(same) < len(comparison.changes)),
        ],
        f"The baseline is {Path(old.file.path).name}, started {old.info['started_utc']}. Noise is "
        "how far a figure may move between two healthy runs, going by the scatter in these two; "
        "more repeats narrow it. It is at least "
        f"{comparison.tolerance * 100:g}% for bandwidth, twice that for the median latency and "
        "four times for p99.",
    )
