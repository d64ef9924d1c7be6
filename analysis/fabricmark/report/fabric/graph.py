"""The switches, trunks and NICs of some runs, from their maps and the links that they judged."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from fabricmark.file import Row
from fabricmark.findings import joined
from fabricmark.links import STATES_WORST_FIRST, UNCROSSED
from fabricmark.report.fabric.link_names import Ends, LinkNames, state_of, stored_ends
from fabricmark.report.text import natural
from fabricmark.run import Run
from fabricmark.signoff import SignOff


@dataclass(eq=False, slots=True)
class Nic:
    host: str
    device: str
    switch: str
    port: str
    id: str = ""
    rate: str = ""
    # This is None for a NIC that was not in the run.
    rail: int | None = None

    @property
    def name(self) -> str:
        return joined(self.host, self.device) or self.id or "an unnamed NIC"


@dataclass(eq=False)
class Switch:
    name: str
    id: str = ""
    tier: int | None = None
    nics: list[Nic] = field(default_factory=list)
    neighbours: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Link:
    """One direction of a trunk."""

    ends: Ends
    state: str = UNCROSSED
    sent: int | None = None
    rate: str = ""
    # This is the sending port's, if the port has no name.
    address: str = ""
    # The run has a verdict on it, so the program's line of links counts it.
    is_judged: bool = False


@dataclass(eq=False, slots=True)
class Trunk:
    """A cable between two switches. Traces may have shown only one of its directions."""

    lower: Switch
    upper: Switch
    up: Link | None
    down: Link | None

    @property
    def links(self) -> list[Link]:
        return [link for link in (self.up, self.down) if link]

    @property
    def state(self) -> str:
        return min((link.state for link in self.links), key=STATES_WORST_FIRST.index)


@dataclass
class Graph:
    switches: dict[str, Switch]
    trunks: list[Trunk]
    links: list[Link]
    names: LinkNames


def rate_of(row: Row) -> str:
    lanes = row["lanes"] and f"{row['lanes']}x"
    return " ".join(filter(None, (lanes, row["speed"], row["gbps"] and f"{row['gbps']:g} Gb/s")))


def cables_of(run: Run, names: LinkNames) -> Iterator[Link]:
    for row in run.file.each_row("fabric/cables"):
        far = row["to_port"] or row["to_address"] or ""
        ends = names.ends((row["from"], row["port"] or "", row["to"], far))
        yield Link(ends, rate=rate_of(row), address=row["address"] or "")


def links_of(runs: Sequence[Run], names: LinkNames) -> list[Link]:
    """A port leads where the latest map says. A link's load is the sum over all runs."""
    links: dict[Ends, Link] = {}
    for run in runs:
        cables = {it.ends: it for it in cables_of(run, names)}
        ports = {ends[:2] for ends in cables if ends[1]}
        links = {ends: it for ends, it in links.items() if ends[:2] not in ports} | cables
    for row in (row for run in runs for row in run.file.rows_of(run.links, "verdicts/links")):
        if signed := names.links.get(stored := stored_ends(row)):
            link = links.setdefault(ends := names.ends(stored), Link(ends))
            link.state, link.is_judged = state_of(signed), True
            if row["bytes"] is not None:
                link.sent = (link.sent or 0) + row["bytes"]
    # A row without ports stands for whichever cables the run saw between its switches.
    judged = {(it.ends[0], "", it.ends[2], "") for it in links.values() if it.is_judged}
    return [link for link in links.values() if link.is_judged or link.ends not in judged]


def first_hops(run: Run) -> dict[int, str]:
    """Without a map, a leaf goes by the address from which it answers its NICs' traces."""
    if not run.file.length("traces"):
        return {}
    traces = run.file.frame("traces", ["src", "hops"]).dropna()
    hops = traces.assign(hop=traces["hops"].map(lambda hops: hops.partition(" ")[0]))
    answered = hops[hops["hop"] != "*"].drop_duplicates("src")
    return dict(zip(answered["src"], answered["hop"], strict=True))


