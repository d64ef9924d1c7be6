"""How the fabric's cabling and its links' health differ from an earlier run's."""

from collections import defaultdict
from dataclasses import dataclass

from fabricmark import environment
from fabricmark.file import Row
from fabricmark.findings import FABRIC_KINDS, joined, key_of
from fabricmark.run import Run


@dataclass(frozen=True)
class FindingChange:
    """A finding that only one of the runs has."""

    record: Row
    is_new: bool
    # The other run had what it takes to find the same.
    was_sought: bool

    @property
    def is_regression(self) -> bool:
        return self.is_new and self.was_sought and self.record["severity"] == "fail"


def fabric_findings(run: Run) -> dict[tuple[object, ...], Row]:
    """These belong to no case, so no case's verdict shows them."""
    rows = (it for it in run.file.rows("verdicts/findings") if it["case"] is None)
    return {
        (*key_of(it), it["severity"]): it
        for it in rows
        if it["kind"] in FABRIC_KINDS and it.get("severity")
    }


def has_looked(run: Run, kind: str) -> bool:
    return bool(run.file.length(FABRIC_KINDS[kind]))


def finding_changes(old: Run, new: Run) -> list[FindingChange]:
    """Returns the new findings first."""
    before, after = fabric_findings(old), fabric_findings(new)
    remaining = set(map(key_of, after.values()))
    added = (it for key, it in after.items() if key not in before)
    gone = (it for it in before.values() if key_of(it) not in remaining)
    return [
        *(FindingChange(it, True, has_looked(old, it["kind"])) for it in added),
        *(FindingChange(it, False, has_looked(new, it["kind"])) for it in gone),
    ]


def cabling_changes(old: Run, new: Run) -> list[environment.Change]:
    """Lists the NICs that are on another switch. One whose switch is unknown has not moved."""
    tables = (run.file.each_row("endpoints", ("host", "device", "switch")) for run in (old, new))
    before, after = (
        {joined(it["host"], it["device"]): it.get("switch") for it in rows} for rows in tables
    )
    moved = defaultdict(list)
    for nic, now in after.items():
        if now and (was := before.get(nic)) and was != now:
            moved[was, now].append(nic)
    return [environment.Change("switch", *ends, nics) for ends, nics in moved.items()]
