"""What each port counted over a whole run."""

import pandas as pd

from fabricmark.file import ResultFile

# A port that was cabled anew counts as another.
PORT = [f"{end}{it}" for end in ("", "peer_") for it in ("switch", "host", "device", "port")]
ERRORS = [
    *("symbol_errors", "uncorrectable_blocks", "bad_packets"),
    *("link_downs", "recoveries", "integrity_errors"),
]
OTHER_COUNTS = [
    *("seconds", "bits", "tx_bytes", "rx_bytes", "marked_packets"),
    *("corrected_bits", "corrected_blocks", "discards", "transmit_wait"),
]
LAST_KNOWN = ["rank", "is_infiniband", "lanes", "gbps"]


def read_ports(file: ResultFile) -> pd.DataFrame:
    """Adds up each port's rows. A port has a gap if any of them has one."""
    if not file.length("fabric/ports"):
        return pd.DataFrame(columns=[*PORT, *LAST_KNOWN, *ERRORS, *OTHER_COUNTS, "gap"])
    rows = file.frame("fabric/ports")
    rows[PORT] = rows[PORT].fillna("")
    rows["gap"] = rows["gap"].astype(object).where(rows["gap"] != "none")
    ports = rows.groupby(PORT, sort=False)
    parts = (ports[LAST_KNOWN].last(), ports[ERRORS + OTHER_COUNTS].sum(min_count=1))
    table = pd.concat([*parts, ports["gap"].first().fillna("none")], axis=1).reset_index()
    table[PORT] = table[PORT].where(table[PORT] != "", None)
    return table
