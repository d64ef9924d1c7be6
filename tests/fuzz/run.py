"""Runs each fuzzer for a while. Their corpora, and any input that fails, stay in the build."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCA_FILE = {
    "testNodes": [{"hostname": "gpu[01-02]", "deviceName": "mlx5_[0-1]"}],
    "trafficPattern": "ALL_TO_ALL",
    "trafficDirection": "BIDIR",
    "verb": "write",
    "msgSize": 4096,
    "Duration": 1,
}
TOPOLOGIES = {path.name: path.read_text() for path in sorted(ROOT.glob("tests/fuzz/topologies/*"))}
SUBNET = TOPOLOGIES["ibnetdiscover.txt"] + "\f" + TOPOLOGIES["dump_fts.txt"]
SEEDS = {
    "units": ["64 KiB", "1e6", "1.5min", "500ms", "100 Gb/s", "10kops", "0.1%", "8589934591GiB"],
    "host_ranges": ["gpu[01-03,7]-ib[0-1],login", "0-2,8", "a slots=2 # x\nb:4\n", "host,n\na,1"],
    "topology": [
        *TOPOLOGIES.values(),
        *(plan + "\v" + SUBNET for plan in TOPOLOGIES.values()),
        TOPOLOGIES["plan.dot"] + "\v" + TOPOLOGIES["lldpctl.json"],
        TOPOLOGIES["nics.csv"] + "\f" + TOPOLOGIES["iblinkinfo.txt"],
    ],
    "traffic": [
        "Nodes 4\nConnections 2\nTriggers 2\n0->1 id 1 start 5 size 9 send_done_trigger 1 prio 1\n"
        "1->2 trigger 1 size 9 recv_done_trigger 2 msg\ntrigger id 1 multishot\n"
        "trigger id 2 barrier count 1\n",
        "2\n0 1 3 100 5000 2.0\n1 0 3 100 70 2.5\n",
        'src,dst,bytes,start_us,id,after\n0,1,2KiB,1.5,"a",\n1,2,5,,,a\n',
        ",a,b\na,0,5\nb,7,-\n",
        "bytes cdf\n0 0\n1000 1 30%\n1e6 100\n",
    ],
    "sysfs": [
        chr(file) + text
        for file in range(24)
        for text in ("9223372036854775807", "-1", "0-3,8", "1e308 x", "MemTotal: 1 kB", "cpu 1 2")
    ],
    "scenario": [
        json.dumps(DOCA_FILE),
        *(
            path.read_text()
            for path in ROOT.glob("scenarios/**/*.json")
            if path.stat().st_size < 4e3
        ),
    ],
}


def dictionary() -> str:
    """The keys and words of a scenario."""
    schema = (ROOT / "scenarios/schema/scenario.schema.json").read_text()
    words = set(re.findall(r'"(\w+)"', schema))
    return "".join(f'"{word}"\n",\\"{word}\\":"\n' for word in sorted(words))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--seconds", type=int, default=60, help="for each fuzzer")
    parser.add_argument("--only", choices=SEEDS)
    options = parser.parse_args()
    folder = options.build.resolve() / "tests" / "fuzz"
    (folder / "words").write_text(dictionary())
    failures = 0
    for name in [options.only] if options.only else SEEDS:
        corpus = folder / f"{name}.corpus"
        corpus.mkdir(exist_ok=True)
        for number, seed in enumerate(SEEDS[name]):
            (corpus / f"seed-{number}").write_text(seed)
        command = [f"./fuzz_{name}", corpus.name, f"-max_total_time={options.seconds}"]
        command += ["-timeout=20", f"-artifact_prefix={folder}/{name}-"]
        command += ["-dict=words"] if name == "scenario" else []
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        lines = done.stderr.decode(errors="replace").splitlines()
        print(f"{name}:", "\n".join(lines[-40:] if done.returncode else lines[-1:]), flush=True)
        failures += done.returncode != 0
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
