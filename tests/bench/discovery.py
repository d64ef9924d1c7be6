"""Times the reading of a simulated subnet of 4,096 adapters, beside ibnetdiscover and dump_fts.

The simulator answers one datagram at a time, so this shows our own cost and not a fabric's. It
needs root.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from rounds import BENCH, PROGRAM, ROOT, hold

SHAPE = "--leaves 128 --hosts-per-leaf 32 --spines 32 --narrow leaf7:40"
ADAPTERS = 4096
CABLED_PORTS = 4 * ADAPTERS
SCRIPT = f"""set -e
TIMEFORMAT=%R
timed() {{ {{ time on-fabric "${{@:2}}" >$1.out 2>/dev/null; }} 2>$1.time; }}
timed ibnetdiscover ibnetdiscover
timed dump_fts dump_fts -n
timed topology {PROGRAM} topology --discover --json || [ $? = 1 ]
on-fabric {BENCH / "read_subnet"} ibsim0 >rows 2>/dev/null"""


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lab = [str(ROOT / "tests" / "lab" / "ib-fabric"), *SHAPE.split(), "--"]
        subprocess.run([*lab, "bash", "-c", SCRIPT], cwd=folder, check=True, timeout=600)
        seconds = {path.stem: float(path.read_text()) for path in folder.glob("*.time")}
        rows = [line.split("\t") for line in (folder / "rows").read_text().splitlines()]
        judged = json.loads((folder / "topology.out").read_text())
    seconds |= {row[1]: float(row[2]) for row in rows if row[0] == "seconds"}
    for step, title in (
        ("ibnetdiscover", "ibnetdiscover"),
        ("dump_fts", "dump_fts -n, which discovers too"),
        ("discovery", "our discovery, with the tables"),
        ("counters", "one reading of the counters"),
        ("tables", "the tables again"),
        ("topology", "fabricmark topology --discover"),
    ):
        print(f"{title + ', s':58}{seconds[step]:9.2f}")
    counts = Counter(row[0] for row in rows)
    met = [
        hold("adapters found", len(judged["nics"]), ADAPTERS, at_most=False),
        hold("ports whose counters were read", counts["port"], CABLED_PORTS, at_most=False),
        hold("findings other than the one narrow trunk", abs(len(judged["findings"]) - 1), 1),
        hold("discovered, judged and counted, s", seconds["topology"] + seconds["counters"], 30),
        hold("longest time without a pulse, s", seconds["silence"], 5),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
