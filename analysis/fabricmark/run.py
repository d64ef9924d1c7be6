"""A run, as pandas tables that are read when they are first used."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from fabricmark.file import Array, ResultFile, Row
from fabricmark.legacy.old_formats import is_old, swept_in_name
from fabricmark.links import read_links
from fabricmark.ports import read_ports
from fabricmark.studies import STUDY_FIGURES, Studies
from fabricmark.summary import read_summaries
from fabricmark.workload import Case, Workload

FIGURES = (
    *("gbps", "mops", "sent_gbps", "loss", "negotiated_gbps", "expected_gbps", "share_of_expected"),
    *(f"flow_gbps_{it}" for it in ("min", "median", "max")),
    *(f"latency_us_{it}" for it in ("mean", "p50", "p90", "p99", "p999", "p9999", "max")),
    *("algorithm_gbps", "bus_gbps"),
)
COUNTS = {"flow_count": "Int64", "failed_flows": "Int64", "sums_both_directions": "boolean"}
JOB_FIGURES = (
    *("completion_seconds", "ideal_seconds", "completion_ratio", "offered_load"),
    *(f"{kind}_{it}" for kind in ("transfer_us", "slowdown") for it in ("p50", "p99", "max")),
)
JOB_COUNTS = {
    **dict.fromkeys(("transfers", "unfinished_transfers", "unstarted_transfers"), "Int64"),
    "completion_is_lower_bound": "boolean",
}
TYPES = {
    **dict.fromkeys(("seconds", "start_skew_us", *FIGURES, *JOB_FIGURES), "float64"),
    **dict.fromkeys(STUDY_FIGURES, "float64"),
    **JOB_COUNTS,
    **{"size": "Int64", "baseline": "Int64", **COUNTS},
}


def load(path: str | os.PathLike[str]) -> "Run":
    """Opens a result file. Raises ResultError if it is truncated, foreign or of a newer format."""
    return Run(ResultFile(path))


def case_row(workload: Workload, studies: Studies) -> Row:
    case, record = workload.case, workload.record
    return {
        **{"case": case.number, "name": case.name, "test": case.test},
        **{"verdict": case.verdict, "reason": case.reason, "baseline": case.record.get("baseline")},
        **{"workload": workload.number, "workload_name": workload.name},
        **{name: record[name] for name in ("pattern", "transport", "op", "size", "measure")},
        **{name: workload.figure(name) for name in COUNTS},
        "seconds": sum(window["seconds"] for window in case.windows) if case.windows else None,
        "start_skew_us": case.worst("start_skew_us"),
        **{name: workload.figure(name) for name in FIGURES},
        **{name: workload.job_figure(name) for name in (*JOB_FIGURES, *JOB_COUNTS)},
        **{name: studies.figure(workload, name) for name in STUDY_FIGURES},
        "settings": workload.settings,
    }


def swept_value(key: str, in_case: list[Workload]) -> object:
    """A number is in bytes or seconds, or is a share of 1. A key may be WORKLOAD.SETTING."""
    owner, _, setting = key.rpartition(".")
    values = (it.settings.get(setting) for it in in_case if owner in ("", it.name))
    numbers = (it for it in values if isinstance(it, int | float) and not isinstance(it, bool))
    shown = in_case[0].case.swept[key]
    is_share = re.fullmatch(r"[0-9]+(\.[0-9]+)?(e-?[0-9]+)?%", shown)
    return next(numbers, float(shown[:-1]) / 100 if is_share else shown)


class Run:
    """Holds the file open until `close`, or the end of a `with` block."""

    def __init__(self, file: ResultFile) -> None:
        self.file = file

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"fabricmark.load({self.file.path!r})"

    def close(self) -> None:
        self.file.close()

    @cached_property
    def info(self) -> Row:
        """The root's attributes, with `settings` as a dict, and the run's verdict and reason."""
        endings = self.file.rows("verdicts/run")
        unended = {"verdict": "incomplete", "reason": "the run is still going, or was killed"}
        try:
            settings = json.loads(self.file.attributes["settings"])
        except (KeyError, TypeError, ValueError):
            raise self.file.damaged("its settings are not JSON") from None
        return {**self.file.attributes, "settings": settings, **(endings or [unended])[-1]}

    @property
    def verdict(self) -> str:
        return str(self.info["verdict"])

    def table(self, name: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """Any table as it is stored, trials and retests included."""
        if name not in (names := self.file.table_names()):
            raise KeyError(f"{self.file.path} has no table {name}; it has {', '.join(names)}")
        return self.file.frame(name, columns)

    @cached_property
    def endpoints(self) -> pd.DataFrame:
        return self.file.frame("endpoints")

    @cached_property
    def findings(self) -> pd.DataFrame:
        return self.file.frame("verdicts/findings")

    @cached_property
    def switches(self) -> pd.DataFrame:
        """Like the three tables below, this is empty if the run had no map of the fabric."""
        return self.file.frame("fabric/switches")

    @cached_property
    def nics(self) -> pd.DataFrame:
        return self.file.frame("fabric/nics")

    @cached_property
    def cables(self) -> pd.DataFrame:
        return self.file.frame("fabric/cables")

    @cached_property
    def forwarding(self) -> pd.DataFrame:
        return self.file.frame("fabric/forwarding")

    @cached_property
    def ports(self) -> pd.DataFrame:
        """A row for each port of a switch or NIC that was read, with its counts over the run."""
        return read_ports(self.file)

    @cached_property
    def modules(self) -> pd.DataFrame:
        """The figures of the NICs' optical modules."""
        return self.file.frame("fabric/modules")

    @cached_property
    def links(self) -> pd.DataFrame:
        """A row for each direction of each trunk that was judged, with its state and its load."""
        return read_links(self.file)

    @cached_property
    def cases(self) -> pd.DataFrame:
        """A row for each workload of each planned case, with its figures over all its windows.

        Each swept key is a column, behind "swept_" if another column has that name.
        """
        rows = []
        for case, members in groupby(self.workloads, lambda it: it.case):
            in_case = list(members)
            swept = {key: swept_value(key, in_case) for key in case.swept}
            for row in (case_row(it, self.studies) for it in in_case):
                rows.append(row | {f"swept_{k}" if k in row else k: v for k, v in swept.items()})
        table = pd.DataFrame(rows)
        return table.astype({name: TYPES[name] for name in TYPES if name in table})

    @cached_property
    def studies(self) -> Studies:
        return Studies(self.file, self.windows)

    @cached_property
    def transfers(self) -> pd.DataFrame:
        """A row for each transfer of each window of a job, with its case and its slowdown."""
        table = self.file.frame("transfers")
        if table.columns.empty:
            return table
        cases = np.array([row["case"] for row in self.windows])
        table = table[table["window"] < len(cases)]
        slowdown = (table["completion_us"] / table["ideal_us"]).clip(lower=1)
        return table.assign(case=cases[table["window"]], slowdown=slowdown)

    @cached_property
    def flows(self) -> pd.DataFrame:
        """A row for each flow of each case, over all its windows."""
        numbers = [case.number for case in self.case_list] or [0]
        return pd.concat([self.flows_of(number) for number in numbers], ignore_index=True)

    def flows_of(self, case: int) -> pd.DataFrame:
        """One case's part of `flows`, for a run whose flows do not fit in memory."""
        if not 0 <= case < len(self.case_list):
            raise IndexError(f"{self.file.path} has cases 0 to {len(self.case_list) - 1}")
        parts = []
        for workload in (it for it in self.workloads if it.case.number == case):
            flows = workload.flows()
            tx, rx = flows.data_ends()
            columns = {
                **{"case": np.int32(case), "workload": np.int32(workload.number)},
                **{"src": flows.src, "dst": flows.dst},
                **{"tx": tx, **self._names_of(tx, "tx_"), "rx": rx, **self._names_of(rx, "rx_")},
                "status": pd.Categorical.from_codes(flows.status, pd.Index(flows.statuses)),
                "bytes": pd.arrays.IntegerArray(flows.bytes, flows.bytes < 0),
                **{"seconds": flows.seconds, "gbps": flows.gbps, "coarse": flows.coarse},
            }
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """The time series, with a `gbps` column. A null `peer` marks the sum of a rank's flows."""
        table = self._measurements("samples")
        return table.assign(gbps=table["bytes"] * 8e-9 / table["seconds"])

    @cached_property
    def counters(self) -> pd.DataFrame:
        """The NIC counters that moved, by window. Empty for format 1."""
        return self._measurements("counters")

    @cached_property
    def windows(self) -> list[Row]:
        return self.file.rows("windows")

    @cached_property
    def case_list(self) -> list[Case]:
        verdicts = {row["case"]: row for row in self.file.rows("verdicts/cases")}
        windows = defaultdict(list)
        for window in self.windows:
            if not window["trial"] and not window["retest"]:
                windows[window["case"]].append(window)
        swept: dict[int, dict[str, str]] = defaultdict(dict)
        for row in self.file.rows("swept"):
            swept[row["case"]][row["key"]] = row["value"]
        cases = []
        seen: Counter[tuple[object, ...]] = Counter()
        rows = self.file.rows("cases")
        baselines = {row.get("baseline") for row in rows}
        for number, row in enumerate(rows):
            ending = verdicts.get(number, {"verdict": "incomplete", "reason": None})
            named = (number, row["name"] or "", row["test"] or "")
            values = swept_in_name(*named[1:]) if is_old(self.file.format) else swept[number]
            seen[key := (row["test"], number in baselines, *values.items())] += 1
            outcome = (ending["verdict"], ending["reason"], windows[number])
            cases.append(Case(*named, *outcome, row, values, seen[key], number in baselines))
        return cases

    def case(self, number: int) -> Case:
        """Takes a number that the file gave."""
        if not 0 <= number < len(self.case_list):
            raise self.file.damaged("a row refers to a case that is not there")
        return self.case_list[number]

    def name_of(self, rank: int) -> str:
        """Takes a rank that the file gave."""
        if not 0 <= rank < len(self.endpoint_names):
            raise self.file.damaged("a row refers to a rank that is not there")
        return self.endpoint_names[rank]

    @cached_property
    def workloads(self) -> list[Workload]:
        records, stored = self.file.rows("workloads"), read_summaries(self.file)
        counts = Counter(it["case"] for it in records)
        jobs = {(it["case"], it["workload"]): it for it in self.file.rows("summaries/jobs")}
        workloads = []
        for record in records:
            case, key = self.case(record["case"]), (record["case"], record["workload"])
            is_alone = counts[case.number] == 1
            workloads.append(
                Workload(self.file, case, record, is_alone, stored.get(key), jobs.get(key))
            )
        return workloads

    @cached_property
    def endpoint_names(self) -> list[str]:
        """HOST:DEVICE by rank, with a number behind it where ranks share a NIC."""
        names, seen = [], defaultdict[str, int](int)
        for row in self.file.each_row("endpoints", ("host", "device")):
            name = f"{row['host']}:{row['device']}"
            seen[name] += 1
            names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
        return names

    @cached_property
    def subnets(self) -> dict[tuple[str, str], str | None]:
        """The subnet of each NIC that has that fact, by its host and device."""
        facts = self.file.each_row("environment", name=["subnet"])
        return {(it["host"], it["device"]): it["value"] for it in facts}

    def _names_of(self, ranks: Array, prefix: str = "") -> Row:
        names = ("host", "device")
        return {prefix + name: pd.Categorical(self.endpoints[name])[ranks] for name in names}

    def _measurements(self, name: str) -> pd.DataFrame:
        """A table without trials and retests, and with each row's case, host and device."""
        table = self.file.frame(name)
        if table.columns.empty:
            return table
        others = [row["window"] for row in self.windows if row["trial"] or row["retest"]]
        table = table[~table["window"].isin(others)].reset_index(drop=True)
        if "case" not in table:
            cases = {row["window"]: row["case"] for row in self.windows}
            table["case"] = table["window"].map(cases).astype("Int64")
        return table.assign(**self._names_of(table["rank"].to_numpy()))
