"""The states of the parts and the verdict, once all runs are merged."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain

from fabricmark.file import Row
from fabricmark.merging.merge import FormerFault, History, Merge, OpenObjection
from fabricmark.merging.stored_run import Part
from fabricmark.run import Run

RETEST = "test it with `fabricmark retest`"
# The objections that hold a part, each with its place among the findings.
Holders = list[tuple[OpenObjection, int]]


@dataclass
class StandingFinding:
    """A finding, or a missed limit or failed case, that no later run has answered.

    `finding` is its row of `verdicts/findings` in the run `run`, and None for a limit or a case.
    `tests` say in words what a later run must pass to answer it.
    """

    finding: Row | None
    headline: str
    next_step: str
    severity: str
    first_run: int
    run: int
    tests: list[str]


@dataclass(kw_only=True)
class PartState:
    """`standing` is good, bad or untested, which people read as cleared, faulty and not cleared.

    `run` decided it, and is None if no run has cleared the part or held it in doubt. `findings`
    are the places in `SignOff.findings` of those that keep it from being cleared.
    """

    standing: str = "untested"
    reason: str = ""
    next_step: str = ""
    run: int | None = None
    findings: list[int] = field(default_factory=list)
    former_fault: FormerFault | None = None

    @property
    def repaired(self) -> bool:
        return self.standing == "good" and self.former_fault is not None


@dataclass
class Host(PartState):
    host: str


@dataclass
class Nic(PartState):
    """It is `replaced` if its GUID or MAC address has changed from one run to another."""

    host: str
    device: str
    replaced: bool


@dataclass
class Link(PartState):
    """One direction of a cable between switches. It is `crossed` if any run sent a flow over it."""

    switch: str
    port: str
    peer_switch: str
    peer_port: str
    crossed: bool


@dataclass
class UnjudgedCase:
    """A case that one run skipped or did not finish, and that no run has judged."""

    name: str
    run: int
    verdict: str
    reason: str
    unsupported: bool


@dataclass
class SignOff:
    """The oldest run comes first, and all else refers to a run by its place in `runs`.

    One run keeps its own verdict. Several pass only if every host is cleared and nothing stands.
    """

    runs: list[Run]
    hosts: list[Host]
    nics: list[Nic]
    links: list[Link]
    findings: list[StandingFinding]
    unjudged: list[UnjudgedCase]
    notes: list[str]
    verdict: str = "pass"
    reason: str = ""
    basis: str = ""
    # Each run has the NIC of each of its ranks here, whatever name it had for it.
    nics_by_rank: list[list[Nic | None]] = field(default_factory=list)
    # A link is here under the switches and ports that each run named for it.
    links_by_ends: dict[tuple[str, str, str, str], Link] = field(default_factory=dict)


@lru_cache(maxsize=1 << 14)
def padded(name: str) -> tuple[str, str]:
    """Many parts have the same switch, port or device, and the cache lets them share its key."""
    return re.sub(r"\d+", lambda it: it[0].zfill(24), name), name


def natural(*names: str) -> tuple[tuple[str, str], ...]:
    """Orders mlx5_2 before mlx5_10."""
    return tuple(map(padded, names))


def list_findings(merge: Merge) -> tuple[list[StandingFinding], dict[Part, Holders]]:
    """The rows of one finding become one entry, with the words of the weightiest and latest."""
    by_finding = defaultdict(list)
    for (finding, _, _), objection in merge.objections.items():
        by_finding[finding].append(objection)

    def gravity(it: OpenObjection) -> tuple[bool, bool, int]:
        return it.latest.weight == "fault", it.severity == "fail", it.run

    groups = [sorted(rows, key=gravity, reverse=True) for _, rows in sorted(by_finding.items())]
    findings: list[StandingFinding] = []
    holders = defaultdict(list)
    for rows in sorted(groups, key=lambda it: it[0].severity != "fail"):
        for row in rows:
            for part in row.holds:
                holders[part].append((row, len(findings)))
        its, tests = rows[0].latest, list(dict.fromkeys(it.latest.test_text for it in rows))
        runs = min(it.first_run for it in rows), rows[0].run
        about = its.finding, its.headline, its.next_step, rows[0].severity
        findings.append(StandingFinding(*about, *runs, tests))
    return findings, holders


def held_state(history: History, holders: Holders, host: str) -> PartState:
    holders = sorted(holders, key=lambda it: it[1])
    faults = [it for it, _ in holders if it.latest.weight == "fault"]
    first = (faults or [holders[0][0]])[0].latest
    is_its_own = first.finding is None or (first.finding["host"] or "") == host
    doubt = ("" if is_its_own else "it is in doubt while ") + first.headline
    return PartState(
        standing="bad" if faults else "untested",
        reason="; ".join(dict.fromkeys(it.latest.headline for it in faults)) or doubt,
        next_step=first.next_step,
        run=max(it.run for it in faults or (it for it, _ in holders)),
        findings=list(dict.fromkeys(place for _, place in holders)),
        former_fault=None if faults else history.former_fault,
    )


def state_of(its: History, holders: Holders) -> PartState:
    if holders:
        return held_state(its, holders, its.name.name if its.name.kind == "nic" else "")
    if its.cleared_in is not None:
        return PartState(standing="good", run=its.cleared_in, former_fault=its.former_fault)
    since = "" if its.doubted_in is None else " since it was last in doubt"
    reason = "no run has cleared it" + (" since it was replaced" if its.replaced else since)
    return PartState(
        reason=reason, next_step=RETEST, run=its.doubted_in, former_fault=its.former_fault
    )


def state_of_host(merge: Merge, host: Part, all_holders: dict[Part, Holders]) -> PartState:
    its = merge.histories[host]
    holders = list(chain.from_iterable(all_holders.get(it, ()) for it in (host, *its.nics)))
    nics = {it: merge.histories[it] for it in its.nics}
    waiting = [it for it, history in nics.items() if history.cleared_in is None or it in its.owed]
    if holders:
        state = held_state(its, holders, its.name.name)
    elif its.cleared_in is not None and not waiting:
        return state_of(its, [])
    else:
        since = "" if its.doubted_in is None else " since the host was last in doubt"
        if any(nics[it].replaced for it in waiting):
            since = " since a NIC was replaced"
        names = ", ".join(sorted((it.member for it in waiting), key=natural)) or "it"
        state = PartState(run=its.doubted_in, former_fault=its.former_fault, next_step=RETEST)
        state.reason = f"no run has cleared {names}{since}"
    # A run has its own words for a host that it alone leaves not cleared.
    if its.said and state.standing == its.said[1]["standing"] == "untested":
        is_new = its.doubted_in is None and its.cleared_in is None
        if state.run == its.said[0] if holders else is_new:
            state.reason = its.said[1]["reason"] or ""
            state.next_step = its.said[1].get("next_step") or ""
    return state


def add_verdict(merged: SignOff, unfinished: int) -> None:
    def count(parts: list[Host] | list[Link], standing: str) -> int:
        return sum(it.standing == standing for it in parts)

    reasons: list[str] = []

    def add(holds: object, verdict: str, words: str) -> None:
        """The gravest comes first. A fault is known, however much is left undone."""
        if holds:
            merged.verdict = merged.verdict if reasons else verdict
            reasons.append(words)

    def add_count(number: int, verdict: str, noun: str, words: str) -> None:
        add(number, verdict, f"{number} {noun}{'' if number == 1 else 's'} {words}")

    severities = {it.severity for it in merged.findings}
    doubted = [it for it in merged.links if it.crossed and it.run is not None]
    add_count(count(merged.hosts, "bad"), "fail", "host", "faulty")
    add_count(count(merged.links, "bad"), "fail", "link", "faulty")
    add(not reasons and "fail" in severities, "fail", "a failure stands")
    add_count(unfinished, "incomplete", "run", "incomplete")
    add_count(count(merged.hosts, "untested"), "warn", "host", "not cleared")
    add_count(count(doubted, "untested"), "warn", "link", "not cleared after a finding")
    add(not reasons and "warn" in severities, "warn", "a warning stands")
    unsupported = sum(it.unsupported for it in merged.unjudged)
    add_count(unsupported, "warn", "case", "skipped for want of support")
    merged.reason = "; ".join(reasons)
    deciding = {it.run for it in merged.hosts if it.standing == "good"}
    bases = (run.info.get("basis") for place, run in enumerate(merged.runs) if place in deciding)
    merged.basis = ", and ".join(dict.fromkeys(filter(None, bases)))


def outcome_of(merge: Merge) -> SignOff:
    findings, holders = list_findings(merge)
    unjudged = [
        UnjudgedCase(name, run, row["verdict"], row["reason"] or "", bool(row.get("unsupported")))
        for name, (run, row) in sorted(merge.unjudged.items())
    ]
    merged = SignOff([it.run for it in merge.times], [], [], [], findings, unjudged, merge.notes)
    nics, links = {}, {}
    for part, its in merge.histories.items():
        if part.kind == "host":
            merged.hosts.append(Host(its.name.name, **vars(state_of_host(merge, part, holders))))
            continue
        state = vars(state_of(its, holders.get(part, [])))
        if part.kind == "nic":
            host = merge.histories[part.host].name.name
            nics[part] = Nic(host, part.member, its.replaced, **state)
        else:
            _, switch, port, peer_switch, peer_port = its.name
            links[part] = Link(switch, port, peer_switch, peer_port, its.crossed, **state)
    merged.hosts.sort(key=lambda it: natural(it.host))
    merged.nics = sorted(nics.values(), key=lambda it: natural(it.host, it.device))
    merged.nics_by_rank = [list(map(nics.get, its)) for its in merge.nics_by_rank]
    merged.links = list(links.values())
    merged.links.sort(key=lambda it: natural(it.switch, it.port, it.peer_switch, it.peer_port))
    names = {it: it for it in links} | merge.names.parts
    merged.links_by_ends = {it[1:]: links[first] for it, first in names.items() if first in links}
    if len(merged.runs) > 1:
        add_verdict(merged, sum(map(bool, merge.unfinished.values())))
    else:
        own = (merged.runs[0].info.get(it) or "" for it in ("verdict", "reason", "basis"))
        merged.verdict, merged.reason, merged.basis = own
    return merged
