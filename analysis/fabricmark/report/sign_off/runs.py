"""The runs that a sign-off rests on, and the limits that they applied."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from fabricmark.report import text
from fabricmark.report.parts import Section, Table
from fabricmark.run import Run

MOST_NOTES = 100


def checksum(run: Run) -> str:
    digest = hashlib.sha256()
    with open(run.file.path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def run_numbers(numbers: Sequence[int], count: int) -> str:
    """A page of one run does not number it."""
    return text.some(map(str, dict.fromkeys(numbers))) if count > 1 else ""


def scenario_of(run: Run) -> str:
    tests = text.some(dict.fromkeys(case.test for case in run.case_list), 12)
    settings = run.info["settings"]
    labels = [f"{name}: {value}." for name, value in settings.get("labels", {}).items()]
    kind = "A retest." if run.file.length("retest/earlier_runs") else None
    return " ".join(filter(None, (kind, settings.get("description"), f"Tests: {tests}.", *labels)))


def runs_table(runs: Sequence[Run]) -> Table:
    rows = [
        [
            run_numbers([number], len(runs)),
            Path(run.file.path).name,
            text.moment(run.info["started_utc"]),
            text.duration(sum(it["seconds"] for case in run.case_list for it in case.windows)),
            text.as_ranges(run.endpoints["host"], 3),
            scenario_of(run),
            f"{run.info.get('version')}, {run.info.get('build')}",
        ]
        for number, run in enumerate(runs, 1)
    ]
    headings = (">Run", "File", "Started", ">Measured for", "Hosts", "Scenario", "fabricmark")
    return Table("", headings, rows, most_rows=len(rows))


def checksums_table(runs: Sequence[Run], checksums: Sequence[str]) -> Table:
    rows = [
        [run_numbers([number], len(runs)), Path(run.file.path).name, checksums[number - 1]]
        for number, run in enumerate(runs, 1)
    ]
    return Table("Checksums", (">Run", "File", "SHA-256"), rows, most_rows=len(rows))


def limits_table(runs: Sequence[Run]) -> Table:
    cases: dict[str, dict[str, None]] = defaultdict(dict)
    numbers: dict[str, list[int]] = defaultdict(list)
    for number, run in enumerate(runs, 1):
        for row in run.file.rows("verdicts/criteria"):
            if row["outcome"] != "skipped":
                cases[rule := row["rule"] or row["name"]][run.case(row["case"]).name] = None
                numbers[rule].append(number)
    rows = [[it, text.some(cases[it], 4), run_numbers(numbers[it], len(runs))] for it in cases]
    return Table("The limits that were applied", ("Limit", "Cases", ">Runs"), rows)


def section(runs: Sequence[Run], checksums: Sequence[str]) -> Section:
    noted: dict[str, list[int]] = defaultdict(list)
    for number, run in enumerate(runs, 1):
        for row in run.file.rows("notes"):
            noted[row["text"] or ""].append(number)
    rows = [[run_numbers(numbers, len(runs)), note] for note, numbers in noted.items()]
    notes = Table("Notes", ("Runs" if len(runs) > 1 else "", ""), rows, most_rows=MOST_NOTES)
    return Section("runs", "The runs", [runs_table(runs), checksums_table(runs, checksums), notes])
