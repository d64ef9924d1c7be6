"""What grows with the cluster and with time: real ranks, `plan`, rank 0's work, and a soak."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rounds import BENCH, MPIRUN, PROGRAM, hold

MIB = 2**20


def run_ranks(ranks: int, flags: str) -> list[tuple[float, float]]:
    """Each rank's CPU seconds and peak MiB, by the kernel's count, from TCP on loopback."""
    with tempfile.TemporaryDirectory() as folder:
        meter = ["sh", "-c", 'exec time -o "$OMPI_COMM_WORLD_RANK" -f "%U %S %M" "$@"', "-"]
        nics = ["--transport", "tcp", "--devices", ",".join(["lo"] * ranks)]
        command = [*MPIRUN, "-np", str(ranks), *meter, PROGRAM, "run", *nics, *flags.split()]
        subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=1200)
        counts = [(Path(folder) / str(rank)).read_text().split() for rank in range(ranks)]
    return [(float(user) + float(system), int(peak) / 1024) for user, system, peak in counts]


def real_ranks() -> list[bool]:
    """The ranks share the cores, so a rank's own time is its CPU time."""
    print("ranks  flows each  wall, s  CPU each, s  MiB each  MiB of rank 0")
    costs = {}
    for ranks in (16, 32, 64, 128):
        began = time.monotonic()
        each = run_ranks(ranks, "-p all_to_all --size 4KiB --iterations 4 --flow-timeout 60s")
        wall = time.monotonic() - began
        cpu, peak = costs[ranks] = list(map(statistics.median, zip(*each[1:], strict=True)))
        print(f"{ranks:5}{ranks - 1:12}{wall:9.1f}{cpu:13.3f}{peak:10.1f}{each[0][1]:15.1f}")
    return [
        hold(f"growth of a rank's {name}, 16 to 128", large / small, round(127 / 15, 1))
        for name, small, large in zip(("CPU time", "memory"), costs[16], costs[128], strict=True)
    ]


def plan() -> list[bool]:
    def seconds(words: str, hosts: int) -> float:
        cluster = ["--hosts", f"gpu[00001-{hosts:05}]", "--devices", "mlx5_[0-7]"]
        began = time.monotonic()
        subprocess.run([PROGRAM, "plan", *words.split(), *cluster], capture_output=True, check=True)
        return time.monotonic() - began

    sizes = (512, 2048, 4096, 12_500)
    print(f"{'plan, s, by endpoints':24}" + "".join(f"{8 * hosts:9}" for hosts in sizes))
    met = []
    for words in ("--pattern all_to_all", "--pattern pairs", "acceptance"):
        rounds = [[seconds(words, hosts) for hosts in sizes] for _ in range(5)]
        times = list(map(statistics.median, zip(*rounds, strict=True)))
        print(f"{words:24}" + "".join(f"{each:9.2f}" for each in times))
        growth = times[-1] / times[1] / (sizes[-1] / sizes[1])
        met.append(hold("  time per endpoint, at 100,000 over at 16,384", growth, 1.5))
    return met


def made_up(hosts: int, fault: str, settings: str, ranks: int = 4) -> tuple[list[str], str]:
    """The lines that rank 0 prints of its costs, and the size of its file."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*MPIRUN, "-np", str(ranks), str(BENCH / "made_up_cluster"), str(hosts), fault]
        command += ["output=run.h5", "duration=10s", *settings.split()]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, check=True, timeout=1200, text=True
        )
        size = (Path(folder) / "run.h5").stat().st_size
    return done.stderr.splitlines(), f"{size / 1e6:.0f} MB"


def gather() -> list[bool]:
    met = []
    for fault in ("none", "slow", "dead"):
        lines, size = made_up(512, fault, "pattern=all_to_all size=4KiB min_share=80%")
        seconds, peak = map(float, lines[-1].split())
        name = f"all_to_all of 4,096, fault {fault} ({size})"
        met += [hold(f"{name}, s", seconds, 20), hold(f"{name}, MiB", peak / MIB, 512)]
    lines, size = made_up(12_500, "none", "pattern=ring")
    seconds, peak = map(float, lines[-1].split())
    print(f"ring of 100,000: {seconds:.1f} s, {peak / MIB:.0f} MiB, {size}")
    return met


def soak() -> list[bool]:
    print("windows  MiB of rank 0  MiB of rank 1")
    peaks = {}
    for windows in (300, 3000):
        flags = f"-p ring --duration 1ms --warmup 0 --cooldown 0 --soak {windows}ms --expect none"
        peaks[windows] = [peak for _, peak in run_ranks(2, flags)]
        print(f"{windows:7}{peaks[windows][0]:15.1f}{peaks[windows][1]:15.1f}")
    growth = max(long / short for short, long in zip(peaks[300], peaks[3000], strict=True))
    return [hold("growth of memory over ten times the windows", growth, 1.05)]


def long_soak() -> list[bool]:
    lines, _ = made_up(2, "none", "pattern=ring interval=10s soak=200000s retests=0", ranks=2)
    reports = [line.split()[1:] for line in lines if line.startswith("window ")]
    peaks = {int(windows): int(peak) / MIB for windows, peak in reports}
    print("made-up windows  MiB of rank 0")
    for windows in (1000, 2000, 5000, 10_000, 15_000, 20_000):
        print(f"{windows:15}{peaks[windows]:15.1f}")
    growth = peaks[20_000] / peaks[5000]
    return [hold("growth of memory from 5,000 to 20,000 windows", growth, 1.02)]


def main() -> int:
    parts = {
        "ranks": real_ranks,
        "plan": plan,
        "gather": gather,
        "soak": soak,
        "long-soak": long_soak,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="only this one")
    chosen = parser.parse_args().part
    met = [each for name, part in parts.items() if chosen in (None, name) for each in part()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
