"""The figures of congestion studies that are stored for each window, taken over a case."""

from collections import defaultdict
from statistics import fmean

from fabricmark.file import ResultFile, Row
from fabricmark.workload import Workload

STUDY_FIGURES = ("imbalance", "convergence_us", "found_burst_us")


class Studies:
    def __init__(self, file: ResultFile, windows: list[Row]) -> None:
        self.rows: dict[tuple[str, int], list[Row]] = defaultdict(list)
        for table in ("trunk_windows", "joins", "trials"):
            for row in file.rows(table):
                if row["window"] < len(windows):
                    self.rows[table, windows[row["window"]]["case"]].append(row)

    def figure(self, workload: Workload, name: str) -> float | None:
        """Takes one of STUDY_FIGURES."""

        def own(table: str) -> list[Row]:
            rows = self.rows[table, workload.case.number]
            return [it for it in rows if it.get("workload", workload.number) == workload.number]

        if name == "imbalance":
            known = [it[name] for it in own("trunk_windows") if it[name] is not None]
            return fmean(known) if known else None
        if name == "convergence_us":
            times = [it[name] for it in own("joins")]
            return None if None in times else max(times, default=None)
        # The last trial may rest longer than the others, and only checks them.
        trials = [it for it in own("trials") if it.get("burst_us")]
        periods = [it["burst_us"] + it["rest_us"] for it in trials]
        passed = (
            it["burst_us"]
            for it, period in zip(trials, periods, strict=True)
            if it["outcome"] == "passed" and period < 2 * periods[0]
        )
        return max(passed, default=None)

    def has_inexact_trunks(self, workload: Workload) -> bool:
        return any(it["doubt"] != "none" for it in self.rows["trunk_windows", workload.case.number])
