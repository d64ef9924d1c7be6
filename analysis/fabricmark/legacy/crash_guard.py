"""Turns whatever a damaged file does to its reader into one error.

Before format 4, only the numbers have checksums. Damage to a name or a text shows where that is
used, as any exception, and damage to the file's structure can crash HDF5.
"""

import multiprocessing
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from fabricmark.file import ResultError

CRASHES = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGABRT")


def damage(paths: Sequence[Path], cause: str) -> ResultError:
    return ResultError(
        f"{' or '.join(map(str, paths))}: is damaged ({cause}); copy it again from where it was "
        "written, and if that one fails too, report it as a bug"
    )


def run_child(work: Callable[[], int], errors: Path) -> None:
    with errors.open("wb") as file:
        os.dup2(file.fileno(), 2)
    sys.exit(work())


def in_own_process(work: Callable[[], int], paths: Sequence[Path]) -> int:
    """Returns the exit status of `work`, which reads `paths`. A crash's own words are dropped."""
    if sys.platform != "linux":
        return work()
    with tempfile.TemporaryDirectory() as folder:
        errors = Path(folder, "errors")
        errors.touch()
        child = multiprocessing.get_context("fork").Process(target=run_child, args=(work, errors))
        child.start()
        child.join()
        status = child.exitcode or 0
        if status < 0 and (name := signal.Signals(-status).name) in CRASHES:
            raise damage(paths, f"reading it crashed with {name}")
        sys.stderr.write(errors.read_text(errors="replace"))
    return status if status >= 0 else 128 - status
