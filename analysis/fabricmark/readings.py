"""The figures of one run that can be followed over many."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from fabricmark.file import Array
from fabricmark.findings import joined, link_end
from fabricmark.legacy.old_formats import IMPLIED_SETTINGS
from fabricmark.links import CLEARED, ENDS, FAULTY
from fabricmark.nic_figures import NicFigures
from fabricmark.ports import ERRORS
from fabricmark.run import Run, load
from fabricmark.workload import Workload

# These settings, and the limits, judge or record traffic without changing it.
NOT_TRAFFIC = (
    *("expect", "blame", "retests", "optional", "seed", "repeat", "interval", "flow_timeout"),
    *("flow_samples", "flow_histograms", "flow_paths", "counters", "counter_interval"),
)
HOST_STATES = {"good": CLEARED, "bad": FAULTY}
NOT_CLEARED = "not cleared"
# A lane is not in use if it has no light, or is this far under its alarm limit.
NO_LIGHT_DBM, UNUSED_DB = -30, 6


@dataclass(frozen=True)
class Measure:
    """Only figures of the same measure are compared."""

    # This is a key of `trend.SCALES`.
    quantity: str
    # This is tx, rx or both for a NIC, and `link` for one direction of a cable between switches.
    side: str
    # These are the settings of the test's traffic, and its name. Counters and light have neither.
    traffic: str = ""
    test: str = field(default="", compare=False)


@dataclass
class Readings:
    verdict: str
    hosts: int
    # Each measure has the names of its parts, and their figures.
    figures: dict[Measure, tuple[list[str], Array]] = field(default_factory=dict)
    # The run left each NIC's host, and each link, in this state.
    states: dict[str, str] = field(default_factory=dict)
    # Each test that gave no NIC's figure has the reason.
    left_out: dict[str, str] = field(default_factory=dict)

    def add(self, measure: Measure, figures: "pd.Series[float]") -> None:
        if len(known := figures[np.isfinite(figures.to_numpy(float))]):
            self.figures[measure] = (list(known.index), known.to_numpy(np.float32))


def identify(path: Path) -> tuple[pd.Timestamp, str]:
    """Returns when a run began, and what tells it from others of the same second."""
    with load(path) as run:
        first = run.file.raw("windows", "opened_unix_ns", slice(1)).tolist()
        started: pd.Timestamp = pd.to_datetime(str(run.info["started_utc"]), utc=True)
        if pd.isna(started):
            raise run.file.damaged("it does not say when it began")
        return started, f"{first} {run.info['command_line']}"


def traffic_of(workload: Workload) -> str:
    kept = {
        key: value
        for key, value in (IMPLIED_SETTINGS | workload.settings).items()
        if value != "auto" and key not in NOT_TRAFFIC and not key.startswith(("min_", "max_"))
    }
    return json.dumps(kept, sort_keys=True)


def link_names(links: pd.DataFrame) -> list[str]:
    rows = links[ENDS].astype(object).fillna("").itertuples(index=False)
    return [f"{link_end(*ends[:2])} → {link_end(*ends[2:])}" for ends in rows]


def why_left_out(workload: Workload) -> str | None:
    if not workload.is_alone:
        return "it runs beside other traffic"
    if workload.is_job:
        return "it times a job, and no single NIC"
    if not workload.flow_count:
        return "it measures GPUs, and no single NIC"
    return None


def own_figures(table: pd.DataFrame) -> pd.DataFrame:
    """Keeps the figures that one bad partner or uplink cannot lower.

    A rate needs a partner on the NIC's switch. Any way out of that is longer, so a latency needs
    two.
    """
    needed = np.where(table["quantity"] == "rate", 1, 2)
    is_own = ~table["is_total"] & (table["partners"] >= 2) & ~(table["neighbours"] < needed)
    return table[is_own & table["quantity"].isin(["rate", "p50"])]


def add_tests(readings: Readings, run: Run) -> None:
    nics, names = NicFigures(run), np.array(run.endpoint_names, object)
    link_rates = run.file.frame("verdicts/link_rates")
    for workload in (it for it in run.workloads if it.case.windows and not it.is_probe):
        if why := why_left_out(workload):
            readings.left_out[workload.title] = why
            continue
        test = (traffic_of(workload), workload.title)
        if len(link_rates):
            rows = link_rates[link_rates["case"] == workload.case.number]
            rates = pd.Series(rows["gbps"].to_numpy(), link_names(rows))
            readings.add(Measure("rate", "link", *test), rates)
        if workload.measures_bandwidth and nics.shares_nics(workload):
            readings.left_out[workload.title] = "each NIC's total depends on the other hosts"
            continue
        table = own_figures(pd.concat(nics.of(workload)))
        if table.empty:
            readings.left_out[workload.title] = "each NIC has too few partners on its own switch"
        for (quantity, side), rows in table.groupby(["quantity", "direction"]):
            figures = pd.Series(rows["figure"].to_numpy(), names[rows["rank"].to_numpy()])
            readings.add(Measure(str(quantity), str(side), *test), figures)


def counted_parts(run: Run) -> Iterator[tuple[str, str]]:
    """The side and the name of what each port's errors came over."""
    for port in run.file.rows_of(run.ports.iloc[:, :9], "fabric/ports"):
        if port["switch"] and port["peer_switch"]:
            sender = link_end(port["peer_switch"], port["peer_port"])
            yield "link", f"{sender} → {link_end(port['switch'], port['port'])}"
            continue
        side, end = ("tx", "peer_") if port["switch"] else ("rx", "")
        if port["rank"] is not None:
            yield side, run.name_of(port["rank"])
        else:
            yield side, joined(port[f"{end}host"], port[f"{end}device"])


