"""What a section is made of. All text is plain: the template and `charts.plain` escape it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fabricmark.report import text
from fabricmark.workload import Case

MOST_ROWS = 500
ROWS_UNFOLDED = 40


@dataclass(frozen=True)
class Badge:
    # The word is a verdict, or an outcome of the comparison.
    word: str


Cell = str | Badge


@dataclass
class Table:
    title: str
    # A heading that starts with > is over numbers, which are set flush right.
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    folded: bool = False
    most_rows: int = MOST_ROWS
    kind: str = "table"

    def __post_init__(self) -> None:
        if len(self.rows) > self.most_rows:
            self.note += f" The first {self.most_rows:,} of {len(self.rows):,} rows are shown."
            self.rows = self.rows[: self.most_rows]
        self.folded = self.folded or len(self.rows) > ROWS_UNFOLDED
        filled = [
            column
            for column in range(len(self.headings))
            if any(row[column] not in ("", text.NULL) for row in self.rows)
        ]
        self.headings = [self.headings[column] for column in filled]
        self.rows = [[row[column] for column in filled] for row in self.rows]

    def __bool__(self) -> bool:
        return bool(self.rows)


@dataclass
class Chart:
    title: str
    # This holds Plotly's data and layout, or else what `heat_map.js` or `fabric.js` draws.
    figure: dict[str, Any]
    note: str = ""


@dataclass
class Charts:
    """The reader picks one, if there are more than `most_at_once`."""

    charts: list[Chart]
    most_at_once: int = 4
    note: str = ""
    kind: str = "charts"

    def __bool__(self) -> bool:
        return bool(self.charts)


@dataclass
class Paragraph:
    words: str
    kind: str = "paragraph"

    def __bool__(self) -> bool:
        return bool(self.words)


@dataclass
class Listing:
    """Text that keeps its lines, folded."""

    title: str
    lines: str
    kind: str = "listing"

    def __bool__(self) -> bool:
        return bool(self.lines)


@dataclass(frozen=True)
class Figure:
    """A cell of a `NicTable`."""

    value: str = ""
    # This is empty where the column's heading has it.
    held_to: str = ""
    # This is "missed" or "unjudged", and empty if it met what it was held to.
    outcome: str = ""
    # This is the run's number, if that is not the row's.
    run: int | None = None


@dataclass
class NicRow:
    name: str
    state: str
    run: int | None
    figures: list[Figure]


@dataclass
class NicTable:
    title: str
    # Each test has its name and its number of columns.
    tests: list[tuple[str, int]]
    # Each column has what it shows, its unit, and what most NICs were held to.
    columns: list[tuple[str, str, str]]
    rows: list[NicRow] = field(default_factory=list)
    has_runs: bool = False
    note: str = ""
    folded: bool = False
    kind: str = "nics"

    def __bool__(self) -> bool:
        return bool(self.rows and self.columns)


@dataclass
class Section:
    name: str
    title: str
    parts: list[Table | Charts | Paragraph | Listing | NicTable] = field(default_factory=list)
    intro: str = ""

    def __post_init__(self) -> None:
        self.parts = [part for part in self.parts if part]


def case_title(case: Case, title: str = "") -> str:
    """Cases count from 1, as on the terminal."""
    return f"[{case.number + 1}] {title or case.name}"


def left_out(titles: Iterable[str]) -> str:
    listed = text.some(titles)
    return listed and f"Left out to keep the page small: {listed}. Ask for one with --case N."
