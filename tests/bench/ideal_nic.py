"""What an 8-byte RC write costs us and perftest, on a NIC that is infinitely fast.

The two tools take turns, and each round gives one ratio. The ratios are CPU cost per operation;
they say nothing about a real NIC's speed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial

from rounds import IDEAL_NIC, compare, free_port, print_heading, run_fabricmark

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
    window = f"--size {SIZE} --duration {seconds} --warmup 0 --cooldown 0"
    with tempfile.NamedTemporaryFile("r") as log:
        exports = [f"LD_PRELOAD={IDEAL_NIC}", f"IDEAL_NIC_LOG={log.name}"]
        workload = run_fabricmark(f"{window} {flags}", exports)
        posted = sum(int(line.split()[0]) for line in log)
    # Only what was in flight at the end may be missing from the window.
    in_flight = workload["effective"]["depth"] * workload["effective"]["qps"]
    if not 0 <= posted - workload["flows"][0]["ops"] <= in_flight:
        sys.exit(f"the NIC saw {posted} operations, but we report {workload['flows'][0]['ops']}")
    return float(workload["mops"])


def perftest_mops(flags: str, seconds: int) -> float:
    environment = {**os.environ, "LD_PRELOAD": IDEAL_NIC}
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

    print_heading("Mop/s", "ib_write_bw")
    met = [
        compare(
            each.name,
            partial(fabricmark_mops, each.ours, options.seconds),
            partial(perftest_mops, each.theirs, options.seconds),
            options.rounds,
            each.target,
        )
        for each in (COMPARISONS if options.all else COMPARISONS[:1])
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