def nics_of(run: Run, linked: set[str], known: LinkNames) -> list[Nic]:
    """Returns those whose switch is known. `linked` are the switches that links name."""
    columns = ("rank", "host", "device", "rail", "switch", "switch_port", "guid", "mac")
    endpoints = list(run.file.each_row("endpoints", columns))
    is_placed = all(it.get("switch") for it in endpoints)
    gateways = {} if is_placed else first_hops(run)
    nics = {}
    for it in endpoints:
        gateway = known.switch(gateways[it["rank"]]) if it["rank"] in gateways else None
        if switch := it.get("switch") or (gateway if gateway in linked else None):
            place = (switch, it.get("switch_port") or "", it.get("guid") or it.get("mac") or "")
            nics[it["host"], it["device"]] = Nic(it["host"], it["device"], *place, rail=it["rail"])
    others = []
    for row in run.file.each_row("fabric/nics"):
        its = {} if row["rank"] is None else endpoints[row["rank"]]
        nic = nics.get((its.get("host"), its.get("device")))
        if nic and nic.switch == row["switch"] and nic.port == (row["switch_port"] or ""):
            nic.rate = rate_of(row)
        elif row["switch"]:
            names = (row["host"] or row["description"], row["device"], row["switch"])
            host, device, switch, port, id = (
                it or "" for it in (*names, row["switch_port"], row["id"])
            )
            others.append(Nic(host, device, switch, port, id, rate_of(row), its.get("rail")))
    return [replace(it, switch=known.switch(it.switch)) for it in (*nics.values(), *others)]


def latest_nics(runs: Sequence[Run], linked: set[str], known: LinkNames) -> list[Nic]:
    """A NIC is where the last run that tested it saw it. The latest map places the others."""
    newest_first = [nics_of(run, linked, known) for run in reversed(runs)]
    kept: list[Nic] = []
    for were_tested in (True, False):
        for nics in newest_first:
            names = {it.name for it in kept if it.host or it.id}
            taken = set() if were_tested else {(it.switch, it.port) for it in kept if it.port}
            kept += [
                it
                for it in nics
                if (it.rail is not None) == were_tested
                if it.name not in names and (it.switch, it.port) not in taken
            ]
    return kept


def complete_tiers(switches: dict[str, Switch]) -> None:
    """A switch without a stored tier is a leaf if it has NICs, and else one above its neighbour."""
    for switch in switches.values():
        if switch.tier is None and switch.nics:
            switch.tier = 1
    waiting = deque(
        sorted((it for it in switches.values() if it.tier), key=lambda it: it.tier or 0)
    )
    while waiting:
        switch = waiting.popleft()
        for neighbour in map(switches.__getitem__, switch.neighbours):
            if neighbour.tier is None:
                neighbour.tier = (switch.tier or 0) + 1
                waiting.append(neighbour)


def paired(ups: list[Link], downs: list[Link]) -> Iterable[tuple[Link | None, Link | None]]:
    """Pairs the directions of each cable by their ends, and the rest in their order."""
    unpaired = {link.ends: link for link in downs}
    left = []
    for up in sorted(ups, key=lambda it: (natural(it.ends[1]), natural(it.ends[3]))):
        lower, port, upper, far = up.ends
        if down := unpaired.pop((upper, far if port else "", lower, port or up.address), None):
            yield up, down
        else:
            left.append(up)
    yield from zip_longest(left, sorted(unpaired.values(), key=lambda it: natural(it.ends[3])))


def trunks_of(switches: dict[str, Switch], links: list[Link]) -> list[Trunk]:
    by_height = sorted(switches.values(), key=lambda it: (it.tier or 0, natural(it.name)))
    heights = {switch.name: place for place, switch in enumerate(by_height)}
    between: dict[tuple[str, str], tuple[list[Link], list[Link]]] = defaultdict(lambda: ([], []))
    for link in links:
        lower, upper = sorted(link.ends[::2], key=heights.__getitem__)
        between[lower, upper][link.ends[0] != lower].append(link)
    trunks = []
    for (lower, upper), (ups, downs) in between.items():
        # A way back that nothing has shown is not known to be crossed.
        if lower != upper:
            ups, downs = (
                ups or [Link((lower, "", upper, ""))],
                downs or [Link((upper, "", lower, ""))],
            )
        trunks += [Trunk(switches[lower], switches[upper], *pair) for pair in paired(ups, downs)]
    return trunks


def graph_of(merged: SignOff) -> Graph:
    runs, names = merged.runs, LinkNames(merged)
    switches = {
        (name := names.switch(row["name"])): Switch(name, row["id"] or "", row["tier"])
        for run in runs
        for row in run.file.rows("fabric/switches")
    }

    def switch(name: str) -> Switch:
        return switches.get(name) or switches.setdefault(name, Switch(name))

    links = links_of(runs, names)
    for link in links:
        sender, receiver = link.ends[::2]
        switch(sender).neighbours.add(receiver)
        switch(receiver).neighbours.add(sender)
    nics = latest_nics(runs, set(switches), names)
    for nic in sorted(nics, key=lambda it: (natural(it.port), natural(it.name))):
        switch(nic.switch).nics.append(nic)
    complete_tiers(switches)
    return Graph(switches, trunks_of(switches, links), links, names)
