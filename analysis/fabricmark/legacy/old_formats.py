"""How the tables of formats 1 to 3 differ from today's."""

# What the columns that a format lacks would have held. Any other is null.
IMPLIED: dict[str, dict[str, object]] = {
    "windows": {"round": 0, "trial": False, "retest": False},
    "workloads": {"measure": "bandwidth"},
    "verdicts/findings": {"part": "nic"},
}


def is_old(version: int) -> bool:
    """Such a file has its text in heaps, and only attributes in place of the table `info`."""
    return version < 4
