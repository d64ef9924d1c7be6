"""Gives each link and switch one name, where runs differ in what they call it."""

from fabricmark.file import Row
from fabricmark.links import CLEARED, ENDS, FAULTY, NOT_CLEARED, UNCROSSED
from fabricmark.merging.stored_run import is_address
from fabricmark.signoff import Link, SignOff

# A trace may show a switch that never gave its address.
UNNAMED = "(unknown switch)"
# These are the sending switch and port, and the receiving switch and port.
Ends = tuple[str, str, str, str]


def stored_ends(row: Row) -> Ends:
    switch, port, peer, peer_port = (row.get(column) or "" for column in ENDS)
    return switch, port, peer, peer_port


def state_of(link: Link) -> str:
    undecided = NOT_CLEARED if link.crossed else UNCROSSED
    return {"good": CLEARED, "bad": FAULTY}.get(link.standing, undecided)


class LinkNames:
    """A switch without a name goes by one of its addresses, and each run may choose another."""

    def __init__(self, merged: SignOff) -> None:
        self.links = merged.links_by_ends
        self.switches = {
            name: kept
            for ends, link in self.links.items()
            for name, kept in zip(ends[::2], (link.switch, link.peer_switch), strict=True)
            if name != kept and kept and is_address(name)
        }

    def switch(self, name: str) -> str:
        return self.switches.get(name, name) or UNNAMED

    def ends(self, ends: Ends) -> Ends:
        """Takes the ends as any run names them."""
        if link := self.links.get(ends):
            ends = (link.switch, link.port, link.peer_switch, link.peer_port)
        return self.switch(ends[0]), ends[1], self.switch(ends[2]), ends[3]
