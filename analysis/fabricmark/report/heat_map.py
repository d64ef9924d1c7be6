"""Transmitter against receiver. `assets/heat_map.js` draws what is chosen here."""

import base64
import json
from collections.abc import Iterator
from itertools import groupby, islice

import numpy as np

from fabricmark.file import Array, Row
from fabricmark.flows import Flows
from fabricmark.report import charts, text
from fabricmark.report.overview import Finding
from fabricmark.report.parts import Chart, Charts, Section, Table, case_title, left_out
from fabricmark.report.text import natural
from fabricmark.run import Run
from fabricmark.workload import Workload

# Up to here a cell is one flow. Beyond it a cell is a block, which shows its worst flow.
MOST_SINGLE_ENDPOINTS = 256
MOST_BLOCKS = 128
# A browser takes many seconds to draw more.
MOST_DOTS = 4096
BYTE_BUDGET = 8_000_000
FLOWS_PER_STEP = 1 << 20
MOST_MARKS = 12
MOST_CAUSES = 20


def natural_places(names: list[str]) -> Array:
    """Gives numbers that sort as the names do."""
    alike = groupby(sorted(set(names), key=natural), natural)
    places = {name: place for place, (_, its) in enumerate(alike) for name in its}
    return np.array([places[it] for it in names])


def groupings(run: Run) -> list[Row]:
    """Each way to arrange the endpoints that differs from the others."""
    endpoints = run.endpoints
    switches = endpoints["switch"] if "switch" in endpoints else [None] * len(endpoints)
    labels = {
        "host": list(endpoints["host"]),
        "rail": [f"rail {it}" for it in endpoints["rail"]],
        "switch": [it if isinstance(it, str) else "no known switch" for it in switches],
    }
    by_host = (endpoints["rail"].to_numpy(), natural_places(labels["host"]))
    found = []
    for name, groups in labels.items():
        short = {it: charts.short(it, 24) for it in set(groups)}
        if name == "host" or 1 < len(short) < len(groups):
            order = np.lexsort((*by_host, natural_places(groups))).tolist()
            found.append({"name": name, "order": order, "groups": [short[it] for it in groups]})
    return found


