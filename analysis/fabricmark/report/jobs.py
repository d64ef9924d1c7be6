"""A job's times, its slowdown by size, its transfers over time, and the trunks' loads."""

from collections import defaultdict

import numpy as np

from fabricmark.file import Array, Row
from fabricmark.report import charts, text
from fabricmark.report.parts import Chart, Charts, Section, Table, case_title, left_out
from fabricmark.run import Run
from fabricmark.workload import Workload

MOST_JOBS = 24
MOST_BARS = 400
POINTS_OVER_TIME = 300
COLUMNS = ("transfer", "src", "dst", "bytes", "status", "due_seconds", "completion_us")


def marked(workload: Workload, figure: float | None, unit: str = "") -> str:
    is_lower_bound = figure is not None and workload.job_figure("completion_is_lower_bound")
    return ("≥ " if is_lower_bound else "") + text.number(figure, unit)


def in_ms(seconds: float | None) -> float | None:
    return None if seconds is None else 1e3 * seconds


def completion(workload: Workload) -> str:
    return marked(workload, in_ms(workload.job_figure("completion_seconds")), "ms")


def figures_table(jobs: list[Workload]) -> Table:
    rows = [
        [
            *(case_title(it.case, it.title), completion(it)),
            text.number(in_ms(it.job_figure("ideal_seconds")), "ms"),
            *(marked(it, it.job_figure(n)) for n in ("completion_ratio", "transfer_us_p99")),
            marked(it, it.job_figure("slowdown_p99")),
            *(text.number(it.job_figure(n)) for n in ("transfers", "finished_transfers")),
        ]
        for it in jobs
    ]
    headings = (
        *("Case", ">Completion", ">Ideal", ">Ratio", ">Transfer p99, µs", ">Slowdown p99"),
        *(">Transfers", ">Finished"),
    )
    return Table("Times", headings, rows, "≥ marks a job in which some transfers never finished.")


def size_chart(workload: Workload, classes: list[Row]) -> Chart:
    has_slowdowns = all(it["slowdown_p50"] is not None for it in classes)
    kind, title = ("slowdown", "slowdown") if has_slowdowns else ("transfer_us", "time, µs")
    labels = [f"≤ {text.amount(it['max_bytes'])}" for it in classes]
    traces = []
    for index, percentile in enumerate(("p50", "p99")):
        values = [it[f"{kind}_{percentile}"] for it in classes]
        words = [
            f"{percentile} {text.number(value)} of {text.counted(it[f'{kind}_count'], 'transfer')}"
            for it, value in zip(classes, values, strict=True)
        ]
        style = {"hovertext": words, "hoverinfo": "text"}
        traces.append(charts.line(index, percentile, range(len(classes)), values, **style))
    x = charts.labelled_axis("size of the transfer", labels, range=[-0.3, len(labels) - 0.7])
    y = charts.log_axis(title, (y for trace in traces for y in trace["y"]))
    notes = ["The slowdown is a transfer's time over that on an empty network."]
    if not has_slowdowns:
        notes = ["The slowdowns are unknown, since a link's rate is."]
    if any(it[f"{kind}_unfinished"] for it in classes):
        notes.append("Some figures are lower bounds.")
    name = f"{case_title(workload.case, workload.title)}: by size"
    return Chart(name, charts.figure(traces, x, y), " ".join(notes))


def started_transfers(workload: Workload, window: int) -> dict[str, Array]:
    """Adds `due` and `end` in ms, and `finished`."""
    blocks = list(workload.file.blocks("transfers", COLUMNS, [window], workload.number))
    rows = {name: np.concatenate([it[name] for it in blocks]) for name in COLUMNS}
    rows["due"] = 1e3 * rows["due_seconds"]
    rows["end"] = rows["due"] + rows["completion_us"] / 1e3
    rows["finished"] = rows["status"] == workload.file.codes("transfers", "status")["finished"]
    return {name: cells[~np.isnan(rows["due"])] for name, cells in rows.items()}


