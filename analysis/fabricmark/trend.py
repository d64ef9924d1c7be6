"""The NICs and links that drift over many runs. This is advice, and changes no verdict."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from fabricmark import drift
from fabricmark.file import Array, ResultError, one_line
from fabricmark.legacy.crash_guard import damage
from fabricmark.readings import Measure, Readings, identify, read

# Noise alone names a part on about this share of all pages, however large the cluster.
RISK = 0.02
# The latest runs are read until one of these is reached. A figure takes 8 bytes.
MOST_RUNS, MOST_FIGURES = 1000, 50_000_000
# A series that ended this long before the latest run says nothing of today.
CURRENT = pd.Timedelta(days=30)
LONGEST_CAUSE = 200

Result = TypeVar("Result")


@dataclass(frozen=True)
class Scale:
    """Turns figures into values on which a change adds, and higher is worse."""

    # A smaller change of the value is no drift.
    least: float
    sign: int = 1
    # The value is the logarithm of the figure plus this, or the figure itself for None.
    offset: float | None = 0

    def values(self, figures: Array) -> Array:
        if self.offset is None:
            return self.sign * figures
        return np.asarray(self.sign * np.log(np.maximum(figures + self.offset, 1e-30)))

    def figures(self, values: Array) -> Array:
        if self.offset is None:
            # The addition turns a negative zero into zero.
            return np.asarray(self.sign * values + 0.0)
        figures = np.exp(self.sign * values) - self.offset
        return np.where(figures <= self.offset * 1e-3, 0, figures)


SCALES = {
    "rate": Scale(-math.log(0.98), sign=-1),
    "p50": Scale(math.log(1.1)),
    "errors": Scale(math.log(2), offset=1),
    "corrected_bits": Scale(math.log(5), offset=1e-11),
    "corrected_blocks": Scale(math.log(5), offset=1),
    "light": Scale(1, sign=-1, offset=None),
}


@dataclass(frozen=True)
class RunSummary:
    path: Path
    started: pd.Timestamp
    verdict: str
    hosts: int


@dataclass
class History:
    """Takes the runs from the latest back."""

    runs: list[RunSummary] = field(default_factory=list)
    part_numbers: dict[str, int] = field(default_factory=dict)
    # Each measure has, for each run that had it, its start, its parts' numbers and their figures.
    columns: dict[Measure, list[tuple[pd.Timestamp, Array, Array]]] = field(default_factory=dict)
    figure_count: int = 0
    # These are the states from each part's latest run.
    states: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    # Each of these is one line that begins with a path.
    unread: list[str] = field(default_factory=list)
    copies: list[Path] = field(default_factory=list)
    too_old: int = 0

    @property
    def is_full(self) -> bool:
        return len(self.runs) >= MOST_RUNS or self.figure_count >= MOST_FIGURES

    def is_current(self, started: pd.Timestamp) -> bool:
        return bool(self.runs[0].started - started <= CURRENT)

    def add(self, path: Path, started: pd.Timestamp, readings: Readings) -> None:
        self.runs.append(RunSummary(path, started, readings.verdict, readings.hosts))
        if self.is_current(started):
            self.states = readings.states | self.states
            self.left_out = readings.left_out | self.left_out
        known = self.part_numbers
        for measure, (names, figures) in readings.figures.items():
            if measure in self.columns or self.is_current(started):
                parts = np.array([known.setdefault(it, len(known)) for it in names], np.int32)
                self.columns.setdefault(measure, []).append((started, parts, figures))
                self.figure_count += len(parts)


class Reader:
    """Reads in another process, so that a file which crashes HDF5 costs only itself."""

    def __init__(self, unread: list[str]) -> None:
        self.unread, self.worker = unread, ProcessPoolExecutor(1)

    def close(self) -> None:
        self.worker.shutdown()

    def call(self, function: Callable[[Path], Result], path: Path) -> Result | None:
        try:
            return self.worker.submit(function, path).result()
        except ResultError as error:
            self.unread.append(str(error))
        except BrokenProcessPool:
            self.unread.append(str(damage([path], "reading it crashed")))
            self.close()
            self.worker = ProcessPoolExecutor(1)
        except Exception as error:
            cause = f"{type(error).__name__}: {one_line(error)[:LONGEST_CAUSE]}"
            self.unread.append(str(damage([path], cause)))
        return None


def read_history(paths: Sequence[Path]) -> History:
    history = History()
    runs: dict[tuple[pd.Timestamp, str], Path] = {}
    with closing(Reader(history.unread)) as reader:
        for path in dict.fromkeys(paths):
            if (key := reader.call(identify, path)) and runs.setdefault(key, path) != path:
                history.copies.append(path)
        for (started, _), path in sorted(runs.items(), reverse=True):
            if history.is_full:
                history.too_old += 1
            elif readings := reader.call(read, path):
                history.add(path, started, readings)
    return history


@dataclass(frozen=True)
class Series:
    """What is known of one measure. The arrays have a cell for each of its runs, oldest first."""

    measure: Measure
    times: list[pd.Timestamp]
    # This is the figure of the usual part, whichever parts a run had.
    usual: Array
    # So many current parts have it, and so many of those have enough results to be judged.
    parts: int
    judged: int
    # The whole cluster's figure went from the first of these to the second.
    shared_change: tuple[float, float] | None


@dataclass(frozen=True)
class DriftingPart:
    name: str
    series: Series
    figures: Array
    before: float
    latest: float
    # This is its change, less the cluster's, in multiples of the least that counts.
    size: float


@dataclass
class Trend:
    history: History
    series: list[Series] = field(default_factory=list)
    # The largest drift is first.
    drifting: list[DriftingPart] = field(default_factory=list)


def matrix_of(columns: list[tuple[pd.Timestamp, Array, Array]]) -> tuple[Array, Array]:
    """Returns the numbers of the parts, and their figures by part and run."""
    parts = np.flatnonzero(np.bincount(np.concatenate([it[1] for it in columns])))
    figures = np.full((len(parts), len(columns)), np.nan, np.float32)
    for run, (_, its_parts, its_figures) in enumerate(columns):
        figures[np.searchsorted(parts, its_parts), run] = its_figures
    return parts, figures


def find_trend(history: History) -> Trend:
    trend, names = Trend(history), list(history.part_numbers)
    followed = sum(len(it) >= drift.LEAST_RESULTS for it in history.columns.values())
    for measure, latest_first in history.columns.items():
        columns, scale = latest_first[::-1], SCALES[measure.quantity]
        times, (parts, figures) = [it[0] for it in columns], matrix_of(columns)
        values = scale.values(figures)
        shared = drift.shared_changes(values)
        usual = shared + drift.median(drift.medians(values - shared))
        current = list(map(history.is_current, times))
        is_current = np.count_nonzero(~np.isnan(values[:, current]), axis=1) > 0
        results = np.count_nonzero(~np.isnan(values[is_current] - shared), axis=1)

        def ends(found: drift.Drift, scale: Scale = scale) -> tuple[float, float]:
            before, latest = scale.figures(np.array([found.before, found.latest])).tolist()
            return before, latest

        change = drift.find_shared_drift(usual, scale.least)
        counts = (len(results), int((results >= drift.LEAST_RESULTS).sum()))
        series = Series(
            measure, times, scale.figures(usual), *counts, ends(change) if change else None
        )
        trend.series.append(series)
        for found in drift.find_drifts(values, shared, scale.least, RISK / max(followed, 1)):
            if is_current[found.row]:
                part = (names[parts[found.row]], series, figures[found.row].copy())
                trend.drifting.append(DriftingPart(*part, *ends(found), found.change / scale.least))
    trend.drifting.sort(key=lambda it: -it.size)
    return trend
