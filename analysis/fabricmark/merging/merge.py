"""Folds runs into a sign-off.

An objection stands until its parts have passed its test in a run that began after it was last
raised. A host, NIC or link is cleared if no objection holds it, and a run has cleared it since the
last one that did.
"""

from dataclasses import dataclass, field
from itertools import product
from math import inf

from fabricmark.file import ResultError, Row
from fabricmark.merging.objections import Objection, objections_of, text_in
from fabricmark.merging.part_names import PartNames
from fabricmark.merging.stored_run import Part, RunTime, StoredRun, numbers_in

# So many hosts with nothing but other NICs are no repair.
FEWEST_HOSTS_OF_ANOTHER_CLUSTER = 3


@dataclass
class FormerFault:
    """The last fault of a part that is no longer faulty. The runs are places in `SignOff.runs`."""

    headline: str
    finding: Row | None
    found_in: int
    answered_in: int
    # This run left it wholly cleared, or else is the latest.
    cleared_in: int


@dataclass
class OpenObjection:
    latest: Objection
    first_run: int
    run: int
    severity: str
    needs: dict[Part, float] = field(default_factory=dict)
    holds: set[Part] = field(default_factory=set)


@dataclass(slots=True)
class History:
    """What the runs so far have said of a host, NIC or link."""

    name: Part
    cleared_in: int | None = None
    doubted_in: int | None = None
    former_fault: FormerFault | None = None
    # A host has these NICs, of which some must still be cleared since its last fault.
    nics: frozenset[Part] = frozenset()
    owed: frozenset[Part] = frozenset()
    # The last run that listed a host said this of it.
    said: tuple[int, Row] | None = None
    hardware_id: str = ""
    replaced: bool = False
    crossed: bool = False


def level_of(figure: float | None) -> float:
    return -inf if figure is None else figure


def fault_and_part(objection: Objection) -> tuple[str, ...]:
    if (its := objection.finding) is None:
        return (objection.headline,)
    rail = str(its["rail"] or 0) if its["part"] == "rail" else ""
    return (
        *text_in(its, "kind", "part", "direction"),
        rail,
        *text_in(its, "host", "device", "peer_host", "peer_device"),
        *text_in({} if its["host"] else its, "switch", "port"),
        *text_in(its, "peer_switch", "peer_port", "gpu", "peer_gpu"),
    )


