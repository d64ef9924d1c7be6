"""TCP and UDP on loopback, in turns with iperf3 and sockperf. Each end has a core of its own."""

import argparse
import json
import re
import subprocess
import sys
import time
from functools import partial

from rounds import compare, free_port, print_heading, run_fabricmark

TUNINGS = ["-l 128K", "-l 1M"]


def against_server(server: str, client: str) -> str:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(server.split(), stdout=quiet, stderr=quiet) as serving:
        try:
            time.sleep(0.3)
            done = subprocess.run(client.split(), capture_output=True, check=True, timeout=60)
        finally:
            serving.kill()
    return done.stdout.decode()


def iperf3_gbps(tunings: list[str], seconds: int) -> float:
    """What arrived, with the best of these tunings."""
    best = 0.0
    for flags in tunings:
        port = free_port()
        printed = against_server(
            f"iperf3 -s -B 127.0.0.1 -p {port}",
            f"iperf3 -c 127.0.0.1 -p {port} -t {seconds} -A 0,1 -J {flags}",
        )
        best = max(best, json.loads(printed)["end"]["sum_received"]["bits_per_second"] / 1e9)
    return best


def our_gbps(flags: str, seconds: int) -> float:
    return float(run_fabricmark(f"--devices lo,lo -D {seconds} --warmup 0 {flags}")["gbps"])


def sockperf_round_trips(flags: str, seconds: int) -> float:
    """Thousands a second, from the median."""
    options = f"--tcp -i 127.0.0.1 -p {free_port()} {flags}"
    printed = against_server(
        f"taskset -c 1 sockperf server {options}",
        f"taskset -c 0 sockperf ping-pong {options} -m 14 -t {seconds} --full-rtt",
    )
    median = re.search(r"percentile 50.000 = +([0-9.]+)", printed)
    if median is None:
        sys.exit(f"sockperf gave no result:\n{printed}")
    return 1e3 / float(median[1])


def our_round_trips(seconds: int) -> float:
    flags = f"--devices lo,lo --transport tcp --measure pingpong --size 14 -D {seconds}"
    return 1e3 / float(run_fabricmark(f"{flags} --warmup 400ms")["latency_us"]["p50"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=int, default=2)
    options = parser.parse_args()
    seconds, rounds = options.seconds, options.rounds

    udp = "--transport udp --size 1472"
    their_udp = ["-u -b 0 -l 1472 -w 200K"]
    print_heading("Gb/s", "iperf3")
    met = [
        compare(
            name,
            partial(our_gbps, ours, seconds),
            partial(iperf3_gbps, theirs, seconds),
            rounds,
            target,
        )
        for name, ours, theirs, target in [
            ("TCP, both copying", "--transport tcp", ["-l 1M"], 1),
            (
                "the same with CUBIC",
                "--transport tcp --congestion-control cubic",
                ["-l 1M -C cubic"],
                1,
            ),
            ("against iperf3's better length", "--transport tcp", TUNINGS, 1),
            ("TCP, zero-copy", "--transport tcp --zero-copy", [f"{t} -Z" for t in TUNINGS], 1),
            ("UDP 1472 B, we with offloads", udp, their_udp, 10),
            ("UDP 1472 B, without", f"{udp} --offload=false", their_udp, 1),
        ]
    ]
    print_heading("1000 round trips/s", "sockperf")
    ours = partial(our_round_trips, seconds)
    for name, flags in (("TCP pingpong", ""), ("against --nonblocked", "--nonblocked")):
        met.append(compare(name, ours, partial(sockperf_round_trips, flags, seconds), rounds, 1))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
