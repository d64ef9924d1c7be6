"""The order in which switches are drawn, so that pods and rails stand together."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from fabricmark.report.fabric.graph import Graph, Switch, Trunk
from fabricmark.report.text import natural

# A leaf belongs to a rail if this share of its named NICs do.
RAIL_MAJORITY = 0.75


@dataclass
class Group:
    label: str
    switches: list[Switch]


@dataclass
class Tier:
    # This is None for the switches that no cables join to a NIC.
    number: int | None
    groups: list[Group]

    @property
    def switches(self) -> list[Switch]:
        return [switch for group in self.groups for switch in group.switches]


@dataclass
class Block:
    """Switches of two tiers that trunks join to each other, and to no others of those tiers."""

    columns: list[Switch]
    # A switch has as many rows as it has parallel trunks to one column.
    rows: list[Switch]
    # Each trunk has a column and a row.
    cells: list[tuple[Trunk, int, int]]


def tier_name(number: int | None) -> str:
    names = {None: "no known tier", 1: "leaves", 2: "spines"}
    return names.get(number) or f"tier {number}"


def components(switches: Iterable[Switch], trunks: Iterable[Trunk]) -> dict[Switch, int]:
    """Numbers the parts that these trunks hold together, in the order of `switches`."""
    neighbours = defaultdict(list)
    for trunk in trunks:
        neighbours[trunk.lower].append(trunk.upper)
        neighbours[trunk.upper].append(trunk.lower)
    numbers: dict[Switch, int] = {}
    for number, first in enumerate(switches):
        waiting = [first]
        while waiting:
            if (switch := waiting.pop()) not in numbers:
                numbers[switch] = number
                waiting += neighbours[switch]
    return numbers


def rails_of(leaves: list[Switch]) -> dict[Switch, str]:
    """Names each leaf's rail. A NIC outside the run is on the rail of its device's name."""
    nics = [nic for leaf in leaves for nic in leaf.nics]
    by_device = {nic.device: f"rail {nic.rail}" for nic in nics if nic.rail is not None}
    rails = {}
    for leaf in leaves:
        votes = Counter(
            by_device.get(nic.device, nic.device) if nic.rail is None else f"rail {nic.rail}"
            for nic in leaf.nics
            if nic.device
        )
        rail, count = max(votes.items(), key=lambda it: it[1], default=("", 0))
        rails[leaf] = rail if count >= RAIL_MAJORITY * votes.total() else ""
    is_by_rail = len(set(rails.values()) - {""}) > 1 and 2 * sum(map(bool, rails.values())) > len(
        rails
    )
    return rails if is_by_rail else {}


def tiers_of(graph: Graph) -> list[Tier]:
    """Returns the leaves first. A pod is what holds together without the tiers above it."""
    switches = sorted(graph.switches.values(), key=lambda it: (it.tier or 0, natural(it.name)))
    numbers = sorted({it.tier for it in switches if it.tier})
    rails = rails_of([it for it in switches if it.tier == 1])
    # The parts of the whole fabric come first, and the pods last.
    nested = {
        top: components(switches, (it for it in graph.trunks if (it.upper.tier or 0) <= top))
        for top in reversed(numbers[1:])
    }
    tiers = []
    for number in numbers:
        levels = [parts for top, parts in nested.items() if top >= number]
        pods = {it: [parts[it] for parts in levels] for it in switches if it.tier == number}
        members = sorted(pods, key=lambda it: (pods[it], natural(rails.get(it, ""))))
        keys = [(pods[it], rails.get(it, "")) for it in members]
        # Leaves go by rail only where they all share their spines.
        has_pods = keys[0][0] != keys[-1][0]
        alike = groupby(members, lambda it: pods[it] if has_pods else rails.get(it, ""))  # noqa: B023
        groups = [list(its) for _, its in alike]
        tiers.append(Tier(number, [Group(label_of(its, rails), its) for its in groups]))
    if loose := [it for it in switches if not it.tier]:
        tiers.append(Tier(None, [Group("", loose)]))
    return tiers


def label_of(switches: list[Switch], rails: dict[Switch, str]) -> str:
    its = {rails.get(switch, "") for switch in switches}
    return its.pop() if len(its) == 1 else ""


def blocks_of(trunks: list[Trunk], places: dict[Switch, int]) -> list[Block]:
    """Takes the trunks between two tiers. `places` has the order of the switches."""
    numbers = components(sorted({it.lower for it in trunks}, key=places.__getitem__), trunks)
    parts = defaultdict(list)
    for trunk in trunks:
        parts[numbers[trunk.lower]].append(trunk)
    return [block_of(parts[number], places) for number in sorted(parts)]


def block_of(trunks: list[Trunk], places: dict[Switch, int]) -> Block:
    seen: Counter[tuple[Switch, Switch]] = Counter()
    slots = []
    for trunk in trunks:
        slots.append((trunk.upper, seen[trunk.lower, trunk.upper]))
        seen[trunk.lower, trunk.upper] += 1
    columns = sorted({trunk.lower for trunk in trunks}, key=places.__getitem__)
    rows = sorted(set(slots), key=lambda slot: (places[slot[0]], slot[1]))
    column_of = {switch: at for at, switch in enumerate(columns)}
    row_of = {slot: at for at, slot in enumerate(rows)}
    cells = [
        (it, column_of[it.lower], row_of[slot]) for it, slot in zip(trunks, slots, strict=True)
    ]
    return Block(columns, [switch for switch, _ in rows], cells)