class Merge:
    def __init__(self, notes: list[str]) -> None:
        self.notes = notes
        self.times: list[RunTime] = []
        self.nics_by_rank: list[list[Part]] = []
        self.names = PartNames()
        self.histories: dict[Part, History] = {}
        self.objections: dict[tuple[tuple[str, ...], str, frozenset[str]], OpenObjection] = {}
        # These parts' faults are answered, and they have not been cleared since.
        self.answered: dict[Part, FormerFault] = {}
        # Each incomplete run has its hosts here, until later runs have cleared them.
        self.unfinished: dict[int, set[Part]] = {}
        self.judged_cases: set[str] = set()
        self.unjudged: dict[str, tuple[int, Row]] = {}

    @property
    def now(self) -> int:
        return len(self.times) - 1

    def history_of(self, known: Part) -> History:
        if known not in self.histories:
            self.histories[known] = History(known)
            if known.kind == "nic":
                self.history_of(known.host).nics |= {known}
        return self.histories[known]

    def is_later(self, than: int | None) -> bool:
        """Runs that overlap, or have the same time, are not later than each other."""
        return than is None or self.times[-1].begun > self.times[than].ended

    def add(self, run: StoredRun) -> None:
        """The runs must come in order."""
        objections = objections_of(run)
        # A host that has never had a rank may go by an alias.
        has_unseen = any(it.kind == "host" and not its.nics for it, its in self.histories.items())
        named = (part for it in objections for part in (*it.needs, *it.holds))
        self.names.add(run, named, run.host_aliases if has_unseen else {})
        nics = [self.names.known_as(it.nic) for it in run.endpoints]
        hosts = {it.host for it in nics}
        is_same_fabric = not self.times or any(it in self.histories for it in hosts)
        if not is_same_fabric:
            self.notes.append(
                f"{run.file.path} has no host of the runs before it, so it answers none of their "
                "findings about links and switches"
            )
        self.times.append(run.time)
        self.nics_by_rank.append(nics)
        if not run.time.is_complete:
            self.unfinished[self.now] = hosts
        self.add_nics(run, nics)
        self.answer(run, is_same_fabric)
        for objection in objections:
            self.raise_objection(objection)
        self.clear_nics(run, nics)
        self.clear_hosts_and_links(run)
        self.note_repairs()
        self.add_cases(run)

    def add_nics(self, run: StoredRun, nics: list[Part]) -> None:
        """A NIC that has been replaced is no longer cleared.

        A run that clears nothing, such as a check, adds no NIC to a host that is cleared.
        """
        with_other_nics, has_same_nic = set(), False
        for nic, endpoint in zip(nics, run.endpoints, strict=True):
            host = self.history_of(nic.host)
            if not host.nics:
                host.name = endpoint.nic.host
            if not run.cleared_nics and host.cleared_in is not None and nic not in host.nics:
                continue
            its = self.history_of(nic)
            if not endpoint.hardware_id:
                continue
            has_same_nic |= its.hardware_id == endpoint.hardware_id
            if its.hardware_id not in ("", endpoint.hardware_id):
                with_other_nics.add(endpoint.nic.name)
                its.replaced, its.cleared_in = True, None
            its.hardware_id = endpoint.hardware_id
        if not has_same_nic and len(with_other_nics) >= FEWEST_HOSTS_OF_ANOTHER_CLUSTER:
            raise ResultError(
                f"{run.file.path}: seems to be of another cluster than "
                f"{self.times[0].run.file.path}, since every NIC of {len(with_other_nics)} hosts "
                "has another GUID or MAC address; give the files of one cluster"
            )

    def release(self, objection: OpenObjection, part: Part) -> None:
        if (its := objection.latest).weight != "fault":
            return
        for each in {part, part.host if part.kind == "nic" else part}:
            fault = FormerFault(its.headline, its.finding, objection.first_run, self.now, self.now)
            self.history_of(each).former_fault = self.answered[each] = fault

    def levels_passed(self, run: StoredRun) -> dict[frozenset[str], dict[Part, float]]:
        """Gives each test that an objection waits for, with the levels of the parts it needs."""
        passed: dict[frozenset[str], dict[Part, float]] = {
            it.latest.test: {} for it in self.objections.values()
        }
        if not passed:
            return passed
        needed = {part for it in self.objections.values() for part in it.needs}
        known = [it if it in needed else None for it in map(self.names.known_as, run.parts)]
        for row in run.file.each_row("verdicts/passes"):
            words, level = set((row["test"] or "").split()), level_of(row["level"])
            if tests := [levels for test, levels in passed.items() if test <= words]:
                parts = filter(None, (run.at(known, it) for it in numbers_in(row["parts"])))
                for part, levels in product(parts, tests):
                    levels[part] = max(levels.get(part, -inf), level)
        return passed

    def answer(self, run: StoredRun, is_same_fabric: bool) -> None:
        passed = self.levels_passed(run)
        for key, objection in sorted(self.objections.items(), key=lambda it: it[0][0]):
            levels = passed[objection.latest.test] if self.is_later(objection.run) else {}
            for part in objection.needs.keys() & levels.keys():
                if levels[part] >= objection.needs[part] and (is_same_fabric or part.is_on_a_host):
                    del objection.needs[part]
                    if part in objection.holds:
                        objection.holds.remove(part)
                        self.release(objection, part)
            if not objection.needs:
                for part in self.objections.pop(key).holds:
                    self.release(objection, part)

    def raise_objection(self, row: Objection) -> None:
        """An objection that comes again joins the one that stands."""
        fresh = OpenObjection(row, self.now, self.now, row.severity)
        its = self.objections.setdefault((fault_and_part(row), row.weight, row.test), fresh)
        its.latest, its.run = row, self.now
        its.severity = "fail" if "fail" in (its.severity, row.severity) else row.severity
        for part in map(self.names.known_as, row.needs):
            its.needs[part] = max(its.needs.get(part, -inf), level_of(row.least))
        for part in map(self.names.known_as, row.holds):
            its.holds.add(part)
            for history in map(self.history_of, {part, part.host if part.is_on_a_host else part}):
                history.cleared_in, history.doubted_in = None, self.now

    def clear(self, part: History) -> None:
        if self.is_later(part.doubted_in):
            part.cleared_in = self.now

    def clear_nics(self, run: StoredRun, nics: list[Part]) -> None:
        """After a fault all NICs of its host are cleared anew, since a repair can harm them."""
        faults = (it for it in self.objections.values() if it.latest.weight == "fault")
        faulty = {part.name for it in faults if it.run == self.now for part in it.holds}
        for nic, endpoint in zip(nics, run.endpoints, strict=True):
            host = self.history_of(nic.host)
            if nic.name in faulty and nic in host.nics:
                host.owed |= {nic}
            if endpoint.nic in run.cleared_nics:
                self.clear(self.history_of(nic))
                if self.is_later(host.doubted_in):
                    host.owed -= {nic}

    def clear_hosts_and_links(self, run: StoredRun) -> None:
        good = set()
        for name, row in run.hosts.items():
            host = self.names.known_as(Part("host", name))
            self.history_of(host).said = (self.now, row)
            if row["standing"] == "good":
                self.clear(self.history_of(host))
                good.add(host)
        for earlier, hosts in self.unfinished.items():
            if self.is_later(earlier):
                hosts -= good
        for ends, crossed, standing in run.links:
            link = self.history_of(self.names.known_as(ends))
            if ends.member:
                link.name = ends
            link.crossed |= crossed
            if standing == "good":
                self.clear(link)

    def note_repairs(self) -> None:
        """A repair dates from the first run after which nothing is left to clear of the part."""
        held = {part for it in self.objections.values() for part in it.holds}
        for part, fault in list(self.answered.items()):
            its, fault.cleared_in = self.histories[part], self.now
            if not its.owed and all(
                self.histories[it].cleared_in is not None and it not in held
                for it in (part, *its.nics)
            ):
                del self.answered[part]

    def add_cases(self, run: StoredRun) -> None:
        for name, verdict in run.cases:
            _, earlier = self.unjudged.get(name, (0, {}))
            if verdict["verdict"] not in ("skipped", "incomplete"):
                self.judged_cases.add(name)
                self.unjudged.pop(name, None)
            elif name not in self.judged_cases and not earlier.get("unsupported"):
                self.unjudged[name] = (self.now, verdict)
