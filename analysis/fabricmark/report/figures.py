"""Sections that set the cases beside each other."""

import math

import numpy as np

from fabricmark.latency import Latency
from fabricmark.report import charts, text
from fabricmark.report.parts import Badge, Cell, Chart, Charts, Section, Table, case_title
from fabricmark.run import Run
from fabricmark.workload import Case, Workload

MOST_TAILS = 8
MOST_BARS = 16
POINTS_PER_TAIL = 80


def traffic(workload: Workload) -> str:
    record = workload.record
    if workload.is_job:
        return f"{record['pattern']}, {record['transport']} job"
    size = "" if record["size"] is None else text.size(record["size"])
    pattern = "" if record["pattern"] == record["transport"] else f"{record['pattern']}, "
    return f"{pattern}{record['transport']} {record['op']} {size}".strip()


def lacked_cores(run: Run, case: Case) -> bool:
    blocks = run.file.blocks("timing", ["yielded"], case.window_numbers)
    return any(block["yielded"].any() for block in blocks)


def cases(run: Run) -> Section:
    rows: list[list[Cell]] = []
    for it in run.workloads:
        rates = [
            text.number(it.figure(name), "Gb/s")
            for name in ("gbps", "flow_gbps_min", "flow_gbps_median")
        ]
        if it.figure("sums_both_directions") and it.gbps is not None:
            rates[0] += "*"
        total, *of_flows = rates if it.measures_bandwidth else [text.NULL] * 3
        rows.append(
            [
                *(Badge(it.case.verdict), case_title(it.case, it.title), traffic(it)),
                *(total, text.percent(it.figure("share_of_expected")), *of_flows),
                *(text.number(it.figure(f"latency_us_{name}")) for name in ("p50", "p99")),
                text.percent(it.figure("loss")),
                f"{it.failures:,} of {it.breadth:,}" if it.failures else "",
            ]
        )
    headings = (
        *("Verdict", "Case", "Traffic", ">Total", ">Of ceiling", ">Slowest flow"),
        *(">Median flow", ">p50, µs", ">p99, µs", ">Lost", ">Failed"),
    )
    note = "A dash is a figure that was not measured."
    if any(it.figure("sums_both_directions") and it.measures_bandwidth for it in run.workloads):
        note += " * Endpoints both send and receive, so the total sums both directions."
    if any(it.is_collective for it in run.workloads):
        note += " A collective's total is its bus bandwidth."
    reasons: list[list[Cell]] = [
        [Badge(case.verdict), case_title(case), case.reason]
        for case in sorted(
            run.case_list, key=lambda it: text.VERDICTS_WORST_FIRST.index(it.verdict)
        )
        if case.reason
    ]
    crowded = sum(lacked_cores(run, case) for case in run.case_list)
    caveat = "some workers had to share a core"
    return Section(
        "cases",
        "Cases",
        [
            Table("Figures", headings, rows, note, most_rows=5000),
            Table("Why cases did not pass", ("Verdict", "Case", "Reason"), reasons),
        ],
        f"In {text.counted(crowded, 'case')}, {caveat}." if crowded else "",
    )


def tail(index: int, name: str, latency: Latency) -> charts.Spec:
    """x is the number of nines: 2 is p99. It ends where the samples do."""
    nines = np.linspace(0, math.log10(latency.count), POINTS_PER_TAIL)
    nines = np.unique([*nines, *(it for it in (math.log10(2), 1, 2, 3, 4) if it < nines[-1])])
    shares = 1 - 10.0**-nines
    times = [latency.percentile(share) for share in shares]
    labels = [
        f"p{share * 100:.6g}: {text.number(time, 'µs')}"
        for share, time in zip(shares, times, strict=True)
    ]
    trace = charts.line(index, name, nines, times, hovertext=labels, hoverinfo="text+name")
    trace["marker"]["maxdisplayed"] = 8
    return trace


def tails(run: Run) -> Section:
    tests: dict[str, list[tuple[str, Latency]]] = {}
    for it in run.workloads:
        kind = ", round trip" if it.record["measure"] == "pingpong" else ""
        for span, label in (("due", kind), ("iteration", ", whole iteration")):
            if (latency := it.histogram(span)) and latency.percentile(0.5) is not None:
                name = case_title(it.case, it.title) + label
                tests.setdefault(it.case.test, []).append((name, latency))
    if sum(map(len, tests.values())) <= MOST_TAILS:
        tests = {"All cases": [it for timed in tests.values() for it in timed]}
    ticks = {0: "least", math.log10(2): "p50"} | {
        n: f"p{100 - 100 / 10**n:.10g}" for n in range(1, 10)
    }
    x = charts.axis(
        "percentile of the operations", tickvals=list(ticks), ticktext=list(ticks.values())
    )
    drawn = []
    for test, timed in tests.items():
        for first in range(0, len(timed), MOST_TAILS):
            some = timed[first : first + MOST_TAILS]
            traces = [tail(index, *it) for index, it in enumerate(some)]
            y = charts.log_axis("latency, µs", (y for trace in traces for y in trace["y"]))
            unfinished = sum(latency.unfinished for _, latency in some)
            note = f"{unfinished:,} never finished, and count with the time that they had waited."
            title = test + (f", part {first // MOST_TAILS + 1}" if len(timed) > MOST_TAILS else "")
            drawn.append(Chart(title, charts.figure(traces, x, y, 380), note if unfinished else ""))
    intro = "From when an operation was due until it completed, over all flows."
    return Section("tails", "Latency tails", [Charts(drawn)], intro)


