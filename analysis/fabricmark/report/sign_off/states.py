"""The state of the hosts, NICs and links, and the findings that stand against them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from fabricmark.findings import joined, key_of, link_end
from fabricmark.report import text
from fabricmark.report.overview import Finding
from fabricmark.report.parts import Badge, Cell, Paragraph, Section, Table
from fabricmark.report.sign_off.runs import run_numbers
from fabricmark.signoff import Link, PartState, SignOff, StandingFinding

LONGEST_LIST = 110
MOST_REASONS = 200
AnyPart = TypeVar("AnyPart", bound=PartState)


@dataclass(frozen=True)
class Count:
    count: int
    names: str


@dataclass(frozen=True)
class Counts:
    what: str
    # These are in the order of `text.STATES`.
    cells: list[Count]


@dataclass(frozen=True)
class OpenFinding:
    severity: str
    # A missed limit or a failed case has only a headline.
    finding: Finding | None
    headline: str
    ticket: list[tuple[str, str]]


def link_name(link: Link) -> str:
    return f"{link_end(link.switch, link.port)} → {link_end(link.peer_switch, link.peer_port)}"


def headline(merged: SignOff, unjudged_links: int) -> list[str]:
    """A map may have links that no run has judged, which the sign-off does not count."""
    lines = []
    for noun, parts in (("host", merged.hosts), ("link", merged.links)):
        counts = Counter(it.standing for it in parts)
        others = [f"{counts[it]:,} {text.STATES[it]}" for it in ("bad", "untested") if counts[it]]
        if parts:
            cleared = f"{counts['good']:,} of {text.counted(len(parts), noun)} cleared"
            lines.append(", ".join([cleared, *others]))
    if unjudged_links:
        more = text.counted(unjudged_links, "more link" if merged.links else "link")
        lines.append(f"{more} on the map, never tested")
    return lines


def counts_of(merged: SignOff) -> list[Counts]:
    def row(what: str, parts: Sequence[AnyPart], names: Callable[[list[AnyPart]], str]) -> Counts:
        cells = []
        for standing in text.STATES:
            its = [it for it in parts if it.standing == standing]
            listed = names(its) if what == "Hosts" or standing != "good" else ""
            cells.append(Count(len(its), text.cut(listed, LONGEST_LIST)))
        return Counts(what, cells)

    rows = [
        row("Hosts", merged.hosts, lambda its: text.as_ranges(it.host for it in its)),
        row("NICs", merged.nics, lambda its: text.as_ranges(joined(i.host, i.device) for i in its)),
        row("Links", merged.links, lambda its: text.some(map(link_name, its), 2)),
    ]
    return [it for it in rows if any(cell.count for cell in it.cells)]


def open_findings(merged: SignOff, of_runs: Sequence[list[Finding]]) -> list[OpenFinding]:
    """`of_runs` has each run's own findings. The worst comes first."""
    cases = [{key_of(it.record): it.cases for it in findings} for findings in of_runs]

    def opened(it: StandingFinding) -> OpenFinding:
        finding, ticket = None, [("Next step", it.next_step)]
        if it.finding is not None:
            finding = Finding(it.finding, it.severity, cases[it.run].get(key_of(it.finding), []))
            ticket = finding.ticket
        if len(merged.runs) > 1:
            again = f", and again in run {it.run + 1}" if it.run != it.first_run else ""
            ticket.insert(0, ("Found in", f"run {it.first_run + 1}{again}"))
        ticket.append(("Must pass", text.some(filter(None, it.tests), 3)))
        return OpenFinding(it.severity, finding, it.headline, [it for it in ticket if it[1]])

    def badness(it: OpenFinding) -> tuple[object, ...]:
        severity = text.VERDICTS_WORST_FIRST.index(it.severity)
        return severity, it.finding is None, it.finding and it.finding.badness

    return sorted(map(opened, merged.findings), key=badness)


def section(merged: SignOff) -> Section:
    alike: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
    for it in sorted(merged.hosts, key=lambda it: it.standing != "bad"):
        if it.standing != "good":
            run = run_numbers([] if it.run is None else [it.run + 1], len(merged.runs))
            alike[it.standing, it.reason, it.next_step, run].append(it.host)
    rows: list[list[Cell]] = [
        [Badge(text.STATES[standing]), text.as_ranges(hosts, len(hosts)), *rest]
        for (standing, *rest), hosts in alike.items()
    ]
    headings = ("State", "Hosts", "Why", "Next step", ">Run")
    table = Table("", headings, rows, most_rows=MOST_REASONS)
    # The counts at the top have room only for a short list.
    cleared = [it.host for it in merged.hosts if it.standing == "good"]
    listed = text.as_ranges(cleared, len(cleared))
    is_cut = listed != text.cut(text.as_ranges(cleared), LONGEST_LIST)
    rest = Paragraph(f"The cleared hosts are {listed}." if is_cut else "")
    return Section("open", "Hosts that are faulty or not cleared", [table, rest])
