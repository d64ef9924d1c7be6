"""Flips single bits of a new result file, and counts what `show` and the Python package do.

usage: damage.py [FLIPS [FIRST-SEED [RUN.h5]]]
"""

import hashlib
import io
import multiprocessing
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
from rounds import MPIRUN, PROGRAM, ROOT

sys.path.insert(0, str(ROOT / "analysis"))
import fabricmark

ACCEPTED = {"same", "refused"}
HANG_SECONDS = 60
FLAGS = """--transport tcp --devices lo,lo,lo,lo --pattern all_to_all --measure latency
    --duration 300ms --warmup 100ms --interval 20ms --repeat 3"""


class ReadLog(io.BytesIO):
    """A file in memory that notes which of its bytes are read."""

    def __init__(self, whole: bytes) -> None:
        super().__init__(whole)
        self.offsets: set[int] = set()

    def readinto(self, buffer: Any) -> int:
        first, count = self.tell(), super().readinto(buffer)
        self.offsets.update(range(first, first + count))
        return count


def used_offsets(whole: bytes) -> list[int]:
    """The bytes that HDF5 reads for all tables, and so not those of chunks that were replaced."""

    def read(_: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset):
            node[:]

    log = ReadLog(whole)
    with h5py.File(log, "r") as file:
        file.visititems(read)
    return sorted(log.offsets)


def flip(whole: bytes, at: int, bit: int) -> bytes:
    return whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :]


def ask_show(path: Path) -> str:
    """Returns "refused", "hung" or "crashed", or else a digest of the answer."""
    try:
        command = [PROGRAM, "show", str(path), "--json"]
        done = subprocess.run(command, capture_output=True, timeout=HANG_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return "hung"
    if done.returncode == 0:
        return hashlib.sha256(done.stdout + done.stderr).hexdigest()
    # The program reports a crash of HDF5 as damage too.
    is_clear = len(done.stderr.splitlines()) == 1 and b"library crashed" not in done.stderr
    return (
        "refused" if done.returncode == 2 and is_clear and bytes(path) in done.stderr else "crashed"
    )


def read_everything(path: Path, answers: Any) -> None:
    try:
        with fabricmark.load(path) as run:
            frames = [*map(run.table, run.file.table_names()), run.cases, run.flows]
            said = [run.info, *((dict(it.dtypes), it.to_numpy().tolist()) for it in frames)]
        answers.put(hashlib.sha256(repr(said).encode()).hexdigest())
    except fabricmark.ResultError:
        answers.put("refused")


def ask_python(path: Path) -> str:
    """Answers as `ask_show` does. Any exception but ResultError counts as a crash."""
    forks = multiprocessing.get_context("fork")
    answers = forks.SimpleQueue()
    child = forks.Process(target=read_everything, args=(path, answers))
    child.start()
    child.join(HANG_SECONDS)
    if child.is_alive():
        child.kill()
        return "hung"
    return str(answers.get()) if child.exitcode == 0 else "crashed"


def try_flips(run: Path, folder: Path, seeds: Iterable[int]) -> Counter[tuple[str, str]]:
    """Counts each reader's outcomes, with one flipped bit for each seed."""
    whole, path = run.read_bytes(), folder / "flipped.h5"
    offsets = used_offsets(whole)
    readers = {"show": ask_show, "python": ask_python}
    failures = ("refused", "hung", "crashed")
    path.write_bytes(whole)
    truth = {name: ask(path) for name, ask in readers.items()}
    assert not any(answer in failures for answer in truth.values()), truth
    counts: Counter[tuple[str, str]] = Counter()
    for chance in map(random.Random, seeds):
        at, bit = chance.choice(offsets), chance.randrange(8)
        path.write_bytes(flip(whole, at, bit))
        for name, ask in readers.items():
            outcome = ask(path)
            if outcome not in failures:
                outcome = "same" if outcome == truth[name] else "changed"
            if outcome not in ACCEPTED:
                print(f"{name}: {outcome} for bit {bit} of byte {at}")
            counts[name, outcome] += 1
    return counts


def main(flips: str = "1000", first: str = "0", given: str = "") -> int:
    with tempfile.TemporaryDirectory() as folder:
        run = Path(given or Path(folder, "run.h5"))
        if not given:
            launch = [*MPIRUN, "-np", "4", PROGRAM, "run", "-o", str(run)]
            subprocess.run([*launch, *FLAGS.split()], check=False, capture_output=True)
        counts = try_flips(run, Path(folder), range(int(first), int(first) + int(flips)))
    for (reader, outcome), count in sorted(counts.items()):
        print(f"{reader:8}{outcome:10}{count:5}")
    return int(any(outcome not in ACCEPTED for _, outcome in counts))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
