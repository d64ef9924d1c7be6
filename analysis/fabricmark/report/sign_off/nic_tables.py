"""Each NIC's figures beside the limits or the reference that it was held to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, groupby
from typing import Any

import numpy as np
import pandas as pd

from fabricmark.nic_figures import nic_figures
from fabricmark.report import text
from fabricmark.report.figures import traffic
from fabricmark.report.parts import Figure, NicRow, NicTable, Section, Table
from fabricmark.report.sign_off.runs import limits_table
from fabricmark.signoff import Nic, SignOff

MOST_COLUMNS = 14
MOST_NICS = 16_384
# Up to here all NICs are listed at once. Of more, the first table has only the worst.
MOST_NICS_UNFOLDED = 64
WORST_NICS = 24
NO_LIMIT = "no limit"
DIRECTIONS = {"tx": "sent", "rx": "received"}
TEST = ["title", "traffic", "is_total"]
FIGURE = [*TEST, "quantity", "direction"]
HELD_TO = ["quantity", "unit", "reference", "limit", "ceiling", "usual"]


def figures_of(merged: SignOff) -> pd.DataFrame:
    """Joins the runs' figures, each with its run's number, its test and the NIC's merged name."""
    parts = []
    for number, (run, nics) in enumerate(zip(merged.runs, merged.nics_by_rank, strict=True), 1):
        if len(figures := nic_figures(run)):
            tests = pd.DataFrame(
                [
                    (i.case.number, i.number, i.case.name, i.title, traffic(i))
                    for i in run.workloads
                ],
                columns=["case", "workload", "case_name", "title", "traffic"],
            )
            names = pd.DataFrame(
                [(rank, it.host, it.device) for rank, it in enumerate(nics) if it],
                columns=["rank", "host", "device"],
            )
            named = figures.drop(columns=["host", "device"]).merge(names, on="rank", how="left")
            parts.append(named.merge(tests, on=["case", "workload"], how="left").assign(run=number))
    if not parts:
        return pd.DataFrame(columns=["run", "host", "device", "figure"])
    table = pd.concat(parts, ignore_index=True)
    table["is_missed"] = ~table["met"].fillna(True).astype(bool)
    # Where its best flow met the limit, a NIC's miss was that of its worst.
    sign = np.where(table["quantity"] == "rate", 1, -1)
    best, worst, limit = (table[it] * sign for it in ("figure", "worst", "limit"))
    is_worst = table["is_missed"] & (worst < limit) & (limit <= best)
    table["figure"] = table["figure"].mask(is_worst, table["worst"])
    table["is_met"] = table["met"].fillna(False).astype(bool)
    return table


def keys_of(figures: pd.DataFrame) -> Iterator[tuple[str, str]]:
    return zip(figures["host"], figures["device"], strict=True)


def measure_of(row: Any) -> str:
    return DIRECTIONS.get(row.direction, str(row.quantity).replace("p999", "p99.9"))


def held_to(row: Any, factor: float | None = None) -> str:
    """With a factor, the figure is in a column's unit and is written without it."""

    def words(value: float) -> str:
        return text.number(value * factor) if factor else text.number(value, row.unit)

    if not np.isnan(row.limit):
        return f"{'≥' if row.quantity == 'rate' else '≤'} {words(row.limit)}"
    if row.reference == "ceiling":
        return f"ceiling {words(row.ceiling)}"
    return f"others {words(row.usual)}" if row.reference == "peers" else NO_LIMIT


def summary_table(latest: pd.DataFrame) -> Table:
    rows = []
    for _, its in latest.groupby("column"):
        first: Any = next(its.itertuples())
        is_rate, figures = first.quantity == "rate", its["figure"]
        # The NICs that missed a reference have no record of it, so the others speak for them.
        held = its[its["reference"] != "none"].drop_duplicates(["reference", "limit", "usual"])
        references = dict.fromkeys(held_to(it) for it in held.itertuples())
        worst, best = (figures.min(), figures.max())[:: 1 if is_rate else -1]
        counts = (its["is_met"].sum(), its["is_missed"].sum(), its["met"].isna().sum())
        rows.append(
            [
                *(first.title, first.traffic, measure_of(first)),
                text.some(references, 1 if len(references) > 2 else 2) or NO_LIMIT,
                *(f"{count:,}" for count in counts),
                *(text.number(float(it), first.unit) for it in (worst, figures.median(), best)),
            ]
        )
    headings = (
        *("Test", "Traffic", "Figure", "Held to", ">NICs that met it", ">Missed"),
        *(">Not judged", ">Worst", ">Median", ">Best"),
    )
    return Table("All NICs, by test", headings, rows)


def shown_columns(latest: pd.DataFrame) -> list[pd.DataFrame]:
    """Keeps the tests' order. If there are too many, the last that judged most NICs stay."""
    columns = [its for _, its in latest.groupby("column")]

    def interest(its: pd.DataFrame) -> tuple[bool, int]:
        return not its["is_missed"].any(), -int(its["is_met"].sum())

    return sorted(
        sorted(columns[::-1], key=interest)[:MOST_COLUMNS], key=lambda it: it["column"].iloc[0]
    )


