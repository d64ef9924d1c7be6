"""The tables of a result file, as they are stored."""

import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any, BinaryIO, NoReturn

import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fabricmark.legacy.old_formats import IMPLIED, is_old
from fabricmark.legacy.text_heaps import has_zeroed_text_heap

if sys.platform != "win32":
    import fcntl

NAME = "fabricmark"
NEWEST_FORMAT = 4
ROWS_PER_BLOCK = 1 << 20
# A row takes ten times the memory or more once its cells are Python's objects.
DECODED_ROWS_PER_BLOCK = 1 << 15
# Stored text is padded to its column's longest, so it is decoded in pieces of this size.
TEXT_BYTES_PER_BLOCK = 1 << 24

Array = NDArray[Any]
Block = dict[str, Array]
Row = dict[str, Any]

FOLDERS = ("fabric", "verdicts", "summaries")
ALWAYS_THERE = ("endpoints", "cases", "workloads", "windows", "flows", "totals", "verdicts/run")
# h5py turns the errors of HDF5 into any of these.
HDF5_ERRORS = (OSError, KeyError, RuntimeError, TypeError, ValueError)


class ResultError(Exception):
    """A file cannot be read as a result. The message is one line, with the cause and a remedy."""


class Columns(dict[str, Any]):
    """Cells by column. A column that should be there, and is not, is damage."""

    __slots__ = ("file", "table")

    def __init__(self, file: "ResultFile", table: str, cells: Iterable[tuple[str, Any]]) -> None:
        super().__init__(cells)
        self.file, self.table = file, table

    def __missing__(self, column: str) -> NoReturn:
        raise self.file.damaged(f"it has no column {self.table}/{column}")


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split())


def native(cell: Any) -> Any:
    if cell is pd.NA or cell != cell:
        return None
    return cell.item() if isinstance(cell, np.generic) else cell


def cells_of(column: "pd.Series[Any]") -> list[Any]:
    """Gives Python's own values, with None for null."""
    cells = column.to_numpy(object, copy=True)
    cells[column.isna()] = None
    return list(cells)


