"""The trend page, which leads with the NICs and links that drift."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from fabricmark.drift import LEAST_RESULTS
from fabricmark.file import Array
from fabricmark.readings import Measure
from fabricmark.report import charts, text
from fabricmark.report.document import document
from fabricmark.report.parts import Badge, Cell, Chart, Charts, Paragraph, Section, Table
from fabricmark.trend import CURRENT, SCALES, DriftingPart, Series, Trend

MOST_CHARTS = 40
CHARTS_AT_ONCE = 3
SIDES = {"tx": "sending", "rx": "receiving", "both": "", "link": ""}
# Each quantity has its name, its unit, and what to do about a part that drifts in it.
CLEAN = "clean or replace the cable and optics"
WORDS = {
    "rate": ("rate", "Gb/s", "check its cable and error counters, and what else uses it"),
    "p50": ("median latency", "µs", "check its host's power settings and load, and its cable"),
    "errors": ("errors", "a minute", CLEAN),
    "corrected_bits": ("bit error rate before FEC", "", CLEAN),
    "corrected_blocks": ("blocks that FEC corrected", "a second", CLEAN),
    "light": ("light of the weakest lane", "dBm", "clean the connectors, or replace the module"),
}
METHOD = (
    "Only runs with the same traffic are compared. A change that all NICs or links share is shown "
    "as the whole cluster's, and counts against none of them. A NIC or link is named if most of "
    "its latest 3 to 30 results are three standard deviations worse than the median of its earlier "
    "ones, and if such results are so rare among the others that chance is unlikely. The least "
    "change that counts is 2% of a rate, 10% of a latency, 1 dB of light, one more error a minute, "
    "or five times as many corrections. "
    f"A part needs {LEAST_RESULTS} results, the last within {CURRENT.days} days of the latest run."
)


def day(time: pd.Timestamp) -> str:
    return time.strftime("%Y-%m-%d %H:%M")


def name_of(measure: Measure) -> str:
    what = ", ".join(filter(None, (WORDS[measure.quantity][0], SIDES[measure.side])))
    return f"{what} ({measure.test})" if measure.test else what


def parts_of(measure: Measure) -> str:
    return "links" if measure.side == "link" else "NICs"


def figure_text(measure: Measure, figure: float) -> str:
    if measure.quantity == "corrected_bits":
        return f"{figure:.1e}"
    if measure.quantity == "light":
        return f"{figure:.1f} dBm"
    return text.number(figure, WORDS[measure.quantity][1])


def change_cells(measure: Measure, before: float, latest: float) -> list[str]:
    if measure.quantity == "light":
        change = f"{latest - before:+.1f} dB"
    elif measure.quantity in ("rate", "p50"):
        change = text.percent(latest / before - 1, "+") if before else text.NULL
    else:
        change = f"\N{MULTIPLICATION SIGN} {latest / before:,.1f}" if before else "new"
    return [figure_text(measure, before), figure_text(measure, latest), change]


def chart_of(series: Series, part: DriftingPart | None = None) -> Chart:
    measure, (name, unit, _) = series.measure, WORDS[series.measure.quantity]
    factor = 1.0
    if measure.quantity == "rate":
        unit, factor = text.rate_unit(float(np.fmax.reduce(series.usual, initial=0)))
    dates = np.array([it.strftime("%Y-%m-%d %H:%M:%S") for it in series.times])

    def line(index: int, label: str, figures: Array) -> charts.Spec:
        known = ~np.isnan(figures)
        rounded = [float(f"{it * factor:.5g}") for it in figures[known]]
        mode = "lines+markers" if known.sum() <= 100 else "lines"
        return {**charts.line(index, label, [], rounded), "x": list(dates[known]), "mode": mode}

    lines = [line(0, f"the usual {parts_of(measure)[:-1]}", series.usual)]
    if part:
        lines.append(line(5, part.name, part.figures))
    y = charts.axis(unit or name)
    if measure.quantity == "corrected_bits":
        y |= {"type": "log", "exponentformat": "e", "hoverformat": ".1e"}
    elif measure.quantity in ("rate", "p50", "light"):
        # The axis need not start at zero, but it spans enough for noise to look small.
        scale, drawn = SCALES[measure.quantity], [it for each in lines for it in each["y"]]
        ends = scale.values(np.array([min(drawn), max(drawn)]) / factor)
        room = scale.sign * max(scale.least, abs(ends[1] - ends[0]) / 10)
        y["range"] = charts.values(scale.figures(ends + np.array([-room, room])) * factor)
    x = {**charts.axis("start of the run, UTC"), "type": "date", "hoverformat": "%Y-%m-%d %H:%M"}
    title = f"{part.name if part else parts_of(measure)}: {name_of(measure)}"
    return Chart(title, charts.figure(lines, x, y, 260, hovermode="x unified"))


def twins_of(drifting: Iterable[DriftingPart]) -> dict[int, list[str]]:
    """Parts whose latest rates are the same number have most likely got it from the same flow."""
    groups = defaultdict(list)
    for part in drifting:
        if part.series.measure.quantity == "rate":
            groups[part.series.measure.traffic, part.figures[-2:].tobytes()].append(part)
    return {
        id(part): [it.name for it in group[:5] if it.name != part.name]
        for group in groups.values()
        for part in group
    }


def drift_section(trend: Trend) -> Section:
    twins = twins_of(trend.drifting)
    by_part = defaultdict(list)
    for part in trend.drifting:
        by_part[part.name].append(part)

    def row(part: DriftingPart) -> list[Cell]:
        measure, state = part.series.measure, trend.history.states.get(part.name)
        last = part.series.times[np.flatnonzero(~np.isnan(part.figures))[-1]]
        advice = WORDS[measure.quantity][2]
        if others := twins.get(id(part)):
            advice += f"; the cause may be {text.some(others, 3)}, which had the same rates"
        cells = change_cells(measure, part.before, part.latest)
        return [
            part.name,
            name_of(measure),
            *cells,
            day(last),
            Badge(state) if state else "",
            advice,
        ]

    parts = [part for its in by_part.values() for part in its]
    headings = ["Part", "Figure", ">Before", ">Now", ">Change", "Last run", "Verdict", "Next step"]
    note = "Now is the median of the last three results. A NIC has the last verdict on its host."
    drawn = [chart_of(it.series, it) for it in parts[:MOST_CHARTS]]
    more = f"The first {MOST_CHARTS} are drawn." if len(parts) > MOST_CHARTS else ""
    return Section(
        "drifting",
        "Drifting NICs and links",
        [
            Table("", headings, [row(it) for it in parts[:20]], note),
            Table("More", headings, [row(it) for it in parts[20:]], folded=True),
            Charts(drawn[:CHARTS_AT_ONCE], CHARTS_AT_ONCE),
            Charts(drawn[CHARTS_AT_ONCE:], 1, more),
        ],
    )


def cluster_section(trend: Trend) -> Section:
    changed = [(it, it.shared_change) for it in trend.series if it.shared_change]
    rows = [
        [parts_of(it.measure), name_of(it.measure), *change_cells(it.measure, *change)]
        for it, change in changed
    ]
    drawable = (it for it in trend.series if np.count_nonzero(~np.isnan(it.usual)) > 1)
    first = sorted(drawable, key=lambda it: (not it.shared_change, it.measure.quantity != "rate"))
    return Section(
        "cluster",
        "The whole cluster",
        [
            Table("", ["Parts", "Figure", ">Before", ">Now", ">Change"], rows),
            Charts([chart_of(it) for it in first[:MOST_CHARTS]], 1),
        ],
        "A change that most parts share names none of them. Look for a change of firmware, "
        "drivers, settings or load."
        if changed
        else "",
    )


def coverage_section(trend: Trend) -> Section:
    compared = [
        [
            *(parts_of(it.measure), name_of(it.measure), day(it.times[0]), day(it.times[-1])),
            *map(text.number, (len(it.times), it.judged, it.parts - it.judged)),
        ]
        for it in trend.series
    ]
    headings = ["Parts", "Figure", "From", "To", ">Runs", ">Judged", ">Too few results"]
    return Section(
        "compared",
        "What was compared",
        [
            Table("", headings, compared, "A test has a new row once its traffic changes."),
            Table("Tests that judge no NIC", ["Test", "Why"], [*trend.history.left_out.items()]),
            Paragraph(METHOD),
        ],
    )


def runs_section(trend: Trend) -> Section:
    history = trend.history
    runs: list[list[Cell]] = [
        [day(it.started), Badge(it.verdict), text.number(it.hosts), str(it.path)]
        for it in history.runs
    ]
    copies = [f"{it}: is a copy of another of the files" for it in history.copies]
    older = f"{text.counted(history.too_old, 'older run')} did not fit in the memory set aside."
    return Section(
        "runs",
        "Runs",
        [
            Table("Files that were left out", [""], [[it] for it in history.unread + copies]),
            Table("Latest first", ["Began, UTC", "Verdict", ">Hosts", "File"], runs, folded=True),
            Paragraph(older if history.too_old else ""),
        ],
    )


def is_judged(trend: Trend) -> bool:
    return any(it.judged for it in trend.series)


def headline(trend: Trend) -> str:
    if not is_judged(trend):
        return f"Too early to tell: no NIC or link has {LEAST_RESULTS} results that can be compared"
    names = {(it.name, it.series.measure.side == "link") for it in trend.drifting}
    links = sum(is_link for _, is_link in names)
    counts = {"NIC": len(names) - links, "link": links}
    subject = " and ".join(text.counted(count, noun) for noun, count in counts.items() if count)
    words = f"{subject or 'No NIC or link that could be judged'} "
    words += "are drifting" if len(names) > 1 else "is drifting"
    changed = any(it.shared_change for it in trend.series)
    return words + ("; the whole cluster has changed" if changed else "")


def render(trend: Trend) -> str:
    runs = trend.history.runs
    sections = (
        it(trend) for it in (drift_section, cluster_section, coverage_section, runs_section)
    )
    has_changed = trend.drifting or any(it.shared_change for it in trend.series)
    return document(
        "trend.html",
        headline=headline(trend),
        tone="warn" if has_changed else "pass" if is_judged(trend) else "incomplete",
        period=f"{text.counted(len(runs), 'run')} from {day(runs[-1].started)} "
        f"to {day(runs[0].started)} UTC",
        unread=len(trend.history.unread),
        sections=[it for it in sections if it.parts],
    )
