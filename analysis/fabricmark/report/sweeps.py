"""Curves through the cases of a sweep: size, load, loss and any other setting."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from fabricmark.report import charts, text
from fabricmark.report.parts import Badge, Cell, Chart, Charts, Section, Table, case_title
from fabricmark.report.transports import sources_of_loss
from fabricmark.run import Run
from fabricmark.workload import Case, Workload

Curves = dict[str, list[Workload]]

RATES = ("rate", "total_rate")
LOADS = (*RATES, "depth", "qps")
# Unless the load that was carried grows by this factor, its points would all lie at one x.
LEAST_LOAD_SPREAD = 1.25
MOST_CURVES = 8


def setting_of(key: str) -> str:
    """A swept key is SETTING or WORKLOAD.SETTING."""
    return key.rpartition(".")[2]


def curves_over(
    workloads: Iterable[Workload], swept: Sequence[str], point: Callable[[Workload], object]
) -> Iterable[tuple[str, Curves]]:
    """For each test, the workloads that differ only in the swept settings, by the rest."""

    def unswept(case: Case) -> list[str]:
        pairs = case.swept.items()
        return [f"{key}={value}" for key, value in pairs if not {key, setting_of(key)} & {*swept}]

    tests: dict[str, Curves] = defaultdict(lambda: defaultdict(list))
    for workload in workloads:
        case = workload.case
        words = unswept(case) + ([f"({case.occurrence})"] if case.occurrence > 1 else [])
        words += ["victims alone"] * case.is_baseline
        rest = [" ".join(words), "" if workload.is_alone else workload.name]
        tests[case.test][": ".join(filter(None, rest))].append(workload)
    for test, curves in tests.items():
        members = [workload for curve in curves.values() for workload in curve]
        if len(members) == len(curves):
            # Settings that are zipped with the swept one leave a single point on each curve.
            curves = defaultdict(list)
            for it in members:
                if len(unswept(it.case)) < len(it.case.swept) and not it.case.is_baseline:
                    curves["" if it.is_alone else it.name].append(it)
        kept = [(name or test, it) for name, it in curves.items() if len(set(map(point, it))) > 1]
        for first in range(0, len(kept), MOST_CURVES):
            part = f", part {first // MOST_CURVES + 1}" if len(kept) > MOST_CURVES else ""
            yield f"Test “{test}”{part}", dict(kept[first : first + MOST_CURVES])


def size_axis(sizes: Iterable[int]) -> charts.Spec:
    ticks = sorted(set(sizes))
    ticks = ticks[:: -(-len(ticks) // 12)]
    return charts.axis(
        "message size", True, tickvals=ticks, ticktext=[text.size(it) for it in ticks]
    )


def points(workloads: list[Workload], figures: Iterable[str]) -> charts.Spec:
    """Gives each point a hover text with its case and its figures."""
    labels = []
    for it, words in zip(workloads, figures, strict=True):
        failed = f"; {it.failed_flows:,} flows failed" if it.failed_flows else ""
        labels.append(f"{charts.plain(case_title(it.case, it.title))}<br>{words}{failed}")
    return {"hovertext": labels, "hoverinfo": "text"}


def rings(
    failed: list[tuple[float, float | None]], why: str = "some flows failed"
) -> list[charts.Spec]:
    """Draws rings around the points that read too low."""
    if not failed:
        return []
    x, y = zip(*failed, strict=True)
    ring = {"symbol": "circle-open", "size": 16, "color": "#d55e00", "line": {"width": 2}}
    return [charts.line(0, why, x, y, mode="markers", marker=ring, hoverinfo="skip")]


def size_chart(test: str, curves: Curves) -> Chart:
    traces, failed = [], []
    for index, (name, curve) in enumerate(curves.items()):
        curve = sorted(curve, key=lambda it: it.record["size"])
        sizes = [it.record["size"] for it in curve]
        hover = points(curve, (text.number(it.gbps, "Gb/s") for it in curve))
        traces.append(charts.line(index, name, sizes, (it.gbps for it in curve), **hover))
        failed += [(it.record["size"], it.gbps) for it in curve if it.failed_flows]
        if any(ceilings := [it.figure("expected_gbps") for it in curve]):
            style = {"mode": "lines", "dash": "dash", "width": 1.5}
            traces.append(charts.line(index, f"{name}, ceiling", sizes, ceilings, **style))
    members = [it for curve in curves.values() for it in curve]
    x = size_axis(it.record["size"] for it in members)
    notes = ["The total of all flows."]
    if any(it.figure("sums_both_directions") for it in members):
        notes.append("Where endpoints both send and receive, it sums both directions.")
    if any(it.streams for it in members):
        notes.append("A collective's figure is its bus bandwidth.")
    elif not any(it.figure("expected_gbps") for it in members):
        notes.append("The run has no ceiling for these cases; link_rate gives virtual devices one.")
    figure = charts.figure(traces + rings(failed), x, charts.axis("goodput, Gb/s"))
    return Chart(test, figure, " ".join(notes))


def latency_chart(
    title: str, curves: Curves, x_of: Callable[[Workload], float], x: charts.Spec
) -> Chart:
    traces = []
    for index, (name, curve) in enumerate(curves.items()):
        for percentile, dash in (("p50", "solid"), ("p99", "dot")):
            y = [it.figure(f"latency_us_{percentile}") for it in curve]
            words = [f"{percentile} {text.number(time, 'µs')}" for time in y]
            style = {"dash": dash, **points(curve, words)}
            traces.append(charts.line(index, f"{name}, {percentile}", map(x_of, curve), y, **style))
    y_axis = charts.log_axis("latency, µs", (y for trace in traces for y in trace["y"]))
    return Chart(title, charts.figure(traces, x, y_axis))


def sizes(run: Run) -> Section:
    sized = [it for it in run.workloads if it.record["size"] and it.case.windows]

    def size_of(workload: Workload) -> int:
        return int(workload.record["size"])

    rates = curves_over((it for it in sized if it.measures_bandwidth), ["size"], size_of)
    drawn = [size_chart(test, curves) for test, curves in rates]
    timed = sorted((it for it in sized if it.count("latency_us_count")), key=size_of)
    for test, curves in curves_over(timed, ["size"], size_of):
        x = size_axis(size_of(it) for curve in curves.values() for it in curve)
        drawn.append(latency_chart(f"{test}: latency", curves, size_of, x))
    return Section("sizes", "Against message size", [Charts(drawn)])


def loads(run: Run) -> Section:
    in_case: dict[int, list[Workload]] = defaultdict(list)
    for workload in run.workloads:
        in_case[workload.case.number].append(workload)

    def load_settings(workload: Workload) -> str:
        return str([it.settings.get(key) for it in in_case[workload.case.number] for key in LOADS])

    def all_gbps(workload: Workload) -> float:
        return sum(it.gbps or 0 for it in in_case[workload.case.number])

    def own_kops(workload: Workload) -> float:
        return (workload.figure("mops") or 0) * 1e3

    drawn = []
    timed = (it for it in run.workloads if it.count("latency_us_count") and it.figure("mops"))
    for test, curves in curves_over(timed, LOADS, load_settings):
        if len(in_case[next(iter(curves.values()))[0].case.number]) > 1:
            x_of, title = all_gbps, "load carried by all workloads, Gb/s"
        else:
            x_of, title = own_kops, "load carried by all flows, thousand operations/s"
        carried = [list(map(x_of, curve)) for curve in curves.values()]
        if any(max(its) > LEAST_LOAD_SPREAD * min(its) for its in carried):
            drawn.append(latency_chart(test, curves, x_of, charts.axis(title)))
    intro = "Points follow the sweep, so a curve that turns up or back has met saturation."
    return Section("loads", "Latency against load", [Charts(drawn)], intro)


def study_figures(run: Run) -> dict[tuple[str, str], Callable[[Workload], float | None]]:
    """The figures beside goodput and latency, by their names and the titles of their axes."""

    def completion_ms(workload: Workload) -> float | None:
        seconds = workload.job_figure("completion_seconds")
        return None if seconds is None else 1e3 * seconds

    def of_study(name: str) -> Callable[[Workload], float | None]:
        return lambda it: run.studies.figure(it, name)

    return {
        ("completion time", "completion time, ms"): completion_ms,
        ("imbalance", "busiest uplink over the mean"): of_study("imbalance"),
        ("convergence", "time until the rates are fair, µs"): of_study("convergence_us"),
        ("longest burst", "longest burst without loss, µs"): of_study("found_burst_us"),
    }


def setting_charts(run: Run, key: str, workloads: list[Workload]) -> Iterable[Chart]:
    """Draws each figure over one swept key, whose values stand at even steps."""

    def value_of(workload: Workload) -> str:
        return workload.case.swept[key]

    def axis_of(curves: Curves) -> tuple[Callable[[Workload], float], charts.Spec]:
        labels = list(dict.fromkeys(value_of(it) for curve in curves.values() for it in curve))
        if all(label.isdecimal() for label in labels):
            labels.sort(key=text.natural)
        places = {label: place for place, label in enumerate(labels)}
        for curve in curves.values():
            curve.sort(key=lambda it: places[value_of(it)])
        x = charts.labelled_axis(charts.plain(key), labels, range=[-0.3, len(labels) - 0.7])
        return lambda it: places[value_of(it)], x

    rated = (it for it in workloads if it.measures_bandwidth)
    for test, curves in curves_over(rated, [key], value_of):
        x_of, x = axis_of(curves)
        traces, failed = [], []
        for index, (name, curve) in enumerate(curves.items()):
            hover = points(curve, (text.number(it.gbps, "Gb/s") for it in curve))
            rates = (it.gbps for it in curve)
            traces.append(charts.line(index, name, map(x_of, curve), rates, **hover))
            failed += [(x_of(it), it.gbps) for it in curve if it.failed_flows]
        figure = charts.figure(traces + rings(failed), x, charts.axis("total goodput, Gb/s"))
        yield Chart(f"{test}: goodput against {key}", figure)
    timed = (it for it in workloads if it.count("latency_us_count"))
    for test, curves in curves_over(timed, [key], value_of):
        yield latency_chart(f"{test}: latency against {key}", curves, *axis_of(curves))
    for (figure_name, title), figure_of in study_figures(run).items():
        having = (it for it in workloads if figure_of(it) is not None)
        for test, curves in curves_over(having, [key], value_of):
            x_of, x = axis_of(curves)
            traces, failed = [], []
            for index, (name, curve) in enumerate(curves.items()):
                hover = points(curve, (text.number(figure_of(it)) for it in curve))
                traces.append(
                    charts.line(index, name, map(x_of, curve), map(figure_of, curve), **hover)
                )
                failed += [
                    (x_of(it), figure_of(it))
                    for it in curve
                    if it.job_figure("completion_is_lower_bound")
                    or (figure_name == "imbalance" and run.studies.has_inexact_trunks(it))
                ]
            figure = charts.figure(
                traces + rings(failed, "only a lower bound"), x, charts.axis(title)
            )
            yield Chart(f"{test}: {figure_name} against {key}", figure)


def settings(run: Run) -> Section:
    """The size of a workload's own messages has a section of its own."""
    by_key: dict[str, list[Workload]] = defaultdict(list)
    for it in (it for it in run.workloads if it.case.windows):
        for key in it.case.swept:
            if it.is_job or key not in ("size", f"{it.name}.size"):
                by_key[key].append(it)
    drawn = [chart for key, its in by_key.items() for chart in setting_charts(run, key, its)]
    return Section("settings", "Against the swept settings", [Charts(drawn)])


