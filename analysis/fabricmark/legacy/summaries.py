"""Makes the summary of a case that has none: one of formats 1 to 3, or one that was cut short.

It has those figures of a stored summary that this package reads, and must gain no others.
"""

import numpy as np
import pandas as pd

from fabricmark.file import ResultFile, Row, native
from fabricmark.flows import statuses_of
from fabricmark.latency import BUCKET_COLUMNS, PERCENTILES, TIMES, Latency, rows_of
from fabricmark.legacy.flow_sums import FlowSums
from fabricmark.summary import Summary

MOMENTS = ("count", "unfinished", "min_us", "mean_us", "max_us")
STREAM_KEY = ["from_rank", "to_rank", "rank"]
STREAM_COLUMNS = (
    *(*STREAM_KEY, "window", "group", "receives", "status", "cause", "seconds"),
    *("algorithm_gbps", "bus_gbps", "gbps"),
)


def add_latency(
    summary: Summary, file: ResultFile, windows: list[int], workload: int, timed: str
) -> None:
    moments = [*map(pd.DataFrame, rows_of(file, "latencies", MOMENTS, windows, workload, timed))]
    if not moments:
        return
    rows, name = pd.concat(moments), TIMES[timed]
    summary.figures |= {
        f"{name}_count": rows["count"].sum(),
        f"{name}_unfinished": rows["unfinished"].sum(),
        f"{name}_min": rows["min_us"].min(),
        f"{name}_mean": np.average(rows["mean_us"], weights=rows["count"]),
        f"{name}_max": rows["max_us"].max(),
    }
    buckets = pd.DataFrame(columns=[*BUCKET_COLUMNS], dtype=np.int64)
    for block in rows_of(file, "histograms", BUCKET_COLUMNS, windows, workload, timed):
        more = pd.concat([buckets, pd.DataFrame(block)[[*BUCKET_COLUMNS]]])
        buckets = more.groupby(["from_ns", "below_ns"], as_index=False).sum()
    latency = Latency(summary.figures, name, buckets)
    summary.figures |= {f"{name}_{it}": latency.percentile(PERCENTILES[it]) for it in PERCENTILES}
    earlier = summary.lists.get("histograms")
    summary.lists["histograms"] = pd.concat([earlier, buckets.assign(timed=timed)])


def add_streams(summary: Summary, file: ResultFile, rows: pd.DataFrame) -> "pd.Series[float]":
    """Adds up the rows of collectives or copies, and returns the total rate of each window."""
    are_copies = "gbps" in rows
    if are_copies:
        rows = rows.assign(algorithm_gbps=rows["gbps"], bus_gbps=rows["gbps"], receives=1)
    else:
        rows = rows.assign(from_rank=-1, to_rank=-1)
    names, places = statuses_of(file)
    rows = rows.assign(status=places[rows["status"]])
    worst = rows.loc[rows.groupby(STREAM_KEY)["status"].idxmax()].reset_index(drop=True)

    def mean_rates(column: str) -> "pd.Series[float]":
        amounts = {"gigabits": rows[column] * rows["seconds"], "gaps": rows[column].isna()}
        sums = rows.assign(**amounts).groupby(STREAM_KEY)[["seconds", *amounts]].sum()
        return (sums["gigabits"] / sums["seconds"]).mask(sums["gaps"] > 0).reset_index(drop=True)

    own, bus, slowest = mean_rates("algorithm_gbps"), mean_rates("bus_gbps"), None
    if are_copies and own.notna().any():
        slowest = own.idxmin()
    elif (own > 0).all():
        # In a pattern the factor is that of the member with the most flows.
        groups = own.groupby(worst["group"]).min() * (bus / own).groupby(worst["group"]).max()
        slowest = own[worst["group"] == groups.idxmin()].idxmin()
        summary.figures |= {
            "algorithm_gbps": own[worst.index == slowest].min(),
            "bus_gbps": groups.min(),
        }
    summary.lists["streams"] = worst[STREAM_KEY].assign(
        cause=worst["cause"].mask(worst["cause"] == ""),
        **{end: worst[end].astype("Int32").mask(worst[end] < 0) for end in STREAM_KEY[:2]},
        status=[names[place] for place in worst["status"]],
        gbps=bus,
        slowest=worst.index == slowest,
    )
    if (rows["receives"] < 0).all():
        summary.figures["gbps"] = summary.figures.get("bus_gbps")
        return rows.groupby("window")["bus_gbps"].agg(lambda rates: rates.min(skipna=False))
    rows = rows.assign(gigabits=rows["algorithm_gbps"] * rows["receives"] * rows["seconds"])
    windows = rows.dropna(subset="gigabits").groupby("window")
    at_once = windows["gigabits"].sum() / windows["seconds"].max()
    summary.figures["gbps"] = at_once.mean()
    return at_once


def mean_over_time(rates: "pd.Series[float]", windows: list[Row]) -> float:
    known = {it["window"]: it["seconds"] for it in windows if it["window"] in rates}
    return float(np.average(rates.loc[[*known]], weights=[*known.values()])) if known else np.nan


def summarise(file: ResultFile, workload: Row, repeats: list[list[Row]]) -> Summary:
    """`repeats` holds the rows of `windows` of each repeat."""
    number, numbers = workload["workload"], [[it["window"] for it in its] for its in repeats]
    windows = [window for its in numbers for window in its]
    sums = FlowSums(file, workload, repeats)
    summary = Summary(sums.figures(), {"endpoints": sums.endpoints()})
    figures, rates = summary.figures, list(sums.repeats.gbps)
    for table in ("collectives", "gpu_copies"):
        if parts := [*map(pd.DataFrame, file.blocks(table, STREAM_COLUMNS, windows, number))]:
            by_window = add_streams(summary, file, pd.concat(parts, ignore_index=True))
            rates = [mean_over_time(by_window.dropna(), its) for its in repeats]

    for side, gbps in (("tx", sums.tx.gbps), ("rx", sums.rx.gbps)):
        figures[f"endpoint_{side}_gbps_median"] = pd.Series(gbps).dropna().median()
    for column in ("negotiated_gbps", "expected_gbps"):
        blocks = file.blocks("ceilings", ("rank", column), windows, number)
        totals = [total for block in blocks for total in block[column][block["rank"] < 0]]
        figures[column] = np.mean(totals) if len(totals) == len(windows) else None
    if figures.get("gbps") is not None and figures["expected_gbps"]:
        figures["share_of_expected"] = figures["gbps"] / figures["expected_gbps"]

    for timed in TIMES:
        add_latency(summary, file, windows, number, timed)
    each = [Summary() for _ in repeats]
    for repeat, its in zip(each, numbers, strict=True):
        add_latency(repeat, file, its, number, "due")
    times = {f"{p}_us": [it.figures.get(f"latency_us_{p}") for it in each] for p in ("p50", "p99")}
    summary.lists["repeats"] = pd.DataFrame({"gbps": rates, **times}, dtype=float)
    summary.figures = {name: native(value) for name, value in figures.items()}
    return summary
