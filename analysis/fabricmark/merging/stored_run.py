"""What a sign-off reads of one result file. It reads no flows."""

import ipaddress
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property
from typing import Any, NamedTuple

from fabricmark.file import ResultFile, Row
from fabricmark.legacy.old_formats import implied_severity
from fabricmark.links import CLEARED, ENDS, FAULTY, UNCROSSED
from fabricmark.run import Run

# A time in ISO 8601 to the second, and its nanoseconds.
Moment = tuple[str, int]
PART_COLUMNS = ("name", "member", "peer", "peer_member")
NIC_COLUMNS = ("host", "device", "interface", "rdma_device", "port", "is_virtual", "guid", "mac")


class Part(NamedTuple):
    """A row of `verdicts/parts`."""

    kind: str
    name: str = ""
    member: str = ""
    peer: str = ""
    peer_member: str = ""

    @property
    def is_on_a_host(self) -> bool:
        return self.kind in ("host", "nic")

    @property
    def host(self) -> "Part":
        return Part("host", self.name)


@dataclass
class RunTime:
    """Its first and its last window opened then. Without windows, its launches stand in."""

    run: Run
    begun: Moment
    ended: Moment
    retests: list[str]

    @property
    def is_complete(self) -> bool:
        return self.run.verdict != "incomplete"


def numbers_in(ranges: str | None) -> list[int]:
    ends = (piece.split("-") for piece in (ranges or "").split(",") if piece)
    return [number for it in ends for number in range(int(it[0]), int(it[-1]) + 1)]


def is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def cells(file: ResultFile, table: str, column: str) -> list[Any]:
    """Reads a column as it is stored. One that this format lacks is empty text."""
    if not file.has(table, column):
        return [""] * file.length(table)
    return list(file.raw(table, column).tolist())


