"""How many TCP connections MPI costs a host in an all-to-all, by the kernel's count. Needs root.

The lab's hosts have eight ranks each. MPI must use TCP even inside a host, where both ends count.
The ideal NIC carries the traffic, so that nothing but MPI and its launcher connects. The counts
are ActiveOpens less AttemptFails, and PassiveOpens.
"""

import argparse
import math
import subprocess
import sys
import tempfile

from rounds import IDEAL_NIC, PROGRAM, ROOT, hold

RANKS_PER_HOST = 8
FLAGS = "-p all_to_all --size 8 --iterations 1 --expect none --rank-timeout 5min"
SCRIPT = """
set -e
mpirun -H {slots} --bind-to none --mca btl self,tcp -x LD_PRELOAD={nic} \
  {program} run --devices {devices} {flags} >&2
for host in {hosts}; do
  opens=$(ip netns exec $host awk '/^Tcp: [0-9]/ {{print $6 - $8, $7}}' /proc/net/snmp)
  echo $opens $(ip -n $host -4 neighbour | wc -l)
done
"""


def count(program: str, ranks: int) -> tuple[int, int, int]:
    """The most connections of any host, the most that any dialled, and the most ARP entries."""
    hosts = [f"node{number + 1}" for number in range(ranks // RANKS_PER_HOST)]
    script = SCRIPT.format(
        slots=",".join(f"{host}:{RANKS_PER_HOST}" for host in hosts),
        nic=IDEAL_NIC,
        program=program,
        devices=",".join(["ideal0"] * RANKS_PER_HOST),
        flags=FLAGS,
        hosts=" ".join(hosts),
    )
    lab = [str(ROOT / "tests/lab/netns-cluster"), "--hosts", str(len(hosts)), "--"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [*lab, "bash", "-c", script], cwd=folder, capture_output=True, check=True, timeout=1200
        )
    rows = [[int(word) for word in line.split()] for line in done.stdout.splitlines()]
    dialled, _, neighbours = map(max, zip(*rows, strict=True))
    return max(row[0] + row[1] for row in rows), dialled, neighbours


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ranks", nargs="*", type=int, default=[16, 32, 64, 128, 256])
    parser.add_argument("--program", default=PROGRAM, help="another build")
    options = parser.parse_args()
    print("ranks  connections  dialled  ARP entries")
    shares = []
    for ranks in options.ranks:
        connections, dialled, neighbours = count(options.program, ranks)
        print(f"{ranks:5}{connections:13}{dialled:9}{neighbours:13}", flush=True)
        shares.append(connections / RANKS_PER_HOST / math.sqrt(ranks))
    # A rank has a row and a column, and both ends may dial at once.
    return 0 if hold("a rank's connections over the root of the ranks", max(shares), 4.5) else 1


if __name__ == "__main__":
    sys.exit(main())