def worst_first(nics: Sequence[Nic], columns: list[pd.DataFrame]) -> list[Nic]:
    missed: set[tuple[str, str]] = set()
    # This is each NIC's worst figure over the usual one. The least is the worst.
    shares: dict[tuple[str, str], float] = {}
    for its in columns:
        missed.update(keys_of(its[its["is_missed"]]))
        rates = its[(its["quantity"] == "rate") & (its["usual"] > 0)]
        own = np.nan_to_num(rates["figure"] / rates["usual"]).tolist()
        for key, share in zip(keys_of(rates), own, strict=True):
            shares[key] = min(shares.get(key, np.inf), share)

    def badness(nic: Nic) -> tuple[object, ...]:
        order = text.STATES_WORST_FIRST.index(text.STATES[nic.standing])
        key = (nic.host, nic.device)
        return order, key not in missed, not nic.repaired, shares.get(key, np.inf)

    return sorted(nics, key=badness)


def nic_tables(latest: pd.DataFrame, nics: Sequence[Nic], has_runs: bool) -> list[NicTable]:
    columns, tests, headings = shown_columns(latest), [], []
    worst = worst_first(nics, columns)[:MOST_NICS]
    last_runs = latest.groupby(["host", "device"])["run"].max().to_dict()
    rows = {
        (it.host, it.device): NicRow(
            f"{it.host}:{it.device}",
            text.STATES[it.standing],
            last_runs.get((it.host, it.device)),
            [Figure()] * len(columns),
        )
        for it in worst
    }
    for place, its in enumerate(columns):
        first: Any = next(its.itertuples())
        is_rate = first.quantity == "rate"
        unit, factor = text.rate_unit(its["figure"].max()) if is_rate else ("µs", 1.0)
        limits = [held_to(it, factor) for it in its[HELD_TO].itertuples()]
        [(commonest, _)] = Counter([it for it in limits if it != NO_LIMIT] or limits).most_common(1)
        tests.append(tuple(getattr(first, name) for name in TEST))
        headings.append((measure_of(first), unit, commonest))
        is_listed = [it in rows for it in keys_of(its)]
        cells: list[Any] = list(its[is_listed].itertuples())
        for it, limit in zip(cells, compress(limits, is_listed), strict=True):
            row = rows[it.host, it.device]
            row.figures[place] = Figure(
                "failed" if np.isnan(it.figure) else text.number(it.figure * factor),
                "" if limit in (commonest, NO_LIMIT) else limit,
                "missed" if it.is_missed else "" if it.is_met else "unjudged",
                None if it.run == row.run else it.run,
            )
    spans = [(test[0], len(list(its))) for test, its in groupby(tests)]

    def table(title: str, listed: Sequence[Nic], note: str, folded: bool) -> NicTable:
        chosen = [rows[it.host, it.device] for it in listed]
        return NicTable(title, spans, headings, chosen, has_runs, note, folded)

    def by_name(nic: Nic) -> tuple[object, ...]:
        return text.natural(nic.host), text.natural(nic.device)

    note = (
        "A cross marks a miss or a fault in that test, and brackets a figure that was not judged. "
        "A blank is a test that the NIC had no part in."
    )
    if has_runs:
        note += " Each figure is the latest. A raised number is its run, if not the row's."
    if left := latest["column"].nunique() - len(columns):
        note += f" For lack of room, {text.counted(left, 'figure')} of each NIC are left out."
    if len(nics) <= MOST_NICS_UNFOLDED:
        return [table("Each NIC", sorted(nics, key=by_name), note, False)]
    which = "All" if len(worst) == len(nics) else "The worst"
    first = f"The {WORST_NICS} NICs to look at first: faulty, not cleared, repaired, then slowest"
    return [
        table(first, worst[:WORST_NICS], note, False),
        table(f"{which} {len(worst):,} NICs", sorted(worst, key=by_name), note, True),
    ]


def section(merged: SignOff, figures: pd.DataFrame) -> Section:
    has_runs, limits = len(merged.runs) > 1, limits_table(merged.runs)
    if figures.empty:
        return Section("nics", "Figures and limits", [limits])
    # A test's columns stay together, even if only a later run has some of them.
    tests = figures.assign(test=figures.groupby(TEST, sort=False).ngroup())
    tests = tests.sort_values("test", kind="stable")
    tests["column"] = tests.groupby(FIGURE, sort=False).ngroup()
    # Where ranks share a NIC, a miss by any of them shows.
    tests = tests.sort_values(["run", "is_missed"], kind="stable")
    latest = tests.drop_duplicates(["column", "host", "device"], keep="last")
    return Section(
        "nics",
        "Figures and limits",
        [limits, summary_table(latest), *nic_tables(latest, merged.nics, has_runs)],
        "A NIC's figure is its best flow, which a bad partner cannot spoil, unless another flow's "
        "miss counts against it. Where it had several flows at once, the figure is their total. "
        "≥ and ≤ mark a limit, and “others” the median of similar NICs.",
    )