def moment_of(unix_ns: int) -> Moment:
    seconds, rest = divmod(unix_ns, 10**9)
    return datetime.fromtimestamp(seconds, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"), rest


def time_of(run: Run) -> RunTime:
    opened = cells(run.file, "windows", "opened_unix_ns")
    begun = ended = (run.info["started_utc"], 0)
    if opened:
        begun, ended = moment_of(opened[0]), moment_of(opened[-1])
    ended = max([ended, *((it, 0) for it in cells(run.file, "launches", "started_utc"))])
    return RunTime(run, begun, ended, cells(run.file, "retest/earlier_runs", "started_utc"))


def runs_in_order(runs: Iterable[Run]) -> tuple[list[RunTime], list[str]]:
    """Leaves out copies, with a note on each. Of two, the one that has gone further stays."""
    seen: dict[tuple[object, ...], RunTime] = {}
    notes = []
    for time in sorted(map(time_of, runs), key=lambda it: (it.ended, it.is_complete), reverse=True):
        key = (time.run.info["started_utc"], time.run.info["command_line"], time.begun)
        if (first := seen.setdefault(key, time)) is not time:
            paths = time.run.file.path, first.run.file.path
            notes.append("{} has the same run as {}, which counts once".format(*paths))
    # A retest comes after the runs that it retests, whatever the clocks of their hosts said.
    times = sorted(seen.values(), key=lambda it: len(it.retests))
    for place, retest in enumerate(times):
        for earlier in times[:place]:
            if earlier.run.info["started_utc"] in retest.retests:
                retest.begun = max(retest.begun, (earlier.ended[0], earlier.ended[1] + 1))
                retest.ended = max(retest.ended, retest.begun)
    return sorted(times, key=lambda it: (it.ended, it.begun, it.run.file.path)), notes


class Endpoint(NamedTuple):
    nic: Part
    names: list[str]
    hardware_id: str


class LinkVerdict(NamedTuple):
    link: Part
    crossed: bool
    standing: str


class StoredRun:
    def __init__(self, time: RunTime) -> None:
        self.time, self.file = time, time.run.file

    @cached_property
    def endpoints(self) -> list[Endpoint]:
        """The RDMA device of a second port is that of the first too, and so is not its name."""
        columns = zip(*(cells(self.file, "endpoints", it) for it in NIC_COLUMNS), strict=True)
        return [
            Endpoint(
                Part("nic", host, device),
                [it for it in (device, interface, rdma_device if port in (-1, 1) else "") if it],
                "" if is_virtual else guid or mac,
            )
            for host, device, interface, rdma_device, port, is_virtual, guid, mac in columns
        ]

    @cached_property
    def hosts(self) -> dict[str, Row]:
        return {row["host"]: row for row in self.file.rows("verdicts/hosts")}

    @cached_property
    def links(self) -> list[LinkVerdict]:
        table = self.time.run.links
        ends = (table[it].fillna("").tolist() for it in ENDS)
        standings = {FAULTY: "bad", CLEARED: "good"}
        return [
            LinkVerdict(Part("link", *link), state != UNCROSSED, standings.get(state, "untested"))
            for *link, state in zip(*ends, table["state"].tolist(), strict=True)
        ]

    @cached_property
    def link_addresses(self) -> dict[Part, str]:
        """The addresses that the receiving ends of links answer from."""
        if not self.links:
            return {}
        ports = {it.link.peer_member for it in self.links}
        addresses = {it for it in ports if is_address(it)}
        found = {it.link: it.link.peer_member for it in self.links if it.link[-1] in addresses}
        names = ("from", "port", "to", "to_port", "to_address")
        cables = zip(*(cells(self.file, "fabric/cables", it) for it in names), strict=True)
        return found | {Part("link", *ends): at for *ends, at in cables if at and ends[-1]}

    @cached_property
    def host_aliases(self) -> dict[str, str]:
        facts = list(self.file.each_row("environment", name=["other_names"]))
        return {
            alias: it["host"] for it in reversed(facts) for alias in (it["value"] or "").split()
        }

    @cached_property
    def cleared_nics(self) -> set[Part]:
        """A run that is incomplete clears no NIC. Format 3 tells only of whole hosts.

        The few hosts of a retest may all be slow, so its peers count only where it has cleared the
        whole host.
        """
        if not self.time.is_complete:
            return set()
        met: dict[str, set[Part]] = defaultdict(set)
        for row in self.file.rows("verdicts/clearances"):
            if row["reference"] == "none" or (row["reference"] == "peers" and self.time.retests):
                continue
            met[row["direction"]].update(
                self.at(self.endpoints, rank).nic for rank in numbers_in(row["ranks"])
            )
        good = {host for host, row in self.hosts.items() if row["standing"] == "good"}
        return (met["tx"] & met["rx"]) | {it.nic for it in self.endpoints if it.nic.name in good}

    @cached_property
    def cases(self) -> list[tuple[str, Row]]:
        """Each case's name with its verdict."""
        verdicts = {row["case"]: row for row in self.file.rows("verdicts/cases")}
        return [
            (name, verdicts.get(case, {"case": case, "verdict": "incomplete", "reason": None}))
            for case, name in enumerate(cells(self.file, "cases", "name"))
        ]

    @cached_property
    def findings(self) -> dict[int | None, list[Row]]:
        """The findings are listed under their case."""
        by_case = defaultdict(list)
        for row in self.file.rows("verdicts/findings"):
            row.setdefault("severity", implied_severity(row["case"]))
            by_case[row["case"]].append(row)
        return by_case

    @cached_property
    def parts(self) -> list[Part]:
        table = "verdicts/parts"
        if not self.file.length(table):
            return []
        kinds = {code: name for name, code in self.file.codes(table, "part").items()}
        columns = (cells(self.file, table, it) for it in ("part", *PART_COLUMNS))
        return [Part(kinds[kind], *names) for kind, *names in zip(*columns, strict=True)]

    def at(self, rows: list[Any], number: int) -> Any:
        if not 0 <= number < len(rows):
            raise self.file.damaged("a row refers to a case, rank or part that is not there")
        return rows[number]

    def parts_in(self, ranges: str | None) -> list[Part]:
        return [self.at(self.parts, it) for it in numbers_in(ranges)]
