"""How many small transfers one core starts in a second, on a NIC that is infinitely fast.

All are due at once, so the job's completion time is what the loop itself takes. Each round also
runs a plain stream of 64-byte writes, which shows how fast the machine was.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from rounds import IDEAL_NIC, hold, run_fabricmark

TRANSFERS = 1_000_000
SIZE = 64
TARGET = 5


def million_a_second(path: Path) -> float:
    """Also checks our count against the NIC's own."""
    with tempfile.NamedTemporaryFile("r") as log:
        exports = [f"LD_PRELOAD={IDEAL_NIC}", f"IDEAL_NIC_LOG={log.name}"]
        job = run_fabricmark(f"--traffic {path}", exports, pattern=None)["job"]
        posted = sum(int(line.split()[1]) for line in log)
    if not posted == job["moved_bytes"] == TRANSFERS * SIZE:
        sys.exit(f"the NIC saw {posted} bytes, but we report {job['moved_bytes']}")
    return float(job["finished_transfers"] / job["completion_seconds"] / 1e6)


def plain_mops() -> float:
    flags = f"--size {SIZE} --duration 0.5 --warmup 0.1"
    return float(run_fabricmark(flags, [f"LD_PRELOAD={IDEAL_NIC}"])["mops"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    rates, ratios, seconds = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "small.cm"
        path.write_text("Nodes 2\n" + f"0->1 start 0 size {SIZE}\n" * TRANSFERS)
        for _ in range(rounds):
            began = time.monotonic()
            rates.append(million_a_second(path))
            seconds.append(time.monotonic() - began)
            ratios.append(rates[-1] / plain_mops())
    print(f"{min(rates):.1f} to {max(rates):.1f} million a second;", end=" ")
    print(f"{statistics.median(ratios):.2f} of the rate of a plain stream;", end=" ")
    print(f"a whole run takes {statistics.median(seconds):.1f} s")
    name = "million transfers that one core starts in a second"
    return 0 if hold(name, statistics.median(rates), TARGET, at_most=False) else 1


if __name__ == "__main__":
    sys.exit(main())
