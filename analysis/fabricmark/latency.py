"""Latencies over several windows, from merged histograms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fabricmark.file import Array, Block, ResultFile
from fabricmark.tally import Tally

MOMENTS = ("count", "unfinished", "min_us", "mean_us", "max_us")


@dataclass(frozen=True)
class Latency:
    count: int
    unfinished: int
    min_us: float
    mean_us: float
    max_us: float
    # The middle of each bucket that is not empty, rising, and the samples up to and in it.
    buckets_us: Array
    cumulative: Array

    def percentile(self, share: float) -> float | None:
        """The least time that this share of the samples does not exceed."""
        if len(self.cumulative) == 0 or self.cumulative[-1] != self.count:
            return None
        # Without the margin, 0.999 * 1000 could round up past a whole number.
        bucket = np.searchsorted(self.cumulative, share * self.count * (1 - 1e-14))
        return float(self.buckets_us[bucket])


def rows_of(
    file: ResultFile,
    table: str,
    columns: tuple[str, ...],
    windows: list[int],
    workload: int,
    timed: str,
    of_flows: bool = False,
) -> Iterator[Block]:
    """The rows of the endpoints or of their flows, which cover the same samples."""
    for block in file.blocks(table, ("rank", "peer", "timed", *columns), windows, workload):
        wanted = (block["rank"] >= 0) & ((block["peer"] >= 0) == of_flows)
        wanted &= (block["timed"] == file.codes(table, "timed")[timed]) & (block["count"] > 0)
        if wanted.any():
            yield {name: column[wanted] for name, column in block.items()}


def merged_latency(
    file: ResultFile, windows: list[int], workload: int, timed: str
) -> Latency | None:
    count, unfinished, total, least, most = 0, 0, 0.0, np.inf, 0.0
    for rows in rows_of(file, "latencies", MOMENTS, windows, workload, timed):
        count += int(rows["count"].sum())
        unfinished += int(rows["unfinished"].sum())
        total += float(rows["mean_us"] @ rows["count"])
        least, most = min(least, rows["min_us"].min()), max(most, rows["max_us"].max())
    if count == 0:
        return None
    middles: Array = np.zeros(0)
    counts: Array = np.zeros(0)
    columns = ("from_ns", "below_ns", "count")
    for rows in rows_of(file, "histograms", columns, windows, workload, timed):
        more = (rows["from_ns"] + rows["below_ns"] - 1) / 2e3
        middles, bucket = np.unique(np.concatenate([middles, more]), return_inverse=True)
        counts = np.bincount(bucket, np.concatenate([counts, rows["count"]]))
    buckets = np.clip(middles, least, most)
    return Latency(
        count, unfinished, float(least), total / count, float(most), buckets, counts.cumsum()
    )


def percentiles_of_each_endpoint(
    file: ResultFile, windows: list[int], workload: int, shares: Sequence[float]
) -> Array:
    """In microseconds, by share and then by rank; NaN for an endpoint that timed nothing."""
    parts = []
    columns = ("from_ns", "below_ns", "count")
    for rows in rows_of(file, "histograms", columns, windows, workload, "due"):
        middles = (rows["from_ns"] + rows["below_ns"] - 1) / 2e3
        parts.append(pd.Series(rows["count"]).groupby([rows["rank"], middles]).sum())
    values = np.full((len(shares), file.length("endpoints")), np.nan)
    if not parts:
        return values
    counts = pd.concat(parts).groupby(level=[0, 1]).sum()
    ranks, buckets = (counts.index.get_level_values(level).to_numpy() for level in (0, 1))
    if ranks.max() >= values.shape[1]:
        raise file.damaged("a row refers to a rank that is not there")
    by_rank = counts.groupby(level=0)
    reached = (by_rank.cumsum() / by_rank.transform("sum")).to_numpy()
    for row, share in zip(values, shares, strict=True):
        np.fmin.at(row, ranks[reached >= share], buckets[reached >= share])
    return values


def mean_of_each_flow(file: ResultFile, tally: Tally, windows: list[int], workload: int) -> Array:
    """In microseconds, in the tally's order; NaN for a flow without samples."""
    totals, counts = np.zeros(len(tally.keys)), np.zeros(len(tally.keys))
    for rows in rows_of(file, "latencies", ("count", "mean_us"), windows, workload, "due", True):
        place = np.searchsorted(tally.keys, tally.key_of(rows["rank"], rows["peer"]))
        np.add.at(totals, place, rows["mean_us"] * rows["count"])
        np.add.at(counts, place, rows["count"])
    means: Array = np.divide(totals, counts, out=np.full(len(counts), np.nan), where=counts > 0)
    return means