def add_ports(readings: Readings, run: Run) -> None:
    if run.ports.empty:
        return
    counts = run.ports[[*ERRORS, "corrected_bits", "corrected_blocks", "bits", "seconds"]]
    counts = counts.astype(float).set_axis(pd.MultiIndex.from_tuples(list(counted_parts(run))))
    is_whole = (run.ports["gap"] == "none").to_numpy() & (counts.index.get_level_values(1) != "")
    for side, rows in counts[is_whole].groupby(level=0):
        sums = rows.groupby(level=1).sum(min_count=1)
        errors = sums[ERRORS].sum(axis=1, min_count=1)
        ber = sums["corrected_bits"] / sums["bits"]
        blocks = sums["corrected_blocks"][ber.isna()] / sums["seconds"]
        readings.add(Measure("errors", str(side)), errors / sums["seconds"] * 60)
        readings.add(Measure("corrected_bits", str(side)), ber)
        readings.add(Measure("corrected_blocks", str(side)), blocks)


def add_light(readings: Readings, run: Run) -> None:
    if (rows := run.modules).empty:
        return
    rows = rows[(rows["value"] >= NO_LIGHT_DBM) & ~(rows["value"] < rows["low_alarm"] - UNUSED_DB)]
    for side in ("tx", "rx"):
        weakest = rows[rows["quantity"] == f"{side}_power"].groupby("rank")["value"].min()
        readings.add(Measure("light", side), weakest.rename(index=run.name_of))


def states_of(run: Run) -> dict[str, str]:
    hosts = {it["host"]: it["standing"] for it in run.file.rows("verdicts/hosts")}
    nics = zip(run.endpoint_names, run.endpoints["host"], strict=True)
    links = zip(link_names(run.links), run.links["state"], strict=True)
    return {
        **{name: HOST_STATES.get(hosts.get(host, ""), NOT_CLEARED) for name, host in nics},
        **{name: state if state in (CLEARED, FAULTY) else NOT_CLEARED for name, state in links},
    }


def read(path: Path) -> Readings:
    with load(path) as run:
        readings = Readings(run.verdict, run.endpoints["host"].nunique(), states=states_of(run))
        for add in (add_tests, add_ports, add_light):
            add(readings, run)
        return readings