def block_size(endpoints: int) -> int:
    """The size is a power of two, so that blocks keep to the usual hosts and switches."""
    if endpoints <= MOST_SINGLE_ENDPOINTS:
        return 1
    return 1 << (-(-endpoints // MOST_BLOCKS) - 1).bit_length()


def steps(count: int) -> Iterator[slice]:
    return (slice(first, first + FLOWS_PER_STEP) for first in range(0, count, FLOWS_PER_STEP))


def worst_of_each_block(flows: Flows, badness: Array, order: list[int], block: int) -> Array:
    """Returns places in `flows`."""
    block_of = np.argsort(order) // block
    side = int(block_of.max()) + 1
    worst, place = np.full(side * side, -np.inf), np.full(side * side, -1)
    for step in steps(len(badness)):
        transmitters, receivers = flows.data_ends(step)
        cells = block_of[transmitters] * side + block_of[receivers]
        worse = np.flatnonzero(badness[step] > worst[cells])
        worse = worse[np.argsort(badness[step][worse])]
        # The last of each cell is its worst.
        _, last = np.unique(cells[worse][::-1], return_index=True)
        worse = worse[::-1][last]
        worst[cells[worse]], place[cells[worse]] = badness[step][worse], step.start + worse
    return place[place >= 0]


def packed(numbers: Array, kind: str) -> str:
    return base64.b64encode(numbers.astype(kind).tobytes()).decode()


def unit_of(rates: Array) -> tuple[str, float]:
    return text.rate_unit(float(np.nan_to_num(rates).max(initial=0)))


def marks_for(run: Run, workload: Workload, findings: list[Finding]) -> list[Row]:
    """The NICs that this case's findings name."""
    named = {it.part for it in findings}
    ranks = {name: rank for rank, name in enumerate(run.endpoint_names) if name in named}
    marks = [
        {"rank": ranks[it.part], "side": side}
        for it in findings
        if it.part in ranks and workload.case in it.cases
        if not it.is_suspicion and not it.is_about_an_unmeasured_nic
        for side in ("tx", "rx")
        if it.record["direction"] in (side, "both")
    ]
    return marks[:MOST_MARKS]


def heat_map(run: Run, workload: Workload, orders: list[Row], findings: list[Finding]) -> Chart:
    flows, is_rate = workload.flows(), workload.measures_bandwidth
    figures = flows.gbps if is_rate else np.where(flows.status > 0, np.nan, flows.latency_us_mean)
    block = block_size(len(run.endpoints))
    has_every_dot = len(run.endpoints) <= MOST_DOTS
    kept = np.arange(len(figures) if block == 1 else 0)
    if block > 1:
        # A flow without a figure is worse than any with one, and a failed one is the worst.
        badness = (-figures if is_rate else figures).astype(np.float32)
        badness[np.isnan(figures)] = 1e30
        badness[flows.status >= flows.first_failure] = 2e30
        worst = [worst_of_each_block(flows, badness, it["order"], block) for it in orders]
        kept = np.unique(np.concatenate(worst))
    transmitters, receivers = flows.data_ends(kept)
    totals = {it: workload.by_endpoint(f"{it}_gbps") for it in ("tx", "rx") if is_rate}
    unit, factor = unit_of(figures[kept]) if is_rate else ("µs", 1.0)
    total_unit, total_factor = unit_of(np.array(list(totals.values())))
    spec = {
        **{"quantity": "goodput" if is_rate else "mean latency", "unit": unit},
        **{"high_is_good": is_rate, "block": block, "has_every_dot": has_every_dot},
        **{"tx": packed(transmitters, "<u4"), "rx": packed(receivers, "<u4")},
        **{
            "values": packed(figures[kept] * factor, "<f8"),
            "status": packed(flows.status[kept], "u1"),
        },
        "statuses": [charts.plain(name.replace("_", " ")) for name in flows.statuses],
        "first_failure": flows.first_failure,
        "totals": {side: packed(its * total_factor, "<f8") for side, its in totals.items()},
        "total_unit": total_unit,
        "marks": marks_for(run, workload, findings),
    }
    notes = [
        f"{text.counted(workload.flow_count, 'flow')}, of which {workload.failed_flows:,} failed."
    ]
    if block > 1:
        notes.append(
            f"A cell is a block of {block} by {block} endpoints, and shows its worst flow."
        )
    if is_rate:
        which = (
            "each endpoint's total" if has_every_dot else "each block's lowest and highest total"
        )
        notes.append(f"The dots at the edges are {which}.")
    if is_rate and (coarse := workload.count("coarse_flows")):
        notes.append(f"In {text.counted(coarse, 'flow')}, one completion is over 1% of the figure.")
    if spec["marks"]:
        notes.append("Arrows mark the NICs that a finding names.")
    if workload.record["op"] == "read":
        notes.append("These are reads, so the receiver is the initiator.")
    if workload.record["op"] == "mix":
        notes.append("In this mix, a cell's row is the initiator, whichever way the data went.")
    return Chart(case_title(workload.case, workload.title), {"heat_map": spec}, " ".join(notes))


def causes_of(run: Run, workload: Workload) -> Iterator[tuple[str, str]]:
    windows, seen = workload.case.window_numbers, set()
    for block in run.file.blocks("flow_errors", ("src", "dst", "cause"), windows, workload.number):
        ends = (block["src"], block["dst"])[:: -1 if workload.record["op"] == "read" else 1]
        for tx, rx, cause in zip(*ends, block["cause"], strict=True):
            if (tx, rx) not in seen:
                seen.add((tx, rx))
                yield f"{run.name_of(tx)} → {run.name_of(rx)}", cause


def failures_table(run: Run) -> Table:
    rows = [
        [case_title(workload.case, workload.title), *failure]
        for workload in run.workloads
        if workload.failed_flows
        for failure in islice(causes_of(run, workload), MOST_CAUSES)
    ]
    note = f"At most {MOST_CAUSES} of each case. For all: fabricmark show RUN.h5 --csv flows"
    return Table("Why flows failed", ("Case", "Flow", "Cause"), rows, note, len(rows) > 8, 200)


def section(run: Run, workloads: list[Workload], findings: list[Finding], share: float) -> Section:
    """`workloads` are in the order of their interest. The run has `share` of the page's bytes."""
    orders = groupings(run)
    wanted = [it for it in workloads if it.flow_count and not it.is_job]
    drawn: list[Chart] = []
    spent = 0
    while len(drawn) < len(wanted) and spent < BYTE_BUDGET * share:
        drawn.append(heat_map(run, wanted[len(drawn)], orders, findings))
        spent += len(json.dumps(drawn[-1].figure))
    note = left_out(case_title(it.case, it.title) for it in wanted[len(drawn) :])
    return Section(
        "heat-map",
        "Who sent to whom",
        [Charts(drawn, 1, note), failures_table(run)],
        "Rows send the data and columns receive it, so a bad sender is a dark row and a bad "
        "receiver a dark column. Point at a cell for its flow.",
    )
