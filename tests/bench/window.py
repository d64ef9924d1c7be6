"""What a window costs on four ranks beyond its warm-up, duration and cool-down.

The overhead is the time from one window's opening to the next one's, less the traffic's. The file
is written in the temporary folder, which TMPDIR chooses.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from rounds import IDEAL_NIC, MPIRUN, PROGRAM, hold

# The duration is no multiple of any period at which the ranks look.
TRAFFIC_MS = 5 + 23 + 5
FLAGS = "-p ring --warmup 5ms --duration 23ms --cooldown 5ms --repeat 40 --expect none"
TRANSPORTS = {
    "TCP": ([], "--transport tcp --devices lo,lo,lo,lo"),
    "ideal NIC": (
        ["-x", f"LD_PRELOAD={IDEAL_NIC}"],
        "--size 8 --devices ideal0,ideal1,ideal0,ideal1",
    ),
}


def measure(program: str, transport: str) -> list[float]:
    """The medians of overhead in ms, and of start skew and clock uncertainty in us."""
    exports, flags = TRANSPORTS[transport]
    command = [*MPIRUN, "--bind-to", "none", "-np", "4", *exports, program, "run", "-o", "run.h5"]
    with tempfile.TemporaryDirectory() as folder:
        command += f"{FLAGS} {flags}".split()
        subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=120)
        with h5py.File(Path(folder) / "run.h5") as file:
            windows = {name: column[:] for name, column in file["windows"].items()}
    overheads = np.diff(windows["opened_unix_ns"]) / 1e6 - TRAFFIC_MS
    figures = (overheads, windows["start_skew_us"], windows["clock_uncertainty_us"])
    return [float(np.median(each)) for each in figures]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--beside", metavar="PROGRAM", help="another build, to run in turns")
    options = parser.parse_args()
    programs = [PROGRAM, *([options.beside] if options.beside else [])]
    met = []
    for transport in TRANSPORTS:
        rounds = [[measure(each, transport) for each in programs] for _ in range(options.rounds)]
        medians = np.median(rounds, axis=0)
        for program, (overhead, skew, uncertainty) in zip(programs, medians, strict=True):
            print(f"{program}: {overhead:.1f} ms, skew {skew:.0f} us, clocks {uncertainty:.1f} us")
        met.append(hold(f"overhead of a window, ms, {transport}", medians[0][0], 25))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