def bar_traces(run: Run, rows: dict[str, Array], chain: set[int]) -> list[charts.Spec]:
    """Draws each transfer as a line from when it was due until it ended."""
    kinds: dict[str, dict[str, list[object]]] = {
        name: defaultdict(list) for name in ("finished", "on the slowest chain", "never finished")
    }
    for place, at in enumerate(np.lexsort((rows["end"], rows["due"]))):
        name = "on the slowest chain" if rows["transfer"][at] in chain else "finished"
        lines = kinds[name if rows["finished"][at] else "never finished"]
        ends = f"{run.name_of(rows['src'][at])} → {run.name_of(rows['dst'][at])}"
        words = f"{charts.plain(ends)}<br>{text.amount(int(rows['bytes'][at]))} in "
        lines["x"] += [rows["due"][at], rows["end"][at], None]
        lines["y"] += [place + 1, place + 1, None]
        lines["text"] += [words + text.number(float(rows["completion_us"][at]), "µs")] * 3
    style = {"mode": "lines", "width": 3, "hoverinfo": "text"}
    return [
        charts.line(colour, name, it["x"], it["y"], hovertext=it["text"], **style)
        for colour, (name, it) in zip((0, 1, 6), kinds.items(), strict=True)
        if it
    ]


def count_traces(rows: dict[str, Array]) -> list[charts.Spec]:
    times = np.linspace(0, rows["end"].max(), POINTS_OVER_TIME)
    events = {"became due": rows["due"], "finished": rows["end"][rows["finished"]]}
    return [
        charts.line(index, name, times, np.searchsorted(np.sort(at), times, "right"), mode="lines")
        for index, (name, at) in enumerate(events.items())
    ]


def time_chart(run: Run, workload: Workload, window: int) -> Chart:
    rows = started_transfers(workload, window)
    if len(rows["due"]) <= MOST_BARS:
        blocks = run.file.blocks("chains", ["transfer"], [window], workload.number)
        traces = bar_traces(run, rows, {it for block in blocks for it in block["transfer"]})
        y = charts.axis("transfers, in the order in which they became due")
    else:
        traces, y = count_traces(rows), charts.axis("transfers so far")
    figure = charts.figure(traces, charts.axis("time since the window opened, ms"), y, 400)
    note = "This is its slowest window." if len(workload.case.windows) > 1 else ""
    return Chart(f"{case_title(workload.case, workload.title)}: over time", figure, note)


def section(run: Run, workloads: list[Workload]) -> Section:
    """`workloads` are in the order of their interest."""
    jobs = [it for it in workloads if it.job]
    classes = defaultdict(list)
    for row in run.file.rows("summaries/size_classes"):
        classes[row["case"], row["workload"]].append(row)
    drawn = sorted(jobs[:MOST_JOBS], key=run.workloads.index)
    by_size = [
        size_chart(it, its) for it in drawn if len(its := classes[it.case.number, it.number]) > 1
    ]
    over_time = [
        time_chart(run, it, int(window))
        for it in drawn
        if (window := it.job_figure("chain_window")) is not None
    ]
    note = left_out(case_title(it.case, it.title) for it in jobs[MOST_JOBS:])
    table = figures_table([it for it in run.workloads if it.job])
    return Section("jobs", "Jobs", [table, Charts(by_size, 2), Charts(over_time, 2, note)])


def trunks(run: Run) -> Section:
    rows = [
        [
            *(case_title(run.case(it["case"])), text.number(it["window"])),
            *(text.number(it["imbalance"]), it["worst_switch"] or "", text.number(it["fairness"])),
            *(it["busiest_trunk"] or "", text.number(it["gbps"], "Gb/s")),
            text.percent(it["share"]),
            "" if it["doubt"] == "none" else it["doubt"].replace("_", " "),
        ]
        for it in run.file.rows("trunk_windows")
    ]
    headings = (
        *("Case", ">Window", ">Imbalance", "At", ">Jain's index", "Busiest trunk", ">Its rate"),
        *(">Of its ceiling", "Why not exact"),
    )
    intro = "The imbalance is the most bytes on one of a switch's uplinks over their mean."
    return Section("trunk-loads", "Trunk loads", [Table("", headings, rows)], intro)
