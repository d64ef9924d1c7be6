"""The facts of a run's set-up in which hosts should agree."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from fabricmark.run import Run

LINK_FACTS = {
    "link_gbps": "link rate, Gb/s",
    "pcie_gbps": "PCIe rate, Gb/s",
    "mtu": "MTU",
    "link_layer": "link layer",
    "gid_kind": "GID kind",
}


class Owner(NamedTuple):
    host: str
    # This is empty for the facts of the host itself.
    device: str
    # The facts come from this table.
    table: str

    @property
    def name(self) -> str:
        return f"{self.host}:{self.device}" if self.device else self.host


# A fact is a name and a value.
Fact = tuple[str, str]
Facts = dict[Owner, tuple[Fact, ...]]


class Difference(NamedTuple):
    name: str
    usual: str
    value: str
    owners: list[str]


class Change(NamedTuple):
    name: str
    old: str
    new: str
    owners: list[str]


def stored_facts(run: Run, only_compared: bool) -> Iterator[tuple[Owner, list[Fact]]]:
    """An owner may come several times."""
    rows = run.file.each_row("environment")
    known = (it for it in rows if it["value"] and (it["compared"] or not only_compared))
    for (host, device), its in groupby(known, itemgetter("host", "device")):
        yield Owner(host, device or "", "environment"), [(it["name"], it["value"]) for it in its]
    for row in run.file.each_row("endpoints", ("host", "device", *LINK_FACTS)):
        facts = [
            (name, f"{value:g}" if isinstance(value, float) else str(value))
            for column, name in LINK_FACTS.items()
            if (value := row.get(column)) is not None
        ]
        yield Owner(row["host"], row["device"], "endpoints"), facts


def facts_of(run: Run, only_compared: bool = True) -> Facts:
    """A fact that could not be read is left out, so it differs from nothing."""
    facts: Facts = {}
    # There may be millions of facts, and most are equal.
    shared: dict[Fact, Fact] = {}
    for owner, more in stored_facts(run, only_compared):
        latest = dict([*facts.get(owner, ()), *more])
        facts[owner] = tuple(shared.setdefault(it, it) for it in latest.items())
    return facts


def differences_within(run: Run, facts: Facts) -> list[Difference]:
    """Lists each value other than the commonest. A NIC is compared with its rail."""
    endpoints = run.file.each_row("endpoints", ("host", "device", "rail"))
    rails = {(row["host"], row["device"]): row["rail"] for row in endpoints}
    owners: dict[tuple[str, int | None], dict[str, list[Owner]]] = defaultdict(dict)
    for owner, its in facts.items():
        rail = rails.get((owner.host, owner.device))
        for name, value in its:
            owners[name, rail].setdefault(value, []).append(owner)
    odd: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for (name, _), values in owners.items():
        usual, *others = sorted(values, key=lambda value: -len(values[value]))
        for value in others:
            odd[name, usual, value] += (it.name for it in values[value])
    return [Difference(*key, who) for key, who in odd.items()]


def changes_between(old: Run, new: Run) -> list[Change]:
    """Serial numbers count too, since they show a replaced part."""
    before, after = facts_of(old, only_compared=False), facts_of(new, only_compared=False)
    changed: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for owner, facts in after.items():
        earlier = dict(before.get(owner, ()))
        for name, value in facts:
            if earlier.get(name, value) != value:
                changed[name, earlier[name], value].append(owner.name)
    changes = [Change(*key, who) for key, who in changed.items()]
    for name in ("version", "build", "launcher"):
        if old.info[name] != new.info[name]:
            changes.append(Change(f"fabricmark's {name}", old.info[name], new.info[name], []))
    variables = [run.info["settings"].get("env", {}) for run in (old, new)]
    for name in sorted({*variables[0], *variables[1]}):
        was, now = (str(each.get(name, "(not set)")) for each in variables)
        if was != now:
            changes.append(Change(f"env {name}", was, now, []))
    return changes
