"""The time, memory and size of reports on large runs: an all-to-all, and rings of several sizes."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import h5py
from large_fabric import add_fabric
from large_run import add_host_records, change_text, make_large
from rounds import BENCH, BUILD, MPIRUN, PROGRAM, ROOT, hold

ENDPOINTS = 4096
SLOW_RANK = 2717
RING_ENDPOINTS = (4000, 20_000, 100_000)
PAGE = BUILD / "large-report.html"


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gib: float
    page_mb: float


def cost_of(*arguments: str | Path) -> Cost:
    """A child starts with its parent's peak memory, so the small program `time` starts it."""
    done = subprocess.run(
        ["time", "-f", "%e %U %S %M", sys.executable, "-m", "fabricmark", *arguments, "-o", PAGE],
        check=True,
        capture_output=True,
        env={**os.environ, "PYTHONPATH": str(ROOT / "analysis")},
    )
    seconds, user, system, peak = map(float, done.stderr.split()[-4:])
    return Cost(seconds, user + system, peak / 2**20, PAGE.stat().st_size / 1e6)


def all_to_all(folder: Path) -> list[bool]:
    run = folder / "large.h5"
    launch = [*MPIRUN, "-np", "2", PROGRAM, "run"]
    flags = "--transport tcp --devices lo,lo --pattern all_to_all --duration 100ms --warmup 0"
    subprocess.run([*launch, *flags.split(), "-o", run], check=False, capture_output=True)
    make_large(run, ENDPOINTS, SLOW_RANK)
    add_fabric(run, tiers=3)
    print(
        f"all_to_all of {ENDPOINTS:,} NICs: the result file has {run.stat().st_size / 1e6:.0f} MB"
    )
    names = ("time, s", "CPU time, s", "peak memory, GiB", "page, MB")
    return list(map(hold, names, cost_of(run), (60, 60, 2, 25)))


def set_day(run: Path, day: int) -> None:
    """A made-up run has no time, so two would pass for copies of one."""
    with h5py.File(run, "r+") as file:
        change_text(file, "info/started_utc", 0, f"1970-01-{day + 1:02}T00:00:00Z")
        file["windows/opened_unix_ns"][0] = day * 86_400 * 10**9


def make_ring(run: Path, endpoints: int, fault: str, day: int) -> None:
    command = [*MPIRUN, "-np", "4", str(BENCH / "made_up_cluster"), str(endpoints // 8), fault]
    settings = [f"output={run}", "duration=10s", "pattern=ring"]
    subprocess.run(command + settings, check=True, capture_output=True)
    add_host_records(run)
    set_day(run, day)


def ring(folder: Path) -> list[bool]:
    def measure(name: str, *arguments: str | Path) -> Cost:
        cost = cost_of(*arguments)
        print(f"{name:34}" + "".join(f"{it:12.2f}" for it in cost), flush=True)
        return cost

    print(f"{'ring':34}" + "".join(f"{it:>12}" for it in ("s", "CPU, s", "GiB", "page, MB")))
    costs = []
    for endpoints in RING_ENDPOINTS:
        make_ring(first := folder / f"ring-{endpoints}.h5", endpoints, "slow", day=1)
        costs.append(measure(f"{endpoints:,} NICs", first))
    make_ring(second := folder / "again.h5", RING_ENDPOINTS[-1], "none", day=2)
    measure("the same against a baseline", second, "--baseline", first)
    measure("the sign-off of both runs", first, second)
    measure("the trend of both runs", "--trend", first, second)
    # A quadratic report would grow by the square of this, and a machine's speed varies twofold.
    growth = RING_ENDPOINTS[-1] / RING_ENDPOINTS[-2]
    return [
        hold("the largest ring's peak memory, GiB", costs[-1].gib, 1),
        hold(
            f"growth of CPU time over {growth:g} times the NICs",
            costs[-1].cpu_seconds / costs[-2].cpu_seconds,
            2 * growth,
        ),
    ]


def main() -> int:
    parts = {"all_to_all": all_to_all, "ring": ring}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="only this one")
    chosen = parser.parse_args().part
    with tempfile.TemporaryDirectory() as folder:
        met = [it for name in parts if chosen in (None, name) for it in parts[name](Path(folder))]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
