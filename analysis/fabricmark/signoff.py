"""Merges runs into one sign-off, as `fabricmark show A.h5 B.h5` does.

The latest evidence on each part stands. A run stores what it holds against parts and which tests
they passed, so the merge only matches those rows.
"""

from collections.abc import Iterable

from fabricmark.merging.merge import FormerFault, Merge
from fabricmark.merging.outcome import (
    Host,
    Link,
    Nic,
    PartState,
    SignOff,
    StandingFinding,
    UnjudgedCase,
    outcome_of,
)
from fabricmark.merging.stored_run import StoredRun, runs_in_order
from fabricmark.run import Run

__all__ = [
    "FormerFault",
    "Host",
    "Link",
    "Nic",
    "PartState",
    "SignOff",
    "StandingFinding",
    "UnjudgedCase",
    "sign_off",
]


def sign_off(runs: Iterable[Run]) -> SignOff:
    """Takes one or more open runs in any order.

    Raises ResultError if they are of different clusters that have the same host names.
    """
    times, notes = runs_in_order(runs)
    if not times:
        raise ValueError("a sign-off needs at least one run")
    merge = Merge(notes)
    for time in times:
        merge.add(StoredRun(time))
    return outcome_of(merge)