def losses_of(workload: Workload) -> str:
    loss = workload.figure("loss")
    words = f"{text.number(workload.gbps, 'Gb/s')} arrived; {text.percent(loss)} lost"
    return "<br>".join(filter(None, (words, sources_of_loss(workload))))


def drop_chart(test: str, curves: Curves) -> Chart:
    traces = []
    for index, (name, curve) in enumerate(curves.items()):
        curve = sorted(curve, key=lambda it: it.figure("sent_gbps") or 0)
        sent = [it.figure("sent_gbps") for it in curve]
        hover = points(curve, map(losses_of, curve))
        traces.append(charts.line(index, name, sent, (it.gbps for it in curve), **hover))
        losses = (100 * (it.figure("loss") or 0) for it in curve)
        traces.append(charts.line(index, name, sent, losses, yaxis="y2", showlegend=False, **hover))
    most = max(x or 0 for trace in traces for x in trace["x"])
    ideal = {"mode": "lines", "line": {"color": charts.GREY, "dash": "dot", "width": 1}}
    traces.append(charts.line(0, "all arrives", (0, most), (0, most), hoverinfo="skip", **ideal))
    x, y = charts.axis("sent, Gb/s", anchor="y2"), charts.axis("arrived, Gb/s", domain=[0.45, 1])
    loss = charts.axis("lost, %", domain=[0, 0.37], rangemode="nonnegative")
    return Chart(test, charts.figure(traces, x, y, 440, yaxis2=loss))


def trials_table(run: Run) -> Table:
    rows: list[list[Cell]] = [
        [
            case_title(run.case(run.windows[row["window"]]["case"])),
            "unpaced" if row["offered_gbps"] is None else text.number(row["offered_gbps"]),
            *(text.number(row["sent_gbps"]), text.number(row["arrived_gbps"])),
            *(text.percent(row["loss"]), text.percent(row["loss_limit"]), Badge(row["outcome"])),
        ]
        for row in run.file.rows("trials")
        if row["window"] < len(run.windows)
    ]
    headings = (
        "Case",
        ">Offered, Gb/s",
        ">Sent, Gb/s",
        ">Arrived, Gb/s",
        ">Lost",
        ">Limit",
        "Outcome",
    )
    return Table(
        "Trials of the search for a rate without loss", headings, rows, "Rates are per flow."
    )


def drops(run: Run) -> Section:
    lossy = (it for it in run.workloads if None not in map(it.figure, ("loss", "sent_gbps")))
    found = curves_over(lossy, RATES, lambda it: str([it.settings.get(key) for key in RATES]))
    drawn = [drop_chart(test, curves) for test, curves in found]
    return Section("drops", "Drop curve", [Charts(drawn), trials_table(run)])
