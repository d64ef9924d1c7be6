"""The time, memory and size of the report on an all-to-all of 4,096 endpoints in three tiers."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from large_fabric import add_fabric
from large_run import make_large
from rounds import BUILD, MPIRUN, PROGRAM, ROOT, hold

ENDPOINTS = 4096
SLOW_RANK = 2717


def main() -> int:
    page = BUILD / "large-report.html"
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder) / "large.h5"
        launch = [*MPIRUN, "-np", "2", PROGRAM, "run"]
        flags = "--transport tcp --devices lo,lo --pattern all_to_all --duration 100ms --warmup 0"
        subprocess.run([*launch, *flags.split(), "-o", run], check=False, capture_output=True)
        make_large(run, ENDPOINTS, SLOW_RANK)
        add_fabric(run, tiers=3)
        print(f"the result file has {run.stat().st_size / 1e6:.0f} MB")
        launcher = resource.getrusage(resource.RUSAGE_CHILDREN)
        began = time.monotonic()
        subprocess.run(
            [sys.executable, "-m", "fabricmark", run, "-o", page],
            check=True,
            env={**os.environ, "PYTHONPATH": str(ROOT / "analysis")},
        )
        seconds = time.monotonic() - began
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = usage.ru_utime + usage.ru_stime - launcher.ru_utime - launcher.ru_stime
    figures = (
        ("time, s", seconds, 60),
        ("CPU time, s", cpu_seconds, 60),
        ("peak memory, GiB", usage.ru_maxrss / 2**20, 2),
        ("page, MB", page.stat().st_size / 1e6, 25),
    )
    met = [hold(*figure) for figure in figures]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
