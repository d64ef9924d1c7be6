"""Each NIC's figure in each case and direction, beside what it was held to."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from fabricmark.file import Array, Row
from fabricmark.flows import Flows, keys_of
from fabricmark.latency import percentiles_of_each_endpoint
from fabricmark.run import Run
from fabricmark.workload import Workload

COLUMNS = [
    *("case", "workload", "rank", "host", "device", "direction", "quantity", "unit"),
    *("figure", "worst", "is_total", "partners", "neighbours"),
    *("reference", "limit", "ceiling", "usual", "met"),
]
RATE_LIMITS = {
    side: ("min_gbps", "min_share", f"min_{side}_gbps", f"min_{side}_share", "default_fail_floor")
    for side in ("tx", "rx")
}
LATENCY_LIMITS = {
    **{"p50": "max_p50_us", "mean": "max_mean_us", "p99": "max_p99_us"},
    **{"p999": "max_p999_us", "max": "max_latency_us"},
}


def nic_figures(run: Run) -> pd.DataFrame:
    """Gives a row for each NIC, workload and direction that had flows. Probes and jobs have none.

    quantity       `rate` in Gb/s, for the direction `tx` or `rx`; or a latency in us of the flows
                   that the NIC initiated, for `both`: `p50`, and `mean`, `p99`, `p999` or `max`
                   where that has a limit
    figure         its best flow, retests of rates included, which no bad partner or collision
                   spoils; its total if `is_total`; NaN if none of its flows worked
    worst          its worst flow that worked, without retests
    is_total       NICs had several flows at once
    partners       how many NICs it had a working flow with
    neighbours     those of them on its own switch; NaN if its switch is unknown
    reference      what it was held to: `limit`, `ceiling`, `earlier`, `peers` or `none`
    limit          the stated limit, the default floor or a retest's floor, in `unit`, or NaN
    ceiling        its expected ceiling, or NaN
    usual          the median figure of the NICs with the same link rate
    met            True if it met the reference, False if it missed it or the case found it faulty,
                   and null if neither was shown
    """
    reader = NicFigures(run)
    parts = [part for workload in run.workloads for part in reader.of(workload)]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=COLUMNS)


def extremes(count: int, ranks: Array, figures: Array) -> tuple[Array, Array]:
    """The lowest and the highest figure of each rank."""
    grouped = pd.Series(figures, dtype=float).groupby(ranks)
    lowest, highest = (it.reindex(range(count)) for it in (grouped.min(), grouped.max()))
    return lowest.to_numpy(), highest.to_numpy()


class NicFigures:
    """Reads the figures of one workload at a time."""

    def __init__(self, run: Run) -> None:
        self.run, self.file, self.endpoints = run, run.file, run.endpoints
        self.count = len(self.endpoints)
        self.criteria: dict[tuple[int, int], list[Row]] = defaultdict(list)
        for row in self.file.rows("verdicts/criteria"):
            self.criteria[row["case"], row["workload"]].append(row)
        self.clearances = [
            it for it in self.file.rows("verdicts/clearances") if it["reference"] != "none"
        ]
        self.retests = self.file.frame("verdicts/retests")
        self.switches = pd.factorize(self.column("switch"))[0]

    def column(self, name: str) -> "pd.Series[float]":
        """A column of `endpoints`, which an old format may lack."""
        return self.endpoints.get(name, pd.Series(np.nan, self.endpoints.index))

    def of(self, workload: Workload) -> list[pd.DataFrame]:
        if workload.is_probe or workload.is_job or not workload.flow_count:
            return []
        flows = workload.flows()
        if workload.measures_bandwidth:
            is_total = self.shares_nics(workload)
            return [self.rates(workload, flows, side, is_total) for side in ("tx", "rx")]
        limits = {it["name"] for it in self.criteria_of(workload)}
        wanted = [it for it, name in LATENCY_LIMITS.items() if it == "p50" or name in limits]
        return [self.latencies(workload, flows, quantity) for quantity in wanted]

    def criteria_of(self, workload: Workload) -> list[Row]:
        return self.criteria[workload.case.number, workload.number]

    def marks(self, ranges: str | None) -> Array:
        """Takes ranks as in 0-3,7."""
        marked = np.zeros(self.count, bool)
        for span in ranges.split(",") if ranges else ():
            first, _, last = span.partition("-")
            marked[int(first) : int(last or first) + 1] = True
        return marked

    def shares_nics(self, workload: Workload) -> bool:
        windows = [it["window"] for it in workload.case.repeats[0]]
        for block in self.file.blocks("flows", ("window", "src", "dst"), windows, workload.number):
            for ranks in (block["src"], block["dst"]):
                if pd.Index(block["window"].astype(np.int64) << 32 | ranks).has_duplicates:
                    return True
        return False

    def best_retests(self, workload: Workload, side: str) -> Array:
        rows = self.retests
        if rows.empty:
            return np.full(self.count, np.nan)
        rows = rows[(rows["case"] == workload.case.number) & (rows["probe"] == "same")]
        # A stream that recovers from loss delivers in bursts, which a short retest overrates.
        rows = rows[rows["symptom"].isin(["none", "slow"])]
        ranks = rows["transmitter" if side == "tx" else "receiver"].to_numpy()
        return extremes(self.count, ranks, rows["gbps"].to_numpy())[1]

    def earlier_floor(self, workload: Workload, ceiling: Array) -> Array:
        """A retest holds its flows to a share of the first run's healthy rate."""
        for it in self.file.rows("retest/earlier_rates"):
            if it["case"] == workload.case.number:
                healthy = min(it["in_case_gbps"] or np.inf, it["alone_gbps"] or np.inf)
                scale = np.nan_to_num(ceiling / (it["ceiling_gbps"] or np.nan), nan=1)
                return np.asarray(
                    scale * healthy * it["slow_below"] if healthy < np.inf else np.nan
                )
        return np.asarray(np.nan)

    def rates(self, workload: Workload, flows: Flows, side: str, is_total: bool) -> pd.DataFrame:
        senders, receivers = flows.data_ends()
        own, other = (senders, receivers) if side == "tx" else (receivers, senders)
        total, share = workload.by_endpoint(f"{side}_gbps"), np.full(self.count, np.nan)
        if workload.stored:
            share = workload.by_endpoint(f"{side}_share")
        ceiling = total / np.where(share > 0, share, np.nan)
        # Where flows share NICs, a limit on flows holds for the end that has more of them.
        limits_flows = np.ones(self.count, bool)
        if is_total:
            worst = figure = total
            own_flows, other_flows = (np.bincount(it)[it] for it in (own, other))
            limits_flows = np.bincount(own[own_flows >= other_flows], minlength=self.count) > 0
        else:
            worst, figure = extremes(self.count, own, flows.gbps)
            figure = np.fmax(figure, self.best_retests(workload, side))
        limit, doubted = np.full(self.count, np.nan), np.zeros(self.count, bool)
        for rule in self.criteria_of(workload):
            if rule["name"] in RATE_LIMITS[side] and rule["limit"] is not None:
                floor = rule["limit"] * (ceiling / 100 if rule["unit"] == "%" else 1)
                limit = np.fmax(
                    limit, np.where(limits_flows | (side in rule["name"]), floor, np.nan)
                )
                doubted |= self.marks(rule["ranks"])
        stated = any(it["name"] in RATE_LIMITS[side][:-1] for it in self.criteria_of(workload))
        reference = np.where(np.isnan(limit), "none", "limit" if stated else "ceiling").astype(
            object
        )
        # Before format 4, no table says which NICs were cleared.
        met = (worst >= limit) & (not self.file.has("verdicts/clearances", "ranks"))
        for row in self.clearances:
            if (row["case"], row["direction"]) == (workload.case.number, side):
                cleared = self.marks(row["ranks"]) & (workload.is_alone | ~np.isnan(limit))
                reference[cleared], met[cleared] = row["reference"], True
        missed = (figure < limit) | (doubted & (worst < limit))
        limit = np.where(np.isnan(limit), self.earlier_floor(workload, ceiling), limit)
        return self.table(
            workload,
            (own, other, flows.status == 0),
            (met, missed),
            **{"direction": side, "quantity": "rate", "unit": "Gb/s", "is_total": is_total},
            **{"figure": figure, "worst": worst, "ceiling": ceiling},
            **{"reference": reference, "limit": limit},
        )

    def latencies(self, workload: Workload, flows: Flows, quantity: str) -> pd.DataFrame:
        windows, column = workload.case.window_numbers, f"latency_us_{quantity}"
        figure = worst = np.full(self.count, np.nan)
        names = ("src", "dst", column)
        for block in self.file.blocks("summaries/flows", names, windows[-1:], workload.number):
            keys_of(self.file, block["src"], block["dst"])
            lowest, highest = extremes(self.count, block["src"], block[column])
            figure, worst = np.fmin(figure, lowest), np.fmax(worst, highest)
        rules = (it for it in self.criteria_of(workload) if it["name"] == LATENCY_LIMITS[quantity])
        rule: Row = next(rules, {"limit": np.nan, "ranks": None})
        limit = np.nan if workload.settings.get("lockstep") else rule["limit"]
        if np.isnan(figure).all() and quantity == "p50":
            # The flows have no histograms of their own, so no limit was held to a single NIC.
            figure = worst = percentiles_of_each_endpoint(
                self.file, windows, workload.number, [0.5]
            )[0]
            limit = np.nan
        missed = (figure > limit) | (self.marks(rule["ranks"]) & (worst > limit))
        return self.table(
            workload,
            (flows.src, flows.dst, flows.status == 0),
            (figure <= limit, missed),
            **{"direction": "both", "quantity": quantity, "unit": "us", "is_total": False},
            **{"figure": figure, "worst": worst, "ceiling": np.nan},
            **{"reference": "none" if np.isnan(limit) else "limit", "limit": limit},
        )

    def accused(self, workload: Workload, direction: str) -> Array:
        rows = self.run.findings
        if "severity" not in rows:
            return np.zeros(self.count, bool)
        rows = rows[(rows["case"] == workload.case.number) & (rows["severity"] == "fail")]
        rows = rows[(rows["part"] == "nic") & rows["alternatives"].isna()]
        if direction != "both":
            rows = rows[rows["direction"].isin([direction, "both"])]
        nics = pd.MultiIndex.from_frame(self.endpoints[["host", "device"]])
        return np.asarray(nics.isin(list(zip(rows["host"], rows["device"], strict=True))))

    def table(
        self,
        workload: Workload,
        flows: tuple[Array, Array, Array],
        met_and_missed: tuple[Array, Array],
        **columns: Any,
    ) -> pd.DataFrame:
        """Takes each flow's own end, its other end and whether it worked."""
        (own, other, worked), (met, missed) = flows, met_and_missed
        missed = missed | self.accused(workload, columns["direction"])
        is_local = self.switches[own] == self.switches[other]
        neighbours = np.bincount(own[worked & is_local], minlength=self.count)
        table = self.endpoints[["rank", "host", "device"]].assign(
            case=workload.case.number,
            workload=workload.number,
            partners=np.bincount(own[worked], minlength=self.count),
            neighbours=np.where(self.switches >= 0, neighbours, np.nan),
            met=pd.arrays.BooleanArray(met & ~missed, ~(met | missed)),
            **columns,
        )
        like = self.column("expected_gbps").fillna(0)
        table["usual"] = table["figure"].groupby(like).transform("median")
        return table.loc[np.bincount(own, minlength=self.count) > 0, COLUMNS]
