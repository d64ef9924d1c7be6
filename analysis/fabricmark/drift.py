"""Finds the series that have become worse than their past, beyond noise and their like.

A matrix has a row for each part and a column for each run, oldest first. Its values are on a scale
where a change adds, and higher is worse. NaN stands for a part that a run did not measure.
"""

import math
from dataclasses import dataclass

import numpy as np

from fabricmark.file import Array

# So many of a part's latest results are looked at, and so many of those must be worse.
WINDOWS = ((3, 3), (5, 4), (8, 6), (15, 11), (30, 20))
LATEST = WINDOWS[0][0]
LEAST_PAST = 5
LEAST_RESULTS = LEAST_PAST + LATEST
# Fewer parts cannot show what a run's parts have in common.
LEAST_PARTS = 3
DEVIATIONS = 3
DEVIATIONS_PER_MAD = 1.4826


def medians(matrix: Array) -> Array:
    """Of each row, without its NaNs. NumPy's own is slow for many short rows, and warns."""
    if matrix.shape[1] == 0:
        return np.full(len(matrix), np.nan)
    ordered, rows = np.sort(matrix, axis=1), np.arange(len(matrix))
    counts = np.count_nonzero(~np.isnan(matrix), axis=1)
    return np.asarray((ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2)


def median(values: Array) -> float:
    return float(medians(values.reshape(1, -1))[0])


def shared_changes(matrix: Array) -> Array:
    """What each run adds to all its parts, by Tukey's median polish. NaN if it has too few.

    The first estimate goes from run to run, so that parts which join after a change do not hide it.
    """
    shared, levels = np.full(matrix.shape[1], np.nan), np.full(len(matrix), np.nan)
    latest = 0.0
    for run, values in enumerate(matrix.T):
        if np.count_nonzero(~np.isnan(values)) < LEAST_PARTS:
            continue
        if np.count_nonzero(~np.isnan(values - levels)) >= LEAST_PARTS:
            latest = median(values - levels)
        shared[run] = latest
        levels = np.where(np.isnan(values), levels, values - latest)
    for _ in range(2):
        shared += medians((matrix - shared - medians(matrix - shared)[:, None]).T)
    return shared


def packed(matrix: Array) -> Array:
    """Moves each row's results to its end, so that the last column has every part's latest."""
    return np.take_along_axis(matrix, np.argsort(~np.isnan(matrix), axis=1, kind="stable"), axis=1)


def scatter(results: Array) -> Array:
    """Each row's standard deviation, from its steps, which neither a slope nor a jump inflates."""
    steps = np.diff(results, axis=1)
    return medians(np.abs(steps - medians(steps)[:, None])) * DEVIATIONS_PER_MAD / math.sqrt(2)


def latest_changes(results: Array, window: int = LATEST) -> Array:
    return medians(results[:, -LATEST:]) - medians(results[:, :-window])


@dataclass(frozen=True)
class Drift:
    row: int
    # Its latest results are this much worse than its past, less what the cluster shares.
    change: float
    # This is the median of that past.
    before: float
    latest: float


def chances(past: Array, rows: Array, reached: Array, window: int, needed: int) -> Array:
    """How likely noise is to put `needed` of a window's results as far out as each row `reached`.

    It is a rank test against the other parts' past, so rare bad nights count as often as they
    came. A part that has had such results itself is held to its own share of them.
    """
    pool = np.sort(past[~np.isnan(past)])
    own = np.count_nonzero(~np.isnan(past[rows]), axis=1)
    own_beyond = np.count_nonzero(past[rows] >= reached[:, None], axis=1)
    beyond = len(pool) - np.searchsorted(pool, reached) - own_beyond
    by_rank = np.prod([(beyond + it) / (len(pool) - own + it) for it in range(1, needed + 1)], 0)
    return np.asarray(math.comb(window, needed) * np.maximum(by_rank, (own_beyond / own) ** needed))


def find_drifts(matrix: Array, shared: Array, least: float, risk: float) -> list[Drift]:
    """A drift is at least `least`. Noise alone gives any with a chance of about `risk`."""
    raw, results = packed(matrix + 0 * shared), packed(matrix - shared)
    counts = np.count_nonzero(~np.isnan(results), axis=1)
    windows = [it for it in WINDOWS if counts.max(initial=0) >= it[0] + LEAST_PAST]
    own_scatter = scatter(results)
    found: dict[int, Drift] = {}
    for window, needed in windows:
        rows = np.flatnonzero(counts >= window + LEAST_PAST)
        offsets = results[rows] - medians(results[rows, :-window])[:, None]
        usual = median(np.abs(offsets[:, :-window])) * DEVIATIONS_PER_MAD
        noise = np.maximum(own_scatter[rows], max(usual, least / DEVIATIONS))
        scores = offsets / noise[:, None]
        reached = np.sort(scores[:, -window:], axis=1)[:, -needed]
        change = medians(offsets[:, -LATEST:])
        # A part that only missed the cluster's improvement has not become worse.
        is_worse = (change >= least) & (latest_changes(raw[rows], window) >= least / 2)
        places = np.flatnonzero(is_worse & (reached >= DEVIATIONS))
        if len(places) == 0:
            continue
        chance = chances(scores[:, :-window], places, reached[places], window, needed)
        for at in places[chance <= risk / (len(rows) * len(windows))]:
            its = raw[rows[at]]
            drift = Drift(int(rows[at]), change[at], median(its[:-window]), median(its[-LATEST:]))
            found[drift.row] = drift
    return list(found.values())


def find_shared_drift(levels: Array, least: float) -> Drift | None:
    """Takes the usual part's value in each run. A change for the better counts too."""
    results = levels[~np.isnan(levels)]
    if len(results) < LEAST_RESULTS:
        return None
    before = median(results[:-LATEST])
    offsets = results[-LATEST:] - before
    line = max(least, DEVIATIONS * float(scatter(results[None])[0]))
    if offsets.min() < line and offsets.max() > -line:
        return None
    return Drift(0, median(offsets), before, median(results[-LATEST:]))
