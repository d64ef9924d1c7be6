"""What the benchmarks share: running fabricmark, and rounds in which two tools take turns."""

import json
import os
import socket
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FABRICMARK_BUILD", ROOT / "build"))
BENCH = BUILD / "tests" / "bench"
PROGRAM = str(BUILD / "fabricmark")
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]
IDEAL_NIC = str(BUILD / "tests" / "ideal_nic.so")


def run_fabricmark(
    flags: str, exports: Sequence[str] = (), pattern: str | None = "one_to_one"
) -> Any:
    """The one workload of a run on two ranks."""
    command = [*MPIRUN, "-np", "2"]
    for export in exports:
        command += ["-x", export]
    command += [PROGRAM, "run", "--json", *(["--pattern", pattern] if pattern else [])]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            command + flags.split(), cwd=folder, capture_output=True, check=True, timeout=120
        )
    return json.loads(done.stdout)["cases"][0]["workloads"][0]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def print_heading(unit: str, peer: str) -> None:
    print(f"{'medians, ' + unit:34}{'fabricmark':>11}{peer:>13}{'ratio':>7}  range of ratios")


def compare(
    name: str,
    ours: Callable[[], float],
    theirs: Callable[[], float],
    rounds: int,
    target: float,
    at_most: bool = False,
) -> bool:
    """Prints one line. False means that the median ratio missed its target."""
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    our_median, their_median = (statistics.median(side) for side in zip(*pairs, strict=True))
    ratios = [a / b for a, b in pairs]
    ratio = statistics.median(ratios)
    line = f"{name:34}{our_median:11.1f}{their_median:13.1f}{ratio:7.2f}"
    line += f"  {min(ratios):.2f} to {max(ratios):.2f}"
    met = ratio <= target if at_most else ratio >= target
    print(f"{line}; target {target:g}: {'met' if met else 'MISSED'}", flush=True)
    return met


def hold(name: str, value: float, limit: float, at_most: bool = True) -> bool:
    """Prints one figure beside its limit. False means that it was missed."""
    met = value < limit if at_most else value >= limit
    print(f"{name:58}{value:9.2f}; target {limit:g}: {'met' if met else 'MISSED'}", flush=True)
    return met