def read_texts(dataset: Any, rows: slice) -> Array:
    """Equal texts share one object, since most columns repeat a few names."""
    first, end, _ = rows.indices(len(dataset))
    step = min(max(TEXT_BYTES_PER_BLOCK // dataset.dtype.itemsize, 1), DECODED_ROWS_PER_BLOCK)
    encoding = h5py.check_string_dtype(dataset.dtype).encoding
    texts = np.empty(max(end - first, 0), object)
    for start in range(first, end, step):
        places, distinct = pd.factorize(dataset[start : min(start + step, end)].astype(object))
        decoded = np.array([it.decode(encoding, "replace") for it in distinct], object)
        texts[start - first :][:step] = decoded[places]
    return texts


def can_be_locked(file: BinaryIO) -> bool:
    """HDF5 excuses only ENOSYS, but NFS without lockd gives ENOLCK, and Cray's DVS gives 524."""
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return True


def try_to_open(path: str) -> Any:
    try:
        with open(path, "rb") as raw:
            locking = "best-effort" if sys.platform == "win32" or can_be_locked(raw) else False
    except OSError as error:
        raise ResultError(f"{path}: cannot read it: {error.strerror}; check the path") from None
    try:
        return h5py.File(path, "r", locking=locking)
    except OSError as error:
        cause = one_line(error).partition("(")[2].removesuffix(")") or one_line(error)
        raise ResultError(
            f"{path}: not a whole HDF5 file ({cause}); "
            "give a file that fabricmark run wrote, or copy it again"
        ) from None


def open_hdf5(path: str) -> Any:
    # A live run may swap the file between our open and our lock. On NFS, a swap can also leave no
    # file for a moment.
    for _ in range(2):
        with suppress(ResultError):
            return try_to_open(path)
        time.sleep(0.1)
    return try_to_open(path)


class ResultFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self._file = open_hdf5(self.path)
        self._tables: dict[str, dict[str, Any]] = {}
        self._window_starts: dict[str, Array] = {}
        try:
            with self._reading():
                self.format = self._check_format()
                self.attributes = self._read_attributes()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._file.close()

    def damaged(self, cause: str) -> ResultError:
        return ResultError(
            f"{self.path}: is damaged ({cause}); copy it again from where it was written"
        )

    @contextmanager
    def _reading(self, place: str = "") -> Iterator[None]:
        try:
            yield
        except HDF5_ERRORS as error:
            raise self.damaged(place + one_line(error)) from None

    def _check_format(self) -> int:
        # Unlike `attrs.get`, `in` raises for damage.
        stored = self._file.attrs
        version = "format" in stored and stored.get("format_version")
        if isinstance(version, np.integer) and is_old(int(version)):
            with open(self.path, "rb") as raw:
                if has_zeroed_text_heap(raw):
                    raise self.damaged("zeros stand in place of some text")
        if not isinstance(version, np.integer) or stored["format"] not in (NAME, NAME.encode()):
            raise ResultError(
                f"{self.path}: an HDF5 file, but not a fabricmark result; "
                "give a file that fabricmark run wrote"
            )
        if version > NEWEST_FORMAT:
            raise ResultError(
                f"{self.path}: has format version {version}, and this package reads up to "
                f"{NEWEST_FORMAT}; upgrade the fabricmark Python package"
            )
        for table in ALWAYS_THERE:
            if not self._columns(table):
                raise self.damaged(f"it has no table {table}")
        return int(version)

    def _read_attributes(self) -> Row:
        """From format 4 they are copies of `info`, in which text of any length has a checksum."""
        if is_old(self.format):
            return dict(self._file.attrs)
        if self.length("info") == 0:
            raise self.damaged("its table info is empty")
        info = {name: self.raw("info", name)[0] for name in self._columns("info")}
        return {"format": NAME, "format_version": self.format, **info}

    def _check_open(self) -> None:
        if not self._file:
            raise ValueError(f"{self.path} has been closed")

    def _columns(self, table: str) -> dict[str, Any]:
        self._check_open()
        if table not in self._tables:
            with self._reading():
                members = dict(self._file[table]) if table in self._file else {}
                columns = {name: it for name, it in members.items() if isinstance(it, h5py.Dataset)}
                if len({column.shape for column in columns.values()}) > 1:
                    raise self.damaged(f"the columns of {table} differ in length")
            self._tables[table] = Columns(self, table, columns.items())
        return self._tables[table]

    def table_names(self) -> list[str]:
        self._check_open()
        with self._reading():
            names = list(self._file)
            names += [f"{it}/{name}" for it in FOLDERS if it in names for name in self._file[it]]
        return [name for name in names if self._columns(name)]

    def has(self, table: str, column: str) -> bool:
        return column in self._columns(table)

    def length(self, table: str) -> int:
        """A table that this format lacks has no rows."""
        return next((len(column) for column in self._columns(table).values()), 0)

    def codes(self, table: str, column: str) -> dict[str, int]:
        """An enum's values by name."""
        return dict(h5py.check_enum_dtype(self._columns(table)[column].dtype))

    def raw(self, table: str, column: str, rows: slice = slice(None)) -> Array:
        """Enums are codes, and null is NaN, -1 or the empty string."""
        dataset = self._columns(table)[column]
        with self._reading(f"{table}/{column}: "):
            is_text = h5py.check_string_dtype(dataset.dtype)
            cells: Array = read_texts(dataset, rows) if is_text else dataset[rows]
        return cells

    def _decoded(self, table: str, column: str, rows: slice) -> Any:
        cells, dataset = self.raw(table, column, rows), self._columns(table)[column]
        if codes := h5py.check_enum_dtype(dataset.dtype):
            if len(cells) and (cells.min() < 0 or cells.max() >= len(codes)):
                raise self.damaged(f"{table}/{column} holds a value without a name")
            names = pd.Index(sorted(codes, key=codes.get))
            return pd.Categorical.from_codes(cells.astype(np.int8), names)
        if cells.dtype.kind == "i" and "null_value" in dataset.attrs:
            return pd.arrays.IntegerArray(cells, cells == -1)
        if cells.dtype.kind == "O":
            cells[cells == ""] = None
        return cells

    def frame(
        self, table: str, columns: Sequence[str] | None = None, rows: slice = slice(None)
    ) -> pd.DataFrame:
        """Reads a table with named enums and pandas' own nulls."""
        stored, implied = self._columns(table), IMPLIED.get(table, {})
        if unknown := [it for it in columns or () if it not in stored and it not in implied]:
            raise KeyError(f"{table} has no column {unknown[0]}; it has {', '.join(stored)}")
        names = list({**stored, **implied} if columns is None else columns)
        return pd.DataFrame(
            {
                name: self._decoded(table, name, rows) if name in stored else implied[name]
                for name in names
            },
            index=pd.RangeIndex(*rows.indices(self.length(table))),
        )

    def rows(self, table: str) -> list[Row]:
        """Reads a small table whole, with None for null."""
        return list(self.each_row(table))

    def each_row(
        self, table: str, columns: Iterable[str] | None = None, **wanted: Iterable[object]
    ) -> Iterator[Row]:
        """Reads a table in bounded pieces, less the columns that this format lacks.

        Each keyword names a column, and the values of it whose rows are wanted.
        """
        names = None if columns is None else [it for it in columns if self.has(table, it)]
        for first in range(0, self.length(table), DECODED_ROWS_PER_BLOCK):
            rows = slice(first, first + DECODED_ROWS_PER_BLOCK)
            frame = self.frame(table, names, rows)
            for column, values in wanted.items():
                frame = frame[frame[column].isin(values)]
            yield from self.rows_of(frame, table)

    def rows_of(self, frame: pd.DataFrame, table: str) -> Iterator[Row]:
        """Takes a frame that was made from that table."""
        names = list(map(str, frame.columns))
        for first in range(0, len(frame), DECODED_ROWS_PER_BLOCK):
            piece = frame.iloc[first : first + DECODED_ROWS_PER_BLOCK]
            for row in zip(*(cells_of(it) for _, it in piece.items()), strict=True):
                yield Columns(self, table, zip(names, row, strict=True))

    def _starts(self, table: str) -> Array:
        """The first row of each window, and last the end of the table."""
        if table not in self._window_starts:
            # Other tables may hold rows of one window more than `windows` has.
            counts = np.zeros(self.length("windows") + 1, np.int64)
            latest = 0
            for first in range(0, self.length(table), ROWS_PER_BLOCK):
                windows = self.raw(table, "window", slice(first, first + ROWS_PER_BLOCK))
                if (np.diff(windows, prepend=latest) < 0).any() or windows[-1] >= len(counts):
                    raise self.damaged(f"the windows of {table} are out of order")
                latest = windows[-1]
                counts += np.bincount(windows, minlength=len(counts))
            self._window_starts[table] = np.concatenate([[0], np.cumsum(counts)])
        return self._window_starts[table]

    def _spans(self, table: str, windows: Iterable[int]) -> Iterator[slice]:
        starts = self._starts(table)
        for _, neighbours in groupby(enumerate(windows), lambda pair: pair[1] - pair[0]):
            numbers = [window for _, window in neighbours]
            first, end = int(starts[numbers[0]]), int(starts[numbers[-1] + 1])
            for start in range(first, end, ROWS_PER_BLOCK):
                yield slice(start, min(start + ROWS_PER_BLOCK, end))

    def blocks(
        self,
        table: str,
        columns: Iterable[str],
        windows: Iterable[int],
        workload: int | None = None,
    ) -> Iterator[Block]:
        """Some windows' raw rows in bounded pieces, less the columns that this format lacks."""
        names = [name for name in columns if self.has(table, name)]
        for rows in self._spans(table, windows):
            wanted = np.True_ if workload is None else self.raw(table, "workload", rows) == workload
            if wanted.any():
                kept = slice(None) if wanted.all() else wanted
                yield Columns(self, table, ((it, self.raw(table, it, rows)[kept]) for it in names))
