"""What an 8-byte RC write costs us and perftest, on a NIC that is infinitely fast.

The two tools take turns, and each round gives one ratio. The ratios are CPU cost per operation;
they say nothing about a real NIC's speed.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FABRICMARK_BUILD", ROOT / "build"))
PRELOAD = str(BUILD / "tests" / "ideal_nic.so")
SIZE = 8


@dataclass(frozen=True)
class Comparison:
    name: str
    ours: str
    theirs: str
    target: float | None = None


COMPARISONS = [
    Comparison("each tool's defaults", "", "", target=4),
    Comparison("one request per post", "--batch 1", ""),
    Comparison("perftest tuned", "", "-l 64 -Q 64 -t 512"),
    Comparison("1,024 queue pairs", "--qps 1024", "-q 1024"),
]


def fabricmark_mops(flags: str, seconds: int) -> float:
    """Also checks our count of the whole run against the NIC's own."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2"]
        command += ["-x", f"LD_PRELOAD={PRELOAD}", "-x", "IDEAL_NIC_LOG=log"]
        command += [str(BUILD / "fabricmark"), "run", "--json", "--pattern", "one_to_one"]
        command += [
            "--size",
            str(SIZE),
            "--duration",
            str(seconds),
            "--warmup",
            "0",
            "--cooldown",
            "0",
        ]
        done = subprocess.run(
            command + flags.split(), cwd=folder, capture_output=True, check=True, timeout=120
        )
        workload = json.loads(done.stdout)["cases"][0]["workloads"][0]
        posted = sum(int(line.split()[0]) for line in Path(folder, "log").read_text().splitlines())
    # Only what was in flight at the end may be missing from the window.
    in_flight = workload["effective"]["depth"] * workload["effective"]["qps"]
    if not 0 <= posted - workload["flows"][0]["ops"] <= in_flight:
        sys.exit(f"the NIC saw {posted} operations, but we report {workload['flows'][0]['ops']}")
    return float(workload["mops"])


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def perftest_mops(flags: str, seconds: int) -> float:
    environment = {**os.environ, "LD_PRELOAD": PRELOAD}
    # Its clock calibration sometimes fails on a busy machine, and it then prints zero.
    for _ in range(5):
        command = [
            "ib_write_bw",
            "-F",
            "-s",
            str(SIZE),
            "-D",
            str(seconds),
            "-p",
            str(free_port()),
            *flags.split(),
        ]
        with subprocess.Popen(
            [*command, "-d", "ideal1"],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as server:
            try:
                time.sleep(0.5)
                client = subprocess.run(
                    [*command, "-d", "ideal0", "127.0.0.1"],
                    env=environment,
                    capture_output=True,
                    text=True,
                    timeout=120,
                    check=False,
                )
            finally:
                server.kill()
        for words in map(str.split, client.stdout.splitlines()):
            if len(words) == 5 and words[0] == str(SIZE) and float(words[4]) > 0:
                return float(words[4])
    sys.exit(f"ib_write_bw gave no result:\n{client.stdout}{client.stderr}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--all", action="store_true", help="also the comparisons without a target")
    options = parser.parse_args()

    print(
        f"{'medians, Mop/s':24}{'fabricmark':>11}{'ib_write_bw':>13}{'ratio':>7}  range of ratios"
    )
    missed = False
    for comparison in COMPARISONS if options.all else COMPARISONS[:1]:
        rounds = [
            (
                fabricmark_mops(comparison.ours, options.seconds),
                perftest_mops(comparison.theirs, options.seconds),
            )
            for _ in range(options.rounds)
        ]
        ours, theirs = (statistics.median(side) for side in zip(*rounds, strict=True))
        ratios = [a / b for a, b in rounds]
        ratio = statistics.median(ratios)
        line = f"{comparison.name:24}{ours:11.1f}{theirs:13.1f}{ratio:7.2f}"
        line += f"  {min(ratios):.2f} to {max(ratios):.2f}"
        if comparison.target is not None:
            met = ratio >= comparison.target
            missed |= not met
            line += f"; target {comparison.target:g}: {'met' if met else 'MISSED'}"
        print(line, flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
