"""What no run tested, and what ran without being judged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fabricmark.file import Array, Row
from fabricmark.findings import joined, link_end
from fabricmark.links import UNCROSSED
from fabricmark.report import text
from fabricmark.report.fabric.graph import Graph
from fabricmark.report.fabric.port_tables import GAPS
from fabricmark.report.figures import traffic
from fabricmark.report.parts import Section, Table
from fabricmark.run import Run
from fabricmark.signoff import SignOff
from fabricmark.workload import Case, Workload

HEADINGS = ("What", "Where", "Why")
MOST_ROWS = 100
MOST_REASONS = 2
# Every preflight makes this check.
PREFLIGHT_CHECK = "host"


@dataclass
class Coverage:
    """What became of one case in all runs. Each array has a flag for each NIC."""

    case: Case
    planned: Array
    ran: Array
    compared: Array
    limited: Array
    # These are the latest reasons that a run gave.
    why_not_run: str = ""
    why_no_limit: str = ""


class Cases:
    """Joins the runs' cases that have the same name and traffic."""

    def __init__(self, merged: SignOff) -> None:
        self.names = [joined(it.host, it.device) for it in merged.nics]
        self.by_key: dict[tuple[str, ...], Coverage] = {}
        # These NICs carried more than the preflight's few messages.
        self.loaded = np.zeros(len(self.names), bool)
        places = {id(nic): place for place, nic in enumerate(merged.nics)}
        for run, nics in zip(merged.runs, merged.nics_by_rank, strict=True):
            self.add(run, np.array([places.get(id(nic), -1) for nic in nics], int))

    def add(self, run: Run, places: Array) -> None:
        """Takes each rank's place among the NICs, which is -1 if it has none."""
        is_known = places >= 0
        workloads: dict[Case, list[Workload]] = defaultdict(list)
        for workload in run.workloads:
            workloads[workload.case].append(workload)
        criteria, clearances = map(run.file.rows, ("verdicts/criteria", "verdicts/clearances"))
        limited = {it["case"] for it in criteria if it["outcome"] != "skipped"}
        limited |= {it["case"] for it in clearances if it["reference"] not in ("none", "peers")}
        compared = {it["case"] for it in clearances if it["reference"] == "peers"}
        excuses = {it["case"]: it["detail"] for it in criteria if it["outcome"] == "skipped"}
        for case, its in workloads.items():
            key = (case.name, *map(traffic, its))
            flags = np.zeros((4, len(self.names)), bool)
            coverage = self.by_key.setdefault(key, Coverage(case, *flags))
            coverage.planned[places[is_known]] = True
            if case.verdict in ("skipped", "incomplete"):
                coverage.why_not_run = f"{case.verdict}: {case.reason or 'the run ended before it'}"
                continue
            ran = places[is_known & np.any([ranks_in(it, len(places)) for it in its], axis=0)]
            is_probe = all(it.is_probe for it in its)
            coverage.ran[ran] = True
            coverage.limited[ran] |= is_probe or case.number in limited
            coverage.compared[ran] |= case.number in compared
            coverage.why_no_limit = excuses.get(case.number) or coverage.why_no_limit
            self.loaded[ran] |= not is_probe and any(i.flow_count or i.is_collective for i in its)

    def named(self, flags: Array) -> str:
        if flags.all():
            return "all NICs"
        names = [self.names[place] for place in np.flatnonzero(flags)]
        return counted_names(names, "NIC", text.as_ranges(names))

    def rows(self, gaps: Iterable[tuple[Coverage, Array, str]]) -> Iterator[list[str]]:
        """Cases that lack the same NICs for the same reason share a row."""
        alike: dict[tuple[bytes, str], list[Case]] = defaultdict(list)
        for coverage, flags, why in gaps:
            if flags.any():
                alike[flags.tobytes(), why].append(coverage.case)
        for (packed, why), cases in alike.items():
            yield [case_names(cases), self.named(np.frombuffer(packed, bool)), why]


def case_names(cases: Sequence[Case]) -> str:
    """The many cases of a sweep go by their test."""
    tests = dict.fromkeys(it.test for it in cases)
    if len(cases) > len(tests) + 1:
        return f"{len(cases):,} cases of {text.some(f'“{it}”' for it in tests)}"
    return f"Case{'s' if len(cases) > 1 else ''} {text.some(f'“{it.name}”' for it in cases)}"


def counted_names(names: Sequence[str], noun: str, listed: str) -> str:
    return listed if len(names) == 1 else f"{text.counted(len(names), noun)}: {listed}"


