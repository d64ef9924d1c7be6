"""A run's findings, criteria and checks, as it stored them."""

from collections import Counter
from dataclasses import dataclass, field

from fabricmark.file import Row
from fabricmark.findings import fault_of, joined, key_of, part_of
from fabricmark.flows import WITHOUT_FIGURE
from fabricmark.legacy.old_formats import implied_severity
from fabricmark.report import text
from fabricmark.report.parts import Badge, Cell, Section, Table, case_title
from fabricmark.run import Run
from fabricmark.workload import Case

TICKET = {
    "alternatives": "Other suspects",
    "partners": "Tried with",
    "counters": "Counters",
    "differences": "Differs in",
    "identity": "Identity",
}


@dataclass
class Finding:
    """One fault of one part, as the case in which it was worst shows it."""

    record: Row
    severity: str
    cases: list[Case] = field(default_factory=list)

    @property
    def part(self) -> str:
        return part_of(self.record)

    @property
    def fault(self) -> str:
        return fault_of(self.record)

    @property
    def figures(self) -> str:
        measured, expected = self.record.get("measured"), self.record.get("expected")
        unit = self.record.get("unit") or ""
        if measured is None:
            return ""
        against = "" if expected is None else f", expected {text.number(expected, unit)}"
        return f"measured {text.number(measured, unit)}{against}"

    @property
    def ticket(self) -> list[tuple[str, str]]:
        record = self.record
        lines = [("Evidence", record["evidence"])]
        lines += [(label, record.get(column)) for column, label in TICKET.items()]
        lines.append(("Last seen", text.moment(record.get("found_utc") or "")))
        lines.append(("Switch", record.get("switch") if record["part"] == "nic" else None))
        lines.append(("Seen in", text.some(map(case_title, self.cases), 4)))
        lines.append(("Next step", record["next_step"]))
        return [(label, value) for label, value in lines if value]

    @property
    def is_about_an_unmeasured_nic(self) -> bool:
        return self.record["kind"] in ("untested", "bypassed")

    @property
    def is_suspicion(self) -> bool:
        return self.record.get("proof") == "none" and not self.is_about_an_unmeasured_nic

    @property
    def names_a_culprit(self) -> bool:
        is_in_doubt = self.is_suspicion or self.record.get("alternatives")
        return not is_in_doubt and not self.is_about_an_unmeasured_nic

    @property
    def badness(self) -> tuple[int, bool, bool, float]:
        """The least is the worst. A failure without a figure is a part that does not work."""
        measured, expected = self.record.get("measured"), self.record.get("expected")
        share = 0.0 if self.severity == "fail" else 1.0
        if measured is not None and expected:
            share = min(measured, expected) / max(measured, expected)
        is_vague = self.record["kind"] == "untested" or self.record["part"] == "cluster"
        return text.VERDICTS_WORST_FIRST.index(self.severity), is_vague, self.is_suspicion, share


def findings_of(run: Run) -> list[Finding]:
    """Merges the findings about the same fault in several cases, and puts the worst first."""
    each = []
    for record in run.file.rows("verdicts/findings"):
        cases = [] if record["case"] is None else [run.case(record["case"])]
        severity = record.get("severity") or implied_severity(record["case"])
        each.append(Finding(record, severity, cases))
    kept: list[Finding] = []
    firsts: dict[tuple[object, ...], Finding] = {}
    for finding in sorted(each, key=lambda it: it.badness):
        first = firsts.setdefault(key_of(finding.record), finding)
        # Two of one case, or of the whole run, are two events, such as outages or failed checks.
        if first.cases and finding.cases and finding.cases[0] not in first.cases:
            first.cases += finding.cases
        else:
            kept.append(finding)
    return kept


def coverage_table(run: Run) -> Table:
    cases = Counter(case.verdict for case in run.case_list)
    not_run = cases["incomplete"] + cases["skipped"]
    flows = sum(workload.flow_count for workload in run.workloads)
    failed_flows = sum(workload.failed_flows for workload in run.workloads)
    unjudged = sum(it.count(f"{status}_flows") for it in run.workloads for status in WITHOUT_FIGURE)
    counts = {
        "Cases": (len(run.case_list) - not_run, cases["fail"], not_run),
        "Flows": (flows - unjudged, failed_flows, unjudged),
    }
    rows = [[what, *map(text.number, its)] for what, its in counts.items() if any(its)]
    return Table("", ("", ">Measured", ">Of those, failed", ">Not measured"), rows)


def worst_first(rows: list[Row], column: str) -> list[Row]:
    return sorted(rows, key=lambda row: text.VERDICTS_WORST_FIRST.index(row[column]))


def criteria_table(run: Run) -> Table:
    titles = {(it.case.number, it.number): case_title(it.case, it.title) for it in run.workloads}
    rows = [
        [
            Badge(row["outcome"]),
            titles.get((row["case"], row["workload"]), ""),
            row["rule"] or row["name"],
            *(text.number(row[figure], row["unit"] or "") for figure in ("limit", "worst")),
            f"{row['missed']:,} of {row['judged']:,}" if row["judged"] else "",
            row["detail"] or "",
        ]
        for row in worst_first(run.file.rows("verdicts/criteria"), "outcome")
    ]
    return Table(
        "Criteria", ("Outcome", "Case", "Rule", ">Limit", ">Worst", ">Missed", "Detail"), rows
    )


def checks_table(run: Run) -> Table:
    alike: dict[tuple[str, ...], list[str]] = {}
    for row in run.file.each_row("verdicts/checks"):
        # What a check that passed found differs from host to host, and is of no interest.
        found = "" if row["outcome"] == "pass" else row["found"] or ""
        where = joined(row["host"], row["device"])
        alike.setdefault((row["outcome"], row["check"], found, row["fix"] or ""), []).append(where)
    groups = sorted(alike.items(), key=lambda it: text.VERDICTS_WORST_FIRST.index(it[0][0]))
    rows: list[list[Cell]] = [
        [Badge(outcome), check, text.as_ranges(where), found, fix]
        for (outcome, check, found, fix), where in groups
    ]
    return Table("Preflight checks", ("Outcome", "Check", "Where", "Found", "Fix"), rows)


def retests_table(run: Run) -> Table:
    rows = [
        [
            case_title(run.case(row["case"])),
            row["suspect"] or "",
            f"{run.name_of(row['transmitter'])} → {run.name_of(row['receiver'])}",
            row["probe"] or "",
            row["symptom"] or "",
            text.number(row["gbps"]),
        ]
        for row in run.file.each_row("verdicts/retests")
    ]
    headings = ("Case", "Suspect", "Flow", "Traffic", "Symptom", ">Gb/s")
    note = "Flows that ran to confirm or clear a suspect. Those of a fan shared the suspect's NIC."
    return Table("Retests", headings, rows, note)


def outages_table(run: Run) -> Table:
    rows = [
        [
            case_title(run.case(row["case"])),
            joined(row["host"], row["device"]) or "the cluster",
            text.utc(row["began_unix_ns"]),
            text.utc(row["ended_unix_ns"]) if row["recovered"] else "not seen to recover",
            row["cause"] or "",
        ]
        for row in run.file.rows("verdicts/outages")
    ]
    return Table("Outages", ("Case", "Part", "From", "Until", "Cause"), rows)


def judgements(run: Run) -> Section:
    tables = (criteria_table, outages_table, retests_table, checks_table)
    return Section("judgements", "What the verdict rests on", [table(run) for table in tables])
