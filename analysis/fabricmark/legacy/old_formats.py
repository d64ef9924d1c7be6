"""How the tables of formats 1 to 3 differ from today's."""

import re

# What the columns that a format lacks would have held. Any other is null.
IMPLIED: dict[str, dict[str, object]] = {
    "windows": {"round": 0, "trial": False, "retest": False},
    "workloads": {"measure": "bandwidth"},
    "verdicts/findings": {"part": "nic"},
}
# What the settings that format 1 lacks would have been.
IMPLIED_SETTINGS = {
    "measure": "bandwidth",
    "rate": "unpaced",
    "total_rate": "unpaced",
    "memory": "host",
}


def is_old(version: int) -> bool:
    """Such a file has its text in heaps, and only attributes in place of the table `info`."""
    return version < 4


def swept_in_name(name: str, test: str) -> dict[str, str]:
    """In place of the table `swept`, a case's name is "TEST KEY=VALUE ...", perhaps numbered."""
    _, *words = re.split(r" ([^\s=]+)=", re.sub(r" \(\d+\)$", "", name.removeprefix(test)))
    return dict(zip(words[::2], words[1::2], strict=True))


def implied_severity(case: int | None) -> str:
    """Before format 3 a finding had no severity. It failed its case, or else warned the run."""
    return "warn" if case is None else "fail"
