"""Plotly figures in one style, as plain data."""

import html
import math
from collections.abc import Iterable, Sequence
from typing import Any

Spec = dict[str, Any]

# This is Okabe and Ito's palette. Markers differ too, for a printout in grey.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
MARKERS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "star", "cross", "x")
GREY = "#6b7280"


def plain(label: str) -> str:
    """Plotly reads tags in every label."""
    return html.escape(label, quote=False)


def short(label: str, most: int = 48) -> str:
    return plain(label if len(label) <= most else f"{label[: most // 2]}…{label[-most // 2 :]}")


def values(numbers: Iterable[Any]) -> list[float | None]:
    return [None if it is None or not math.isfinite(it) else float(f"{it:.9g}") for it in numbers]


def axis(title: str, log: bool = False, **more: Any) -> Spec:
    scale = {"type": "log"} if log else {"type": "linear", "rangemode": "tozero"}
    return {
        "title": {"text": title + (", log scale" if log else ""), "standoff": 8},
        **scale,
        **{"gridcolor": "#e5e7eb", "zerolinecolor": "#9ca3af", "automargin": True},
        **{"ticks": "outside", "ticklen": 6, "tickcolor": "#e5e7eb"},
        **{"exponentformat": "none", "separatethousands": True, "hoverformat": ".4~r"},
        **more,
    }


def log_axis(title: str, numbers: Iterable[float | None]) -> Spec:
    """Labels the ticks itself, since Plotly would give only their first digit."""
    known = [value for value in numbers if value] or [1]
    low, high = math.log10(min(known)), math.log10(max(known))
    steps = (1,) if high - low > 3 else (1, 2, 5) if high - low > 0.8 else (1, 1.5, 2, 3, 5, 7)
    ticks = [
        s * 10.0**power for power in range(math.floor(low) - 1, math.ceil(high) + 1) for s in steps
    ]
    labels = [f"{tick:,.12g}" for tick in ticks]
    return axis(title, True, tickvals=ticks, ticktext=labels, range=[low - 0.15, high + 0.15])


def labelled_axis(title: str, labels: Sequence[str], **more: Any) -> Spec:
    """Puts the labels at 0, 1, 2 and so on, since a category axis would merge equal names."""
    ticks: Spec = {"tickvals": list(range(len(labels))), "ticktext": [short(it) for it in labels]}
    return axis(title, **ticks, showgrid=False, zeroline=False, rangemode="normal", **more)


def line(index: int, name: str, x: Iterable[Any], y: Iterable[Any], **more: Any) -> Spec:
    """The index chooses the colour and the marker."""
    colour = COLOURS[index % len(COLOURS)]
    return {
        **{"type": "scatter", "mode": "lines+markers", "name": short(name, 70)},
        **{"x": values(x), "y": values(y), "cliponaxis": False},
        "line": {"color": colour, "width": more.pop("width", 2), "dash": more.pop("dash", "solid")},
        "marker": {"color": colour, "size": 7, "symbol": MARKERS[index % len(MARKERS)]},
        **more,
    }


def bars(index: int, name: str, lengths: Sequence[float | None], labels: list[str]) -> Spec:
    """Draws horizontal bars, for a y axis from `labelled_axis`."""
    return {
        **{"type": "bar", "orientation": "h", "name": short(name), "hoverinfo": "text+name"},
        **{"x": values(lengths), "y": list(range(len(lengths)))},
        **{"text": [plain(it) for it in labels], "textposition": "outside", "cliponaxis": False},
        "marker": {"color": COLOURS[index % len(COLOURS)]},
    }


def figure(traces: list[Spec], x: Spec, y: Spec, height: int = 340, **layout: Any) -> Spec:
    return {
        "data": traces,
        "layout": {
            **{"xaxis": x, "yaxis": y, "height": height, "showlegend": True},
            "margin": {"l": 70, "r": 20, "t": 24, "b": 50},
            "hovermode": "closest",
            **layout,
        },
    }


def bar_figure(traces: list[Spec], x_title: str, labels: Sequence[str], **layout: Any) -> Spec:
    longest = max((x for trace in traces for x in trace["x"] if x), default=1)
    height = 100 + len(labels) * (14 + 18 * sum(trace["type"] == "bar" for trace in traces))
    y = labelled_axis("", labels, range=[len(labels) - 0.5, -0.5])
    return figure(traces, axis(x_title, range=[0, longest * 1.2]), y, height, **layout)
