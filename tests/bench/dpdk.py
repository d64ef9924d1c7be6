"""Frames of 64 bytes from one core over af_packet, in turns with dpdk-testpmd in txonly."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from rounds import MPIRUN, PROGRAM, compare, print_heading

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "fabricmark-dpdk/usr"
# The far end drops everything at once, so that both tools meet the same work in the kernel.
LAB = """set -e
mount -t sysfs none /sys; mount -t tmpfs none /run; ip link set lo up
ip link add near type veth peer name far
ip address add 192.0.2.1/24 dev near; ip address add 192.0.2.2/24 dev far
ip link set near up; ip link set far up
nft 'add table netdev sink; add chain netdev sink every {
  type filter hook ingress device far priority 0; policy drop; }'
exec "$@"
"""


def sent_packets() -> int:
    return int(Path("/sys/class/net/near/statistics/tx_packets").read_text())


def leave_core_to_sender(root: int) -> None:
    """Moves every thread under `root` to core 0, but for the one that has run the longest."""
    processes, seconds = [root], {}
    for process in processes:
        for thread in Path(f"/proc/{process}/task").iterdir():
            processes += map(int, (thread / "children").read_text().split())
            seconds[int(thread.name)] = int((thread / "schedstat").read_text().split()[0])
    for thread_id in seconds:
        os.sched_setaffinity(thread_id, {1 if seconds[thread_id] == max(seconds.values()) else 0})


def kernel_count(command: list[str], seconds: float, variables: dict[str, str]) -> float:
    """Thousands of packets a second, by the interface's own counter."""
    quiet = subprocess.DEVNULL
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=quiet,
            stderr=quiet,
        ) as sender,
    ):
        before = sent_packets()
        while sent_packets() < before + 200_000:
            if sender.poll() is not None:
                sys.exit(f"this sent nothing: {' '.join(command)}")
            time.sleep(0.05)
        leave_core_to_sender(sender.pid)
        first, began = sent_packets(), time.monotonic()
        time.sleep(seconds)
        rate = (sent_packets() - first) / (time.monotonic() - began) / 1e3
        sender.communicate(b"\n")
    return rate


def ours(seconds: float) -> float:
    flags = f"--transport dpdk -p one_to_one -d near,far --size 22 -D {seconds + 2} --warmup 0"
    # A receiver that starts on a shared core sleeps, so core 0 is as idle as beside testpmd.
    rank = [PROGRAM, "run", *flags.split(), "--retests", "0", "--cores", "1"]
    return kernel_count([*MPIRUN, "--bind-to", "none", "-np", "2", *rank], seconds, {})


def testpmd(seconds: float, options: str) -> float:
    program = shutil.which("dpdk-testpmd") or str(CACHE / "bin/dpdk-testpmd")
    flags = f"""--no-huge -m 256 --no-pci --no-shconf --no-telemetry --lcores 0@0,1@1
        --vdev net_af_packet0,iface=near -- --total-num-mbufs 8192
        --forward-mode txonly --txpkts 64 {options}"""
    # A driver that is installed must not be loaded a second time, from the cache.
    folders = (it for root in (Path("/usr"), CACHE) for it in root.glob("lib/*-linux-gnu"))
    libraries = ":".join(map(str, folders))
    return kernel_count([program, *flags.split()], seconds, {"LD_LIBRARY_PATH": libraries})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        as_root = [] if os.geteuid() == 0 else ["sudo", "-E"]
        lab = [*as_root, "unshare", "--net", "--mount", "bash", "-c", LAB, "-"]
        return subprocess.run([*lab, sys.executable, *sys.argv, "--inside"], check=False).returncode

    seconds = options.seconds
    print_heading("1000 packets/s", "testpmd")
    met = [
        compare(name, partial(ours, seconds), partial(testpmd, seconds, flags), options.rounds, 1)
        for name, flags in [("each tool's defaults", ""), ("testpmd with --burst 64", "--burst 64")]
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
