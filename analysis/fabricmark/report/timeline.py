"""Throughput over time, with the counters below it."""

from collections import Counter

import numpy as np
import pandas as pd

from fabricmark import series
from fabricmark.file import Array
from fabricmark.report import charts, text
from fabricmark.report.parts import Chart, Charts, Section, Table, case_title, left_out
from fabricmark.run import Run
from fabricmark.workload import Case

MOST_CHARTS = 40
MOST_POINTS = 500
MOST_SHADED_WINDOWS = 40
MOST_COUNTERS = 6
MOST_PORTS_OF_A_COUNTER = 8
TRAFFIC_MEANINGS = ("none", "tx_bytes", "rx_bytes")


def unfinished_case(run: Run) -> int | None:
    """The case of the window that was cut short, if it left samples."""
    last = slice(run.file.length("samples") - 1, None)
    if last.start < 0 or run.file.raw("samples", "window", last)[0] < len(run.windows):
        return None
    return int(run.file.raw("samples", "case", last)[0])


def thinned(y: Array) -> Array:
    """The places of each stretch's lowest and highest point, so that no dip is lost."""
    if len(y) <= MOST_POINTS:
        return np.arange(len(y))
    stretches = np.array_split(np.arange(len(y)), MOST_POINTS // 2)
    return np.unique([(at[y[at].argmin()], at[y[at].argmax()]) for at in stretches])


def curve(index: int, name: str, rows: pd.DataFrame, column: str, **style: object) -> charts.Spec:
    """Draws a line that breaks between windows, where nothing ran."""
    rows = rows.iloc[thinned(rows[column].to_numpy())]
    x, y = rows["at_seconds"].to_numpy(), rows[column].to_numpy()
    breaks = np.flatnonzero(np.diff(rows["window"])) + 1
    if len(breaks) <= MOST_SHADED_WINDOWS:
        x, y = np.insert(x, breaks, np.nan), np.insert(y, breaks, np.nan)
    return charts.line(index, name, x, y, mode="lines+markers" if len(x) < 30 else "lines", **style)


def samples_and_events(run: Run, case: Case, cut_short: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables have `at_seconds`, since the case's first window opened."""
    unfinished = len(run.windows)
    windows = case.window_numbers + [unfinished] * cut_short
    samples = series.throughput(run.file, windows)
    opened = [window["opened_unix_ns"] for window in case.windows]
    offsets = {number: (ns - opened[0]) / 1e9 for number, ns in zip(windows, opened, strict=False)}
    if cut_short:
        # Its last intervals had not come in from every rank.
        most = samples.groupby(["window", "workload", "direction"])["ranks"].transform("max")
        samples = samples[(samples["window"] != unfinished) | (samples["ranks"] == most)]
        # When it opened was not stored, so it is drawn right after the window before it.
        offsets[unfinished] = 0
        if case.windows:
            last = case.windows[-1]
            gap = last["seconds"] + last["cooldown_seconds"] + last["warmup_seconds"]
            offsets[unfinished] = offsets[last["window"]] + gap
    middle = samples["start_seconds"] + samples["seconds"] / 2
    names = run.file.rows("counter_names")
    telling = {it["name"] for it in names if it["meaning"] not in TRAFFIC_MEANINGS}
    events = series.counter_events(run.file, windows, telling)
    return (
        samples.assign(at_seconds=middle + samples["window"].map(offsets)),
        events.assign(at_seconds=events["at_seconds"] + events["window"].map(offsets)),
    )


def counter_dots(events: pd.DataFrame, step: float) -> list[charts.Spec]:
    traces = []
    totals = events.groupby("name")["change"].sum().nlargest(MOST_COUNTERS)
    for index, name in enumerate(totals.index):
        rows = events[events["name"] == name]
        sums = rows.groupby(np.floor(rows["at_seconds"] / step))["change"].sum()
        x = (sums.index.to_numpy() + 0.5) * step
        traces.append(charts.line(index + 1, name, x, sums, mode="markers", yaxis="y3"))
    return traces


def chart_of(run: Run, case: Case, cut_short: bool) -> Chart | None:
    samples, events = samples_and_events(run, case, cut_short)
    if samples.empty:
        return None
    workloads = [it for it in run.workloads if it.case is case]
    traces = []
    for index, workload in enumerate(workloads):
        own = samples[samples["workload"] == workload.number]
        # Where both ends count, they count the same bytes. In a mix, they may not.
        sides = sorted(set(own["direction"]))[: 2 if workload.record["op"] == "mix" else 1]
        for side in sides:
            rows = own[own["direction"] == side]
            name = f"{workload.name}, {'sent' if side == 'tx' else 'received'}"
            dash = "solid" if side == sides[0] else "dot"
            traces.append(curve(index, name, rows, "gbps", dash=dash))
            if rows["ranks"].max() > 1:
                style = {"yaxis": "y2", "showlegend": False, "dash": dash}
                traces.append(curve(index, name, rows, "least_gbps", **style))
    panels = {"yaxis": charts.axis("all endpoints, Gb/s")}
    if any(trace.get("yaxis") == "y2" for trace in traces):
        panels["yaxis2"] = charts.axis("slowest one, Gb/s")
    notes = ["Grey is warm-up, cool-down and the time between windows, which do not count."]
    if not events.empty:
        span = samples["at_seconds"].max() - samples["at_seconds"].min()
        step = float(f"{max(workloads[0].settings.get('counter_interval') or 1, span / 200):.2g}")
        traces += counter_dots(events, step)
        counts = (y for trace in traces if trace.get("yaxis") == "y3" for y in trace["y"])
        panels["yaxis3"] = charts.log_axis("", counts)
        panels["yaxis3"]["title"]["text"] = f"counts per {step:g} s"
        notes.append("The counters are sums over all ports, on a log scale.")
    elif run.file.length("counter_samples"):
        notes.append("No error or congestion counter was seen to move.")
    if cut_short:
        notes.append("The last window was cut short, and is in no other figure.")
    for place, panel in enumerate(reversed(panels.values())):
        panel["domain"] = [
            place / len(panels) + (0.04 if place else 0),
            (place + 1) / len(panels) - 0.02,
        ]

    counting = samples[samples["counts"].astype(bool)]
    half = counting["seconds"] / 2
    spans = counting.assign(x0=counting["at_seconds"] - half, x1=counting["at_seconds"] + half)
    spans = spans.groupby("window").agg({"x0": "min", "x1": "max"})
    white = {
        "type": "rect",
        "yref": "paper",
        "y0": 0,
        "y1": 1,
        "fillcolor": "#fff",
        "layer": "below",
    }
    shapes = [
        {**white, "x0": x0, "x1": x1, "line": {"width": 0}} for x0, x1 in spans.to_numpy().tolist()
    ]
    shading = {"shapes": shapes, "plot_bgcolor": "#eceef1"}
    if len(shapes) > MOST_SHADED_WINDOWS:
        shading, notes[0] = {}, "Warm-up and cool-down are drawn too."
    lowest = list(panels)[-1].replace("axis", "")
    x = charts.axis("time since the first window opened, s", anchor=lowest, rangemode="normal")
    x["zeroline"] = False
    figure = charts.figure(
        traces, x, panels.pop("yaxis"), 260 + 130 * len(panels), **panels, **shading
    )
    return Chart(case_title(case), figure, " ".join(notes))


def counter_totals(run: Run) -> dict[tuple[str, str], pd.DataFrame]:
    """Gives the ranks' changes of each counter that is not of traffic, by its meaning and name."""
    meanings = {code: name for name, code in run.file.codes("counters", "meaning").items()}
    traffic = [code for code, name in meanings.items() if name in TRAFFIC_MEANINGS]
    totals: dict[tuple[str, str], pd.DataFrame] = {}
    windows = sorted(number for case in run.case_list for number in case.window_numbers)
    for block in run.file.blocks("counters", ("rank", "name", "meaning", "change"), windows):
        telling = np.flatnonzero(~np.isin(block["meaning"], traffic))
        counters = [block["meaning"][telling], block["name"][telling]]
        for _, places in pd.Series(telling).groupby(counters):
            first, change = places.iloc[0], block["change"][places]
            key = meanings[block["meaning"][first]], block["name"][first]
            columns = {"is_unknown": change < 0, "change": np.maximum(change, 0)}
            more = pd.DataFrame(columns, block["rank"][places])
            both = pd.concat([totals[key], more]) if key in totals else more
            sums = {"is_unknown": "any", "change": "sum"}
            totals[key] = both.groupby(level=0, sort=False).agg(sums)
    return totals


def counters_table(run: Run) -> Table:
    if not run.file.length("counters"):
        return Table("", (), ())
    # Each counter lists the ports that moved it most, so that a busy one hides no rare one.
    listed: Counter[str] = Counter()
    rows = []
    for (meaning, name), its in sorted(counter_totals(run).items()):
        order = np.lexsort((-its["change"], ~its["is_unknown"]))
        worst = its.iloc[order[: MOST_PORTS_OF_A_COUNTER - listed[name]]]
        listed[name] += len(worst)
        for rank, is_unknown, total in worst.itertuples():
            change = "saturated or reset" if is_unknown else f"{total:,}"
            rows.append([meaning.replace("_", " "), name, run.name_of(rank), change])
    note = "Over all cases, without trials and retests; at most eight ports for each counter."
    headings = ("Meaning", "Counter", "Port", ">Change")
    return Table("Error and congestion counters that moved", headings, rows, note)


def events_table(run: Run) -> Table:
    rows = [
        [
            f"{it['window']}",
            text.number(it["at_seconds"]),
            run.name_of(it["rank"]),
            it["event"],
            f"{it['count']:,}",
        ]
        for it in run.file.each_row("events")
    ]
    return Table(
        "Events that the NICs raised", (">Window", ">At, s", "NIC", "Event", ">Times"), rows
    )


def section(run: Run, cases: list[Case], share: float) -> Section:
    """`cases` are in the order of their interest. The run has `share` of the page's charts."""
    most = round(MOST_CHARTS * share)
    cut = unfinished_case(run)
    wanted = [case for case in cases if case.windows or case.number == cut]
    drawn = [chart_of(run, case, case.number == cut) for case in wanted[:most]]
    note = left_out(map(case_title, wanted[most:]))
    return Section(
        "time",
        "Throughput over time",
        [Charts([it for it in drawn if it], 1, note), counters_table(run), events_table(run)],
    )