def ranks_in(workload: Workload, count: int) -> Array:
    flags = np.zeros(count, bool)
    if workload.flow_count:
        flags |= workload.by_endpoint("has_tx_flow") | workload.by_endpoint("has_rx_flow")
    flags[[stream["rank"] for stream in workload.streams]] = True
    return flags


def untested_links(graph: Graph) -> Iterator[list[str]]:
    names = [
        f"{link_end(*it.ends[:2])} → {link_end(*it.ends[2:])}"
        for it in graph.links
        if it.state == UNCROSSED
    ]
    if names:
        listed = counted_names(names, "link", text.some(sorted(names, key=text.natural), 4))
        yield ["Links between switches", listed, "no flow is known to have crossed them"]
    elif not graph.links and len(graph.switches) != 1:
        why = "none is known; --topology or a discovery of the fabric names them"
        yield ["Links between switches", "all, if there are any", why]


def untested_table(merged: SignOff, cases: Cases, graph: Graph) -> Table:
    rows = []
    present = {nic.host for nics in merged.nics_by_rank for nic in nics if nic}
    if absent := [it.host for it in merged.hosts if it.host not in present]:
        listed = counted_names(absent, "host", text.as_ranges(absent))
        rows.append(["Any traffic", listed, "expected, but in no run"])
    if not cases.loaded.all():
        why = "no finished case measured them"
        rows.append(["Any rate or latency", cases.named(~cases.loaded), why])
    resting = "left out as faulty, or the pattern had no flow there"
    rows += cases.rows(
        (it, it.planned & ~it.ran, it.why_not_run or resting) for it in cases.by_key.values()
    )
    rows += untested_links(graph)
    return Table("Never tested", HEADINGS, rows, most_rows=MOST_ROWS)


def unjudged_cases(cases: Cases) -> Iterator[tuple[Coverage, Array, str]]:
    for it in cases.by_key.values():
        bare = it.ran & ~it.limited
        floors = it.why_no_limit and f" (the default floors do not apply: {it.why_no_limit})"
        yield it, bare & ~it.compared, f"held to no limit or reference{floors}"
        why = "held only to the other hosts, so a rate that is low everywhere would pass"
        yield it, bare & it.compared, why


def skipped_checks(runs: Sequence[Run]) -> Iterator[list[str]]:
    """A check counts as skipped if no run made it there."""

    def rows(**wanted: list[str]) -> Iterator[Row]:
        return (row for run in runs for row in run.file.each_row("verdicts/checks", **wanted))

    def place_of(row: Row) -> str:
        return joined(row["host"], row["device"]) or "the fabric"

    if all(row["outcome"] == "skipped" for row in rows(check=[PREFLIGHT_CHECK])):
        yield ["The hosts' set-up", "all hosts", "no run had the whole preflight"]
    skipped = {(it["check"], place_of(it)): it["found"] or "" for it in rows(outcome=["skipped"])}
    for row in rows(check=list({check for check, _ in skipped})):
        if row["outcome"] != "skipped":
            skipped.pop((row["check"], place_of(row)), None)
    by_check: dict[str, dict[str, str]] = defaultdict(dict)
    for (check, place), why in skipped.items():
        by_check[check][place] = why
    for check, places in by_check.items():
        reasons = text.some(dict.fromkeys(places.values()), MOST_REASONS)
        yield [f"Check “{check}”", text.as_ranges(places), f"skipped: {reasons}"]


def unread_ports(runs: Sequence[Run]) -> Iterator[list[str]]:
    readings = [run.file.rows("verdicts/ports")[-1:] for run in runs]
    if not any(readings):
        yield ["Ports' error counters", "all ports", "no run read them"]
    for number, its in enumerate(readings, 1):
        for row, gap in ((row, gap) for row in its for gap in GAPS if row[gap]):
            where = text.counted(row[gap], "port") + (f" in run {number}" if len(runs) > 1 else "")
            cause = f": {row['why_unread']}" if gap == "unread" and row["why_unread"] else ""
            yield ["Ports' error counters", where, GAPS[gap] + cause]


def section(merged: SignOff, graph: Graph) -> Section:
    runs, cases = merged.runs, Cases(merged)
    unjudged = [*cases.rows(unjudged_cases(cases)), *skipped_checks(runs), *unread_ports(runs)]
    return Section(
        "gaps",
        "What this sign-off does not cover",
        [
            untested_table(merged, cases, graph),
            Table("Not judged", HEADINGS, unjudged, most_rows=MOST_ROWS),
        ],
    )
