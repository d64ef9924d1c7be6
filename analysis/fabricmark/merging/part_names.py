"""Knows a part again when a later run has another name for it."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from fabricmark.merging.stored_run import Part, StoredRun, is_address


def forms_of(name: str) -> list[str]:
    """A name in lower case, and then with less and less of its domain."""
    labels = [name] if is_address(name) else name.lower().split(".")
    return [".".join(labels[:count]) for count in range(len(labels), 0, -1)]


class PartNames:
    def __init__(self) -> None:
        self.hosts: dict[str, str] = {}
        self.by_short_name: dict[str, list[str]] = defaultdict(list)
        # This maps NICs and links to their first names.
        self.parts: dict[Part, Part] = {}
        # An address that several links have had tells none of them.
        self.links_by_address: dict[str, Part | None] = {}

    def add(self, run: StoredRun, named: Iterable[Part], aliases: dict[str, str]) -> None:
        """Learns the names of the next run, whose objections have `named` some more hosts."""
        hosts = {it.nic.name for it in run.endpoints} | {it.name for it in named if it.is_on_a_host}
        self.add_hosts(hosts, aliases)
        self.add_nics(run)
        self.add_links(run)

    def known_as(self, part: Part) -> Part:
        """Takes a part as the latest run names it, and returns it under its first name."""
        if part.kind == "path":
            ends = (self.known_as(Part("nic", *it)) for it in (part[1:3], part[3:]))
            return Part("path", *(name for end in ends for name in end[1:3]))
        if part.is_on_a_host and (host := self.hosts.get(part.name, part.name)) != part.name:
            part = part._replace(name=host)
        return self.parts.get(part, part)

    def add_hosts(self, named: set[str], aliases: dict[str, str]) -> None:
        """Two hosts of one run are never taken for the same."""
        taken = {self.hosts[it] for it in named if it in self.hosts}
        for alias, name in sorted(aliases.items()):
            if alias in self.hosts and name not in self.hosts and self.hosts[alias] not in taken:
                self.hosts[name] = self.hosts[alias]
                taken.add(self.hosts[name])
        for name in sorted(named - self.hosts.keys()):
            forms = forms_of(name)
            alike = self.by_short_name[forms[-1]]
            others = forms_of(alike[0]) if len(alike) == 1 and alike[0] not in taken else [""]
            if forms[0] not in others and others[0] not in forms:
                alike.append(name)
            self.hosts[name] = alike[-1]
            taken.add(alike[-1])

    def add_nics(self, run: StoredRun) -> None:
        own_names = [Part("nic", self.hosts[it.nic.name], it.nic.member) for it in run.endpoints]
        taken = {own for own in own_names if self.parts.get(own) == own}
        learnt = []
        for own, endpoint in zip(own_names, run.endpoints, strict=True):
            names = [Part("nic", own.name, it) for it in endpoint.names]
            known = (self.parts[it] for it in names if it in self.parts)
            first = self.parts[own] = next(
                (it for it in known if it == own or it not in taken), own
            )
            taken.add(first)
            learnt += [(name, first) for name in names]
        for name, first in learnt:
            self.parts.setdefault(name, first)

    def add_links(self, run: StoredRun) -> None:
        """Two links that both have named ports are the same only by those names."""
        holders = Counter(run.link_addresses.values())
        for link, address in run.link_addresses.items():
            if holders[address] > 1:
                self.links_by_address[address] = None
            first = self.links_by_address.setdefault(address, link)
            if first is None or address not in (link.peer_member, first.peer_member):
                first = link
            self.parts.setdefault(link, first)
