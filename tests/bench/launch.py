"""What a launch of 512 hosts prints, and how long it takes, when no host can be reached.

The real mpirun calls a stand-in for ssh, so no packet is sent to any of them. Needs root.
"""

import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from rounds import PROGRAM, ROOT, hold

STAND_INS = {
    "hangs": "exec sleep 150",
    "fails": "echo ssh: connect to host port 22: No route to host >&2; exit 255",
}


def launch(stand_in: str) -> tuple[float, float]:
    """The seconds that it took, and the longest for which it printed nothing."""
    with tempfile.TemporaryDirectory() as folder:
        ssh = Path(folder) / "stand-in"
        ssh.write_text(f"#!/bin/sh\n{stand_in}\n")
        ssh.chmod(0o755)
        # Open MPI 4 and 5 name it differently.
        agents = {"OMPI_MCA_plm_rsh_agent": str(ssh), "PRTE_MCA_plm_ssh_agent": str(ssh)}
        # The lab keeps the look-ups of the names from any resolver.
        lab = [str(ROOT / "tests/lab/netns-cluster"), "--hosts", "1", "--", "env"]
        command = [*lab, *(f"{name}={value}" for name, value in agents.items())]
        command += [PROGRAM, "run", "-p", "ring", "--hosts", "gpu[001-512]"]
        times = [time.monotonic()]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as head:
            for line in head.stderr or ():
                times.append(time.monotonic())
                print(f"{times[-1] - times[0]:6.1f} s  {line}", end="", flush=True)
        assert head.returncode == 3
    times.append(time.monotonic())
    return times[-1] - times[0], max(later - earlier for earlier, later in pairwise(times))


def main() -> int:
    met = []
    for name, stand_in in STAND_INS.items():
        seconds, silence = launch(stand_in)
        met.append(hold(f"seconds until it gives up, when ssh {name}", seconds, 120))
        met.append(hold(f"longest silence, s, when ssh {name}", silence, 20))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
