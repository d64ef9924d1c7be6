#!/usr/bin/env python3
"""How often the trend names a healthy NIC, and how often it finds one that drifts.

    PYTHONPATH=analysis tests/bench/drifts.py NICS NIGHTS PAGES [SEED]

Each night has a random 70% of the NICs. Their figures scatter, some three times as much as others,
partly as on the night before, and on 2% of their nights far to the worse. The whole cluster
changes halfway. One NIC for each quantity gets worse in a straight line
over the last 40% of the nights, at most 30.
"""

import secrets
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fabricmark.file import Array
from fabricmark.readings import Measure, Readings
from fabricmark.trend import History, find_trend

PRESENT, BAD_NIGHTS, MEMORY = 0.7, 0.02, 0.3


@dataclass(frozen=True)
class Model:
    """All but `level` are factors, or dB for light, and point to the worse side."""

    level: float
    noise: float
    bad_night: float
    shared: float
    drift: float


MODELS = {
    "rate": Model(390, 0.997, 0.7, 0.93, 0.94),
    "p50": Model(2.5, 1.02, 1.6, 1.2, 1.4),
    "corrected_bits": Model(1e-9, 1.3, 30, 6, 100),
    "light": Model(0.5, -0.1, -1.5, -1.2, -3),
    # This is the mean of a count, which has its own noise.
    "errors": Model(0.025, 1.3, 40, 2, 4000),
}


def figures_of(quantity: str, shape: tuple[int, int], ramp: Array, seed: list[int]) -> Array:
    random, model = np.random.default_rng(seed), MODELS[quantity]
    noise = random.normal(size=shape)
    for night in range(1, shape[1]):
        noise[:, night] = MEMORY * noise[:, night - 1] + (1 - MEMORY**2) ** 0.5 * noise[:, night]
    noise *= np.where(random.random((shape[0], 1)) < 0.1, 3, 1)
    terms = (
        (model.noise, noise + 2 * random.normal(size=(shape[0], 1))),
        (model.bad_night, (random.random(shape) < BAD_NIGHTS) * random.random(shape)),
        (model.shared, np.arange(shape[1]) >= shape[1] // 2),
        (model.drift, ramp),
    )
    if quantity == "light":
        return np.asarray(model.level + sum(size * times for size, times in terms))
    figures = model.level * np.exp(sum(np.log(size) * times for size, times in terms))
    return np.asarray(random.poisson(figures) if quantity == "errors" else figures)


def made_up_history(nics: int, nights: int, seed: list[int], drifts: bool) -> History:
    """With `drifts`, the NIC named 0 drifts in the first quantity, 1 in the second, and so on."""
    present = np.random.default_rng(seed).random((nics, nights)) < PRESENT
    span, names = min(round(0.4 * nights), 30), np.arange(nics).astype(str).astype(object)
    figures = {}
    for index, quantity in enumerate(MODELS):
        ramp = np.zeros((nics, nights))
        ramp[index, -span:] = drifts * np.arange(1, span + 1) / span
        figures[quantity] = figures_of(quantity, (nics, nights), ramp, [*seed, index + 1])
    history = History()
    for night in reversed(range(nights)):
        readings, its = Readings("pass", nics), present[:, night]
        for quantity, matrix in figures.items():
            readings.add(Measure(quantity, "rx"), pd.Series(matrix[its, night], names[its]))
        history.add(Path(f"{night}.h5"), pd.Timestamp(night * 86400, unit="s"), readings)
    return history


def named(nics: int, nights: int, seed: list[int], drifts: bool) -> set[tuple[str, str]]:
    trend = find_trend(made_up_history(nics, nights, seed, drifts))
    return {(it.name, it.series.measure.quantity) for it in trend.drifting}


PLANTED = {(str(index), quantity) for index, quantity in enumerate(MODELS)}


def main(nics: int, nights: int, pages: int, seed: int) -> None:
    false, found = Counter[str](), Counter[str]()
    false_pages = 0
    for page in range(pages):
        names = named(nics, nights, [seed, page], drifts=True)
        false_pages += bool(names - PLANTED)
        false.update(quantity for _, quantity in names - PLANTED)
        found.update(quantity for _, quantity in names & PLANTED)
    print(f"{nics} NICs, {nights} nights, seed {seed}")
    print(f"  a healthy NIC is named on {false_pages} of {pages} pages: {dict(false)}")
    print("  found:", ", ".join(f"{it} {found[it] / pages:.0%}" for it in MODELS))


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    main(*[*map(int, sys.argv[1:]), secrets.randbelow(10**6)][:4])
