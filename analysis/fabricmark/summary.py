"""What a workload's windows add up to, as the tables under `summaries/` hold it."""

from dataclasses import dataclass, field

import pandas as pd

from fabricmark.file import ResultFile, Row

LISTS = ("endpoints", "repeats", "histograms", "streams")


@dataclass
class Summary:
    # This is its row of `summaries/workloads`.
    figures: Row = field(default_factory=dict)
    # This has its rows of each table in LISTS that has any.
    lists: dict[str, pd.DataFrame] = field(default_factory=dict)


def read_summaries(file: ResultFile) -> dict[tuple[int, int], Summary]:
    """The keys are the case and the workload. A case that was cut short has no summary."""
    found = {(it["case"], it["workload"]): Summary(it) for it in file.rows("summaries/workloads")}
    for name in LISTS if found else ():
        for _, rows in file.frame(f"summaries/{name}").groupby(["case", "workload"]):
            found[rows["case"].iloc[0], rows["workload"].iloc[0]].lists[name] = rows
    return found
