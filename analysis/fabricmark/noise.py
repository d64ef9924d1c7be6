"""How far a figure may move between two healthy runs.

A margin is a share of the old figure. Its `risk` is the chance that a healthy run is worse by more.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from fabricmark.file import Array
from fabricmark.workload import Workload

# Two repeats say too little about their scatter to bound it.
LEAST_REPEATS = 3
# A case with fewer is cut into this many stretches, which stand in for them.
STRETCHES = 5
INTERVAL = ("window", "start_seconds")
# A total that collapses within its window scatters widely, and must not pass for noise.
WIDEST_MARGIN = 0.5
# Among fewer, one fault moves so many that it would pass for scatter.
LEAST_NICS_FOR_MAD = 8
MAD_TO_DEVIATION = 1.4826
# A busy host delays most messages, but hardly the fastest.
FASTEST = 0.01
# How far up its run's distribution a percentile may stand in the next run.
REACH = {"p50": 0.9, "p99": 0.999}


def students_t(degrees: float, risk: float) -> float:
    """The value that Student's t exceeds with that chance."""
    # With t = sqrt(degrees) / tan(angle), the angle's density is sin(angle) ** (degrees - 1).
    degrees = min(degrees, 200)
    angles = np.geomspace(1e-9, math.pi / 2, 20_000)
    density = np.sin(angles) ** (degrees - 1)
    areas = np.cumsum((density[1:] + density[:-1]) * np.diff(angles))
    return math.sqrt(degrees) / math.tan(np.interp(2 * risk * areas[-1], areas, angles[1:]))


def welch(errors: Sequence[tuple[float, float]], risk: float) -> float:
    """The margin of a difference, from each side's squared error and degrees of freedom."""
    if (total := sum(error for error, _ in errors)) == 0:
        return 0
    degrees = total**2 / sum(error**2 / its for error, its in errors)
    return students_t(degrees, risk) * math.sqrt(total)


def margin(old: Sequence[float], new: Sequence[float], ratio: float, risk: float) -> float | None:
    """Returns the margin of a total, from its repeats or stretches.

    `ratio` is the new figure over the old; the values give only each run's relative scatter, since
    clusters may differ in size. A run with fewer than two is taken to scatter as the other does.
    None if neither has two.
    """
    # A scatter that grew with the figure would excuse a rise of any size.
    known = [
        (float(np.var(values, ddof=1) * (scale / np.mean(values)) ** 2), len(values))
        for values, scale in ((old, 1), (new, min(ratio, 1)))
        if len(values) > 1 and np.mean(values) > 0
    ]
    if not known:
        return None
    errors = [(variance / count, count - 1) for variance, count in known]
    if len(known) == 1:
        ((variance, count),) = known
        errors = [(variance * (1 + 1 / count), count - 1)]
    return min(welch(errors, risk), WIDEST_MARGIN)


@dataclass(frozen=True)
class Pieces:
    """A workload's rates in each of its repeats, or else in each stretch of its windows."""

    totals: list[float]
    # A row for each endpoint that has a time series, and a column for each piece.
    endpoints: Array

    @property
    def endpoint_error(self) -> tuple[float, float] | None:
        """The squared relative error of a typical NIC's rate, and its degrees of freedom."""
        rates = self.endpoints[np.nansum(self.endpoints, axis=1) > 0]
        rates = rates[~np.isnan(rates).any(axis=1)]
        if len(rates) == 0 or (count := rates.shape[1]) < 2:
            return None
        # The median keeps a faulty NIC from excusing itself. It is worth half as many NICs as the
        # mean, and lies below the variance by a factor that Wilson and Hilferty gave.
        variance = np.median(rates.var(axis=1, ddof=1) / rates.mean(axis=1) ** 2)
        variance /= (1 - 2 / (9 * (count - 1))) ** 3
        # A NIC's share of a contended link can last through all pieces, so they average nothing.
        return float(variance), (count - 1) * (len(rates) + 1) / 2


def window_samples(workload: Workload, *columns: str) -> Iterator[pd.DataFrame]:
    """Yields the endpoints' samples that lie in the windows, in bounded pieces."""
    file, windows = workload.file, workload.case.window_numbers
    names = {"peer", "seconds", "phase", *columns}
    for block in file.blocks("samples", names, windows, workload.number):
        wanted = (block["peer"] < 0) & (block["seconds"] > 0)
        wanted &= block["phase"] == file.codes("samples", "phase")["window"]
        if wanted.any():
            yield pd.DataFrame({name: block[name][wanted] for name in columns})


def stretches_of(workload: Workload) -> pd.DataFrame:
    """Each stretch takes the same part of every window, so rounds that differ add no scatter."""
    parts = [it.drop_duplicates() for it in window_samples(workload, *INTERVAL)]
    if not parts:
        return pd.DataFrame()
    rows = pd.concat(parts, ignore_index=True).drop_duplicates()
    place = rows.groupby("window")["start_seconds"].rank(method="dense")
    intervals = place.groupby(rows["window"]).transform("max")
    return rows.assign(piece=(place - 1) * min(STRETCHES, intervals.min()) // intervals)


def pieces_of(workload: Workload) -> Pieces:
    repeat_gbps = workload.by_repeat("gbps")
    if are_repeats := len(repeat_gbps) >= LEAST_REPEATS:
        repeats = [(it["window"], it["repeat"]) for it in workload.case.windows]
        pieces = pd.DataFrame(repeats, columns=["window", "piece"])
    else:
        pieces = stretches_of(workload)
    parts = [
        rows.merge(pieces).groupby(["rank", "piece"])[["bytes", "seconds"]].sum()
        for rows in window_samples(workload, *INTERVAL, "rank", "bytes", "seconds")
    ]
    if not parts:
        return Pieces(repeat_gbps, np.zeros((0, 0)))
    sums = pd.concat(parts).groupby(level=[0, 1]).sum()
    rates = (sums["bytes"] / sums["seconds"]).unstack().to_numpy()
    totals = repeat_gbps if are_repeats else list(np.nansum(rates, axis=0))
    return Pieces(totals, rates)


def endpoint_margin(old: Pieces, new: Pieces, risk: float) -> float | None:
    """Returns one NIC's margin. A run without a time series is taken to scatter as the other."""
    errors = [error for error in (old.endpoint_error, new.endpoint_error) if error]
    return welch([errors[0], errors[-1]], risk) if errors else None


def scatter(changes: Array, risk: float) -> float:
    """How far one NIC may fall by chance, going by how all NICs changed.

    This sees what lasts as long as a connection, such as the routes that hashing gave it. Chance
    moves NICs both ways and a fault only down, so those that rose show the size of chance.
    """
    middle, normal = float(np.median(changes)), NormalDist()
    deviation = (np.quantile(changes, 0.9) - max(middle, 0)) / normal.inv_cdf(0.9)
    if len(changes) >= LEAST_NICS_FOR_MAD:
        deviation = max(deviation, np.median(np.abs(changes - middle)) * MAD_TO_DEVIATION)
    return max(float(deviation), 0) * normal.inv_cdf(1 - risk)


def factor_by_repeats(old: Sequence[float], new: Sequence[float], risk: float) -> float:
    """Returns the factor by which a latency may grow, from the scatter of its logarithms."""
    if min(len(old), len(new)) < LEAST_REPEATS:
        return math.inf
    errors = [(float(np.var(np.log(it), ddof=1)) / len(it), len(it) - 1) for it in (old, new)]
    return math.exp(min(welch(errors, risk), 100))
