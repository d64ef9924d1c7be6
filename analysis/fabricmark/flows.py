"""The flows of one workload, each over all the windows of its case."""

from dataclasses import dataclass

import numpy as np

from fabricmark.file import Array, Block, ResultFile, Row

# These flows are neither ok nor broken, and have no figure.
WITHOUT_FIGURE = ("starved", "unconfirmed")
COLUMNS = ("src", "dst", "status", "bytes", "seconds", "gbps", "coarse")


def is_failure(status: str) -> bool:
    return status != "ok" and status not in WITHOUT_FIGURE


def statuses_of(file: ResultFile) -> tuple[list[str], Array]:
    """The statuses from the best to the worst, and the place among them of each stored code."""
    codes = file.codes("flows", "status")
    by_code = sorted(codes, key=codes.__getitem__)
    names = sorted(by_code, key=is_failure)
    return names, np.array([names.index(name) for name in by_code], np.int8)


def keys_of(file: ResultFile, src: Array, dst: Array) -> Array:
    """A number for each flow, which sorts by src and then dst."""
    for ranks in (src, dst):
        if len(ranks) and not 0 <= ranks.min() <= ranks.max() < file.length("endpoints"):
            raise file.damaged("a row refers to a rank that is not there")
    return np.asarray(src.astype(np.int64) << 32 | dst)


@dataclass
class Flows:
    """The arrays are columns of `summaries/flows`, sorted by src and dst."""

    are_reads: bool
    statuses: list[str]
    src: Array
    dst: Array
    # This holds places in `statuses`, so 0 is ok.
    status: Array
    bytes: Array
    seconds: Array
    gbps: Array
    coarse: Array
    # This is empty unless the workload measures latency.
    latency_us_mean: Array

    def data_ends(self, which: Array | slice = slice(None)) -> tuple[Array, Array]:
        """The transmitters and the receivers."""
        src, dst = self.src[which], self.dst[which]
        return (dst, src) if self.are_reads else (src, dst)

    @property
    def first_failure(self) -> int:
        return sum(not is_failure(name) for name in self.statuses)


def read_flows(file: ResultFile, workload: Row, windows: list[int]) -> Flows:
    """Needs a stored summary. One that would only repeat `flows` has no flows of its own."""

    def read(table: str, column: str, its: list[int]) -> Array:
        blocks = file.blocks(table, [column], its, workload["workload"])
        return np.concatenate([file.raw(table, column, slice(0)), *(it[column] for it in blocks)])

    has_own = len(read("summaries/flows", "coarse", windows[-1:])) > 0
    table, its = ("summaries/flows", windows[-1:]) if has_own else ("flows", windows)
    columns: Block = {name: read(table, name, its) for name in COLUMNS}
    keys = keys_of(file, columns["src"], columns["dst"])
    if (keys[1:] < keys[:-1]).any():
        order = np.argsort(keys)
        for name in columns:
            columns[name] = columns[name][order]
    names, places = statuses_of(file)
    columns["status"] = status = places[columns["status"]]
    never_ran = (status == names.index("connect_failed")) | (columns["seconds"] == 0)
    columns["seconds"][never_ran] = np.nan
    timed = windows[-1:] if workload["measure"] != "bandwidth" else []
    means = read("summaries/flows", "latency_us_mean", timed)
    return Flows(workload["op"] == "read", names, **columns, latency_us_mean=means)
