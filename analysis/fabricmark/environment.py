"""The facts of a run's set-up in which hosts should agree."""

from collections import defaultdict
from typing import NamedTuple

from fabricmark.run import Run

LINK_FACTS = {
    "link_gbps": "link rate, Gb/s",
    "pcie_gbps": "PCIe rate, Gb/s",
    "mtu": "MTU",
    "link_layer": "link layer",
    "gid_kind": "GID kind",
}


class Fact(NamedTuple):
    host: str
    # This is empty for a fact of the host itself.
    device: str
    name: str

    @property
    def owner(self) -> str:
        return f"{self.host}:{self.device}" if self.device else self.host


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


def facts_of(run: Run, only_compared: bool = True) -> dict[Fact, str]:
    """A fact that could not be read is left out, so it differs from nothing."""
    facts = {
        Fact(row["host"], row["device"] or "", row["name"]): row["value"]
        for row in run.file.rows("environment")
        if row["value"] and (row["compared"] or not only_compared)
    }
    for endpoint in run.file.rows("endpoints"):
        for column, name in LINK_FACTS.items():
            if (value := endpoint.get(column)) is not None:
                text = f"{value:g}" if isinstance(value, float) else str(value)
                facts[Fact(endpoint["host"], endpoint["device"], name)] = text
    return facts


def differences_within(run: Run) -> list[Difference]:
    """Lists each value other than the commonest. A NIC is compared with its rail."""
    endpoints = run.file.rows("endpoints")
    rails = {(row["host"], row["device"]): row["rail"] for row in endpoints}
    owners: dict[tuple[str, int | None], dict[str, list[str]]] = defaultdict(dict)
    for fact, value in facts_of(run).items():
        peers = owners[fact.name, rails.get((fact.host, fact.device))]
        peers.setdefault(value, []).append(fact.owner)
    odd: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for (name, _), values in owners.items():
        usual, *others = sorted(values, key=lambda value: -len(values[value]))
        for value in others:
            odd[name, usual, value] += values[value]
    return [Difference(*key, who) for key, who in odd.items()]


def changes_between(old: Run, new: Run) -> list[Change]:
    """Serial numbers count too, since they show a replaced part."""
    before, after = facts_of(old, only_compared=False), facts_of(new, only_compared=False)
    changed: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for fact, value in after.items():
        if before.get(fact, value) != value:
            changed[fact.name, before[fact], value].append(fact.owner)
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