def layer_of(workload: Workload) -> str:
    record = workload.record
    transport = str(record["transport"]).upper()
    if workload.is_collective:
        return f"{transport}, {record['op']}, bus bandwidth"
    if workload.streams:
        return f"GPU copy, {record['op']}"
    memories = [record.get(f"{end}_memory") or "host" for end in ("src", "dst")]
    return f"{transport}, {' to '.join(dict.fromkeys(memories)).replace('gpu', 'GPU')} memory"


def is_paced(workload: Workload) -> bool:
    rates = {workload.settings.get(key, "unpaced") for key in ("rate", "total_rate")}
    return rates != {"unpaced"} or bool(workload.settings.get("burst_off"))


def layers(run: Run) -> Section:
    best: dict[str, tuple[float, Workload]] = {}
    for it in run.workloads:
        rate = it.median_endpoint_gbps
        is_free = it.measures_bandwidth and not is_paced(it) and it.is_alone
        if is_free and rate is not None and rate > best.get(layer_of(it), (0, it))[0]:
            best[layer_of(it)] = rate, it
    if len(best) < 2:
        return Section("layers", "")
    # NVLink is so much faster that it would flatten the other bars.
    scales: dict[bool, dict[str, float]] = {}
    for layer, (rate, it) in best.items():
        scales.setdefault(bool(it.streams) and not it.is_collective, {})[layer] = rate
    drawn = []
    for are_copies, rates in sorted(scales.items()):
        trace = charts.bars(
            0, "goodput", list(rates.values()), list(map(text.number, rates.values()))
        )
        title = f"the median {'stream' if are_copies else 'endpoint'}, one way, Gb/s"
        drawn.append(Chart("", charts.bar_figure([trace], title, list(rates), showlegend=False)))
    rows = [
        [
            layer,
            case_title(it.case),
            traffic(it),
            text.number(rate),
            text.percent(it.figure("share_of_expected")),
        ]
        for layer, (rate, it) in best.items()
    ]
    return Section(
        "layers",
        "The layers side by side",
        [
            Charts(drawn),
            Table("", ("Layer", "Case", "Traffic", ">Gb/s", ">Of ceiling"), rows),
        ],
        "Each layer's fastest case among those that ran alone and unpaced. A step down from one to "
        "the next shows where the rate is lost, if their traffic is alike.",
    )


def congestion(run: Run) -> Section:
    titles = {(it.case.number, it.number): case_title(it.case, it.title) for it in run.workloads}
    impacts = run.file.rows("verdicts/impacts")
    victims = list(dict.fromkeys((row["case"], row["workload"]) for row in impacts))
    slowdowns = {(row["case"], row["workload"], row["figure"]): row["impact"] for row in impacts}
    drawn = []
    for first in range(0, len(victims), MOST_BARS):
        some, traces = victims[first : first + MOST_BARS], []
        for index, figure in enumerate(dict.fromkeys(row["figure"] for row in impacts)):
            lengths = [slowdowns.get((*victim, figure)) for victim in some]
            labels = [
                "" if it is None else f"{figure} \N{MULTIPLICATION SIGN}{it:.3g}" for it in lengths
            ]
            traces.append(charts.bars(index, figure, lengths, labels))
        none = {
            "type": "line",
            "x0": 1,
            "x1": 1,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "line": {"dash": "dot"},
        }
        names = [titles.get(victim, "") for victim in some]
        chart = charts.bar_figure(traces, "slowdown, times (1 is none)", names, shapes=[none])
        drawn.append(Chart(f"From {names[0]}" if len(victims) > MOST_BARS else "", chart))
    rows = [
        [
            *(titles.get((row["case"], row["workload"]), ""), row["figure"]),
            *(text.number(row[column], row["unit"] or "") for column in ("alone", "loaded")),
            ("≥ " if row.get("is_lower_bound") else "") + text.number(row["impact"]),
        ]
        for row in impacts
    ]
    return Section(
        "congestion",
        "Congestion impact",
        [Charts(drawn), Table("", ("Victim", "Figure", ">Alone", ">Loaded", ">Slowdown"), rows)],
        "How much slower each victim is beside the congestors than alone.",
    )


def skew(run: Run) -> Section:
    measured = [case for case in run.case_list if case.windows]
    columns = {
        "start_skew_us": "start skew",
        "stop_skew_us": "stop skew",
        "clock_uncertainty_us": "clock uncertainty",
    }
    numbers, traces = [case.number + 1 for case in measured], []
    for index, (column, name) in enumerate(columns.items()):
        worst = [case.worst(column) for case in measured]
        labels = [
            f"{charts.plain(case_title(case))}<br>{name} {text.number(value, 'µs')}"
            for case, value in zip(measured, worst, strict=True)
        ]
        style = {"mode": "markers", "hovertext": labels, "hoverinfo": "text"}
        traces.append(charts.line(index, name, numbers, worst, **style))
    last = len(run.case_list)
    x = charts.axis("case number", range=[0.5, last + 0.5], dtick=math.ceil(last / 25), tick0=0)
    chart = Chart("", charts.figure(traces, x, charts.axis("the case's worst window, µs"), 260))
    return Section(
        "skew",
        "Start skew",
        [Charts([chart] if measured else [])],
        "From the first sender's start to the last one's. A start within the warm-up does not "
        "touch the figures.",
    )
