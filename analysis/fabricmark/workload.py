"""The figures of one workload of one case."""

import json
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from fabricmark.file import Array, ResultFile, Row, native
from fabricmark.flows import Flows, is_failure, read_flows
from fabricmark.latency import TIMES, Latency
from fabricmark.legacy.flow_sums import FlowSums
from fabricmark.legacy.summaries import summarise
from fabricmark.summary import Summary


@dataclass(frozen=True, eq=False)
class Case:
    number: int
    name: str
    test: str
    verdict: str
    reason: str | None
    # These are the finished windows that count towards its figures, so no trials or retests.
    windows: list[Row]
    record: Row
    # These are the swept settings that its name shows.
    swept: dict[str, str]
    # This counts from 1 among the cases of the same test and swept values.
    occurrence: int
    # The victims of a congestion study ran alone in it.
    is_baseline: bool

    @property
    def window_numbers(self) -> list[int]:
        return [window["window"] for window in self.windows]

    @property
    def repeats(self) -> list[list[Row]]:
        return [list(its) for _, its in groupby(self.windows, lambda window: window["repeat"])]

    def worst(self, figure: str) -> float | None:
        known = (window[figure] for window in self.windows if window[figure] is not None)
        return max(known, default=None)


@dataclass(eq=False)
class Workload:
    """Whatever was not measured is None, or NaN in an array."""

    file: ResultFile
    case: Case
    record: Row
    # Its case has no other workload.
    is_alone: bool
    stored: Summary | None
    # This is its row of `summaries/jobs`, which only a job in a finished case has.
    job: Row | None = None

    @cached_property
    def settings(self) -> Row:
        try:
            return dict(json.loads(self.record["settings"]))
        except (TypeError, ValueError):
            raise self.file.damaged(
                f"the settings of case {self.case.number} are not JSON"
            ) from None

    @cached_property
    def summary(self) -> Summary:
        if not self.case.windows:
            return Summary()
        return self.stored or summarise(self.file, self.record, self.case.repeats)

    def flows(self) -> Flows:
        """Reads them anew each time, since there may be millions."""
        if self.stored:
            return read_flows(self.file, self.record, self.case.window_numbers)
        return FlowSums(self.file, self.record, self.case.repeats).flows

    def figure(self, column: str) -> float | None:
        """Takes the name of a column of `summaries/workloads`."""
        return self.summary.figures.get(column)

    def count(self, column: str) -> int:
        return int(self.figure(column) or 0)

    def by_repeat(self, column: str) -> list[float]:
        """Takes the name of a column of `summaries/repeats`, and leaves out its nulls."""
        return list(self.summary.lists["repeats"][column].dropna()) if self.case.windows else []

    def by_endpoint(self, column: str) -> Array:
        """Takes a column of `summaries/endpoints`, which lacks ranks that a resumed run gained."""
        cells = self.summary.lists["endpoints"][column].to_numpy()
        later = self.file.length("endpoints") - len(cells)
        return np.append(cells, np.full(later, False if cells.dtype == bool else np.nan))

    def histogram(self, timed: str = "due") -> Latency | None:
        name, buckets = TIMES[timed], self.summary.lists.get("histograms")
        if buckets is None or not self.count(f"{name}_count"):
            return None
        return Latency(self.summary.figures, name, buckets[buckets["timed"] == timed])

    @cached_property
    def streams(self) -> list[Row]:
        """The rows of `summaries/streams`, which collectives and copies have in place of flows."""
        table = self.summary.lists.get("streams")
        rows = [] if table is None else table.to_dict("records")
        return [{str(name): native(cell) for name, cell in row.items()} for row in rows]

    @property
    def is_collective(self) -> bool:
        return any(it["from_rank"] is None and it["to_rank"] is None for it in self.streams)

    @property
    def gbps(self) -> float | None:
        return self.figure("gbps")

    @property
    def flow_count(self) -> int:
        return self.count("flow_count")

    @property
    def failed_flows(self) -> int:
        return self.count("failed_flows")

    @property
    def number(self) -> int:
        return int(self.record["workload"])

    @property
    def name(self) -> str:
        return str(self.record["name"])

    @property
    def title(self) -> str:
        return self.case.name if self.is_alone else f"{self.case.name}: {self.name}"

    @property
    def measures_bandwidth(self) -> bool:
        return bool(self.record["measure"] == "bandwidth") and not self.is_job

    @property
    def is_job(self) -> bool:
        """Its answer is a time. Its flows rest by design, so their rates say nothing of a NIC."""
        return bool(self.settings.get("traffic")) or self.settings.get("job", "none") != "none"

    def job_figure(self, column: str) -> float | None:
        """Takes the name of a column of `summaries/jobs`."""
        return self.job[column] if self.job else None

    @property
    def is_probe(self) -> bool:
        """A few messages that only have to arrive, as the preflight's. Their rate means nothing."""
        return self.settings.get("expect") == "works" and bool(self.case.record.get("iterations"))

    @property
    def breadth(self) -> int:
        """The number of its flows or streams."""
        return self.flow_count + len(self.streams)

    @property
    def failures(self) -> int:
        return self.failed_flows + sum(is_failure(stream["status"]) for stream in self.streams)

    @property
    def limiting_sides(self) -> list[str]:
        """The directions in which the fewest NICs carry the load: rx for an incast."""
        counts = {side: self.by_endpoint(f"has_{side}_flow").sum() for side in ("tx", "rx")}
        return [side for side, count in counts.items() if count == min(counts.values())]

    @property
    def median_endpoint_gbps(self) -> float | None:
        """A rate that does not depend on the cluster's size: for NCCL, the bus bandwidth."""
        if self.is_collective:
            return self.figure("bus_gbps")
        if self.flow_count:
            return self.figure(f"endpoint_{self.limiting_sides[-1]}_gbps_median")
        rates = [stream["gbps"] for stream in self.streams if stream["gbps"] is not None]
        return float(np.median(rates)) if rates else None
