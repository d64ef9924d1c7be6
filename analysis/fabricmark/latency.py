"""Percentiles of latency, read from histograms."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from fabricmark.file import Array, Block, ResultFile, Row

PERCENTILES = {"p50": 0.5, "p90": 0.9, "p99": 0.99, "p999": 0.999, "p9999": 0.9999}
# The figures of a summary go by these names, for each value of `timed`.
TIMES = {"due": "latency_us", "iteration": "iteration_us"}
BUCKET_COLUMNS = ("from_ns", "below_ns", "count")


def middles_us(buckets: Block | pd.DataFrame) -> Array:
    return np.asarray((buckets["from_ns"] + buckets["below_ns"] - 1) / 2e3, float)


class Latency:
    """The samples that a summary's figures describe under `name`, with their rising buckets."""

    def __init__(self, figures: Row, name: str, buckets: pd.DataFrame) -> None:
        self.count: int = figures[f"{name}_count"]
        self.unfinished: int = figures[f"{name}_unfinished"]
        self._times = np.clip(middles_us(buckets), figures[f"{name}_min"], figures[f"{name}_max"])
        self._cumulative = buckets["count"].to_numpy().cumsum()

    def percentile(self, share: float) -> float | None:
        """The least time that this share of the samples does not exceed."""
        if len(self._cumulative) == 0 or self._cumulative[-1] != self.count:
            return None
        # Without the margin, 0.999 * 1000 could round up past a whole number.
        bucket = np.searchsorted(self._cumulative, share * self.count * (1 - 1e-14))
        return float(self._times[bucket])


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


def percentiles_of_each_endpoint(
    file: ResultFile, windows: list[int], workload: int, shares: Sequence[float]
) -> Array:
    """Returns microseconds by share and then rank, with NaN for an endpoint that timed nothing."""
    parts = []
    for rows in rows_of(file, "histograms", BUCKET_COLUMNS, windows, workload, "due"):
        parts.append(pd.Series(rows["count"]).groupby([rows["rank"], middles_us(rows)]).sum())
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
