"""What an 8-byte RC operation costs us and perftest, on a NIC that is infinitely fast.

The two tools take turns, and each round gives one ratio. The ratios are CPU cost per operation;
they say nothing about a real NIC's speed.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from rounds import BENCH, IDEAL_NIC, compare, free_port, print_heading, run_fabricmark

SIZE = 8
PRELOADED = {**os.environ, "LD_PRELOAD": IDEAL_NIC}
TUNINGS = ["-l 64 -Q 64 -t 512", "-l 64 -Q 64 -t 512 --use_old_post_send"]
# No loop reaches this rate, so the figure is the most that it can post.
OPEN_LOOP = "--rate 1000Mops"

# Our flags, the peer's command lines of which the fastest counts, and the target.
COMPARISONS = {
    "each tool's defaults": ("", ["ib_write_bw"], 5),
    "one request per post": ("--batch 1", ["ib_write_bw"], 1.5),
    "perftest tuned": ("", [f"ib_write_bw {each}" for each in TUNINGS], 1),
    "1,024 queue pairs": ("--qps 1024", ["ib_write_bw -q 1024"], 4),
    "read": ("--op read", ["ib_read_bw"], 4),
    "send": ("--op send", ["ib_send_bw"], 4),
    "a mix of two": ("--mix write:8,read:8", ["ib_write_bw"], 1.5),
    "a mix of four": ("--mix write:8:4,write:64:2,read:8:3,fetch_add:8", ["ib_write_bw"], 1.5),
    "paced": (OPEN_LOOP, ["ib_write_bw"], 1.5),
    "Poisson": (f"{OPEN_LOOP} --arrivals poisson", ["ib_write_bw"], 1.5),
    "a working set of 1 GiB": ("--working-set 1GiB", ["ib_write_bw"], 1.5),
}


def fabricmark_mops(flags: str, seconds: int) -> float:
    """Also checks our count of the whole run against the NIC's own."""
    size = "" if "--mix" in flags else f"--size {SIZE}"
    length = "" if "--iterations" in flags else f"--duration {seconds} --warmup 0 --cooldown 0"
    with tempfile.NamedTemporaryFile("r") as log:
        exports = [f"LD_PRELOAD={IDEAL_NIC}", f"IDEAL_NIC_LOG={log.name}"]
        workload = run_fabricmark(f"{size} {length} {flags}", exports)
        posted = sum(int(line.split()[0]) for line in log)
    # Only what was in flight at the end may be missing from the window. The loop that follows each
    # operation then posts once more what is due.
    effective = workload["effective"]
    in_flight = effective["depth"] * effective["qps"] * (2 if "loop" in effective else 1)
    if not 0 <= posted - workload["flows"][0]["ops"] <= in_flight:
        sys.exit(f"the NIC saw {posted} operations, but we report {workload['flows'][0]['ops']}")
    return float(workload["mops"])


def perftest_figure(words: str, column: int) -> float:
    """From the client's line of results."""
    # Its clock calibration sometimes fails on a busy machine, and it then prints zero.
    for _ in range(5):
        command = [*words.split(), "-F", "-s", str(SIZE), "-p", str(free_port())]
        with subprocess.Popen(
            [*command, "-d", "ideal1"],
            env=PRELOADED,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as server:
            try:
                time.sleep(0.3)
                client = subprocess.run(
                    [*command, "-d", "ideal0", "127.0.0.1"],
                    env=PRELOADED,
                    capture_output=True,
                    text=True,
                    timeout=120,
                    check=False,
                )
            finally:
                server.kill()
        for cells in map(str.split, client.stdout.splitlines()):
            if len(cells) > column and cells[0] == str(SIZE) and float(cells[column]) > 0:
                return float(cells[column])
    sys.exit(f"{words} gave no result:\n{client.stdout}{client.stderr}")


def perftest_mops(commands: list[str], seconds: int) -> float:
    return max(perftest_figure(f"{command} -D {seconds}", 4) for command in commands)


def bare_loop_mops(seconds: int) -> float:
    return float(subprocess.check_output([BENCH / "bare_loop", str(seconds)], env=PRELOADED))


def fabricmark_latency_ns() -> float:
    flags = f"--size {SIZE} --op read --measure latency --duration 1 --warmup 0.1"
    return 1e3 * float(run_fabricmark(flags, [f"LD_PRELOAD={IDEAL_NIC}"])["latency_us"]["p50"])


def perftest_latency_ns() -> float:
    """Its microseconds have two decimals, which is too few, so this goes by its cycles."""
    megahertz = re.findall(r"cpu MHz\s*: (\S+)", Path("/proc/cpuinfo").read_text())[0]
    return 1e3 * perftest_figure("ib_read_lat -C -n 1000000", 4) / float(megahertz)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--all", action="store_true", help="every comparison, not only the first")
    options = parser.parse_args()
    seconds, rounds = options.seconds, options.rounds

    print_heading("Mop/s", "peer")
    met = [
        compare(
            name,
            partial(fabricmark_mops, ours, seconds),
            partial(perftest_mops, theirs, seconds),
            rounds,
            target,
        )
        for name, (ours, theirs, target) in list(COMPARISONS.items())[: None if options.all else 1]
    ]
    if options.all:
        plain, bare = partial(fabricmark_mops, "", seconds), partial(bare_loop_mops, seconds)
        met.append(compare("a bare loop", plain, bare, rounds, 0.9))
        counted = partial(fabricmark_mops, f"--iterations {seconds * 300_000_000}", seconds)
        met.append(compare("iterations, against our duration", counted, plain, rounds, 0.95))
        print_heading("ns", "ib_read_lat")
        ours, theirs = fabricmark_latency_ns, perftest_latency_ns
        met.append(compare("added to a latency sample", ours, theirs, rounds, 1, at_most=True))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
