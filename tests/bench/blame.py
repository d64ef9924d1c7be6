"""What blame names on the leaf-spine lab, held to the damage that was done there. Needs root.

`run_case` runs one case, and `judge` compares its result with the damage and the lab's cabling.
"""

import argparse
import csv
import json
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rounds import PROGRAM, ROOT

LAB = ROOT / "tests" / "lab"
FLAGS = "--pattern pairs --schedule quick -D 800ms --warmup 300ms --flow-timeout 1500ms"
TCP_FLAGS = "--transport tcp --send-buffer 128KiB"
SOFTROCE_FLAGS = "--size 16KiB --qp-timeout 16 --launch-timeout 5min"
TOPOLOGIES = {
    "cables": "--topology $CLOS_CABLES",
    "leaves": "--topology $CLOS_TOPOLOGY",
    "none": "",
}
CASE_TIMEOUT_SECONDS = 600
LEAST_SHARE_OF_TRUNKS_NAMED = 0.95

Finding = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    name: str
    leaves: int
    spines: int
    hosts_per_leaf: int
    parallel_links: int = 1
    kbit: int = 20_000
    uplink_kbit: int = 20_000
    softroce: bool = False

    @property
    def options(self) -> str:
        return (
            f"--leaves {self.leaves} --spines {self.spines} --hosts-per-leaf {self.hosts_per_leaf} "
            f"--parallel-links {self.parallel_links} --rate {self.kbit}kbit "
            f"--uplink-rate {self.uplink_kbit}kbit{' --softroce' if self.softroce else ''}"
        )

    @property
    def hosts(self) -> list[str]:
        return [f"node{k + 1}" for k in range(self.leaves * self.hosts_per_leaf)]

    def leaf_of(self, host: str) -> str:
        return f"leaf{self.hosts.index(host) // self.hosts_per_leaf + 1}"


TCP_SHAPES = (
    Shape("plain", 4, 2, 2),
    Shape("oversubscribed", 3, 2, 3, uplink_kbit=15_000),
    Shape("parallel", 3, 2, 2, parallel_links=2),
)
SOFTROCE_SHAPE = Shape("softroce", 3, 2, 2, kbit=8_000, uplink_kbit=8_000, softroce=True)


@dataclass(frozen=True)
class Cable:
    """One direction of one cable, in the lab's names."""

    sender: str
    receiver: str
    number: int = 1

    @property
    def suffix(self) -> str:
        return "" if self.number == 1 else f".{self.number}"

    @property
    def port(self) -> str:
        return f"to-{self.receiver}{self.suffix}"


@dataclass(frozen=True)
class Fault:
    # `trunk`, `spine` or `nic`.
    part: str
    cables: tuple[Cable, ...]
    # What the lab's `cable` does to each.
    action: str

    @property
    def commands(self) -> list[str]:
        return [f"cable {it.sender} {it.receiver}{it.suffix} {self.action}" for it in self.cables]

    @property
    def host(self) -> str | None:
        ends = (self.cables[0].sender, self.cables[0].receiver)
        return next((end for end in ends if end.startswith("node")), None)

    def __str__(self) -> str:
        if self.part == "spine":
            return f"{self.cables[0].sender} {self.action}"
        return self.commands[0].removeprefix("cable ")


@dataclass(frozen=True)
class Case:
    name: str
    shape: Shape
    faults: tuple[Fault, ...]
    # A key of TOPOLOGIES.
    topology: str
    lab_seed: int


def make_fault(shape: Shape, words: str, chance: random.Random) -> Fault:
    """From words such as `trunk-lossy-up`. Without `up` or `down`, chance decides."""
    part, damage, *way = words.split("-")
    kbit = shape.kbit if part == "nic" else shape.uplink_kbit
    action = {
        "quarter": f"slow {kbit // 4}kbit",
        "half": f"slow {kbit // 2}kbit",
        "lossy": "lose 2",
        "cut": "cut",
    }[damage]
    spine = f"spine{chance.randint(1, shape.spines)}"
    leaves = [f"leaf{k + 1}" for k in range(shape.leaves)]
    numbers = range(1, shape.parallel_links + 1)
    if part == "spine":
        return Fault(part, tuple(Cable(spine, it, n) for it in leaves for n in numbers), action)
    if part == "nic":
        lower = chance.choice(shape.hosts)
        upper, number = shape.leaf_of(lower), 1
    else:
        lower, upper, number = chance.choice(leaves), spine, chance.choice(numbers)
    upward = chance.choice(way or ["up", "down"]) == "up"
    ends = (lower, upper) if upward else (upper, lower)
    return Fault(part, (Cable(*ends, number),), action)


def make_case(shape: Shape, faults: str, topology: str, seed: int = 1) -> Case:
    """`faults` is `healthy`, or the words of `make_fault`, joined by `+`."""
    name = f"{shape.name}/{faults}/{topology}"
    chance = random.Random(f"{seed} {name}")
    made = (
        () if faults == "healthy" else (make_fault(shape, it, chance) for it in faults.split("+"))
    )
    return Case(name, shape, tuple(made), topology, chance.randint(1, 999_999))


def all_cases(seed: int) -> list[Case]:
    trunks = [f"trunk-{damage}" for damage in ("quarter", "half", "lossy", "cut")]
    others = ["healthy", "spine-lossy", "nic-half", "nic-lossy", "nic-cut", "trunk-lossy+nic-half"]
    over_tcp = {
        "cables": [*others, *(f"{trunk}-{way}" for trunk in trunks for way in ("up", "down"))],
        "none": [*others, *trunks],
        "leaves": ["healthy", "trunk-lossy", "nic-quarter"],
    }
    over_softroce = {
        "cables": ["healthy", "trunk-quarter", "trunk-lossy", "trunk-cut"],
        "none": ["trunk-lossy", "nic-quarter"],
    }
    return [
        make_case(shape, faults, topology, seed)
        for shape in (*TCP_SHAPES, SOFTROCE_SHAPE)
        for topology, listed in (over_softroce if shape.softroce else over_tcp).items()
        for faults in listed
    ]


@dataclass(frozen=True)
class Result:
    status: int
    seconds: float
    # What `show --json` prints; None if the run left no file that it can read.
    shown: dict[str, Any] | None
    bad_hosts: frozenset[str]
    # The rows of $CLOS_CABLES.
    cabling: list[dict[str, str]]
    output: str


def prepare(case: Case, folder: Path) -> Path:
    """Writes the script that runs the case in that folder, and returns its path."""
    folder.mkdir(parents=True, exist_ok=True)
    for stale in ("run.h5", "cables.csv", "ended"):
        (folder / stale).unlink(missing_ok=True)
    flags = f"{FLAGS} {SOFTROCE_FLAGS if case.shape.softroce else TCP_FLAGS}"
    in_lab = [
        "cp $CLOS_CABLES cables.csv",
        *(command for fault in case.faults for command in fault.commands),
        f'{shlex.quote(os.path.abspath(PROGRAM))} run -o run.h5 --hosts "$CLOS_HOSTS" '
        f'-d "$CLOS_DEVICES" {flags} {TOPOLOGIES[case.topology]}',
    ]
    lab = f"{shlex.quote(str(LAB / 'clos-cluster'))} {case.shape.options} --seed {case.lab_seed}"
    script = [
        'cd "$(dirname "$0")"',
        f"timeout --kill-after=5 {CASE_TIMEOUT_SECONDS} {lab} -- \\",
        f"  bash -ec {shlex.quote('; '.join(in_lab))} </dev/null >output 2>&1",
        'echo "$? $SECONDS" >ending && mv ending ended',
    ]
    (folder / "case.sh").write_text("\n".join(script) + "\n")
    return folder / "case.sh"


def expand_hosts(ranges: str) -> frozenset[str]:
    """The lab's hosts in a text such as node[1-3,7]."""
    spans = re.findall(r"([0-9]+)(?:-([0-9]+))?", ranges)
    return frozenset(
        f"node{k}" for first, last in spans for k in range(int(first), int(last or first) + 1)
    )


def read_result(folder: Path) -> Result:
    def show(flag: str) -> str | None:
        command = [PROGRAM, "show", str(folder / "run.h5"), flag]
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
        return done.stdout if done.returncode == 0 else None

    status, seconds = map(int, (folder / "ended").read_text().split())
    output = (folder / "output").read_text(errors="replace")
    shown, bad_hosts = show("--json"), show("--bad-hosts")
    if shown is None or bad_hosts is None:
        return Result(status, seconds, None, frozenset(), [], output)
    cabling = list(csv.DictReader((folder / "cables.csv").read_text().splitlines()))
    return Result(status, seconds, json.loads(shown), expand_hosts(bad_hosts), cabling, output)


def run_case(case: Case, folder: Path) -> Result:
    """Runs a case over TCP. For Soft-RoCE, run `prepare`'s script in a guest, and `read_result`."""
    as_root = [] if os.geteuid() == 0 else ["sudo", "-n"]
    subprocess.run([*as_root, "bash", prepare(case, folder)], check=True)
    return read_result(folder)


def folder_of(case: Case, root: Path) -> Path:
    return root / case.name.replace("/", ".")


def run_over_tcp(cases: Sequence[Case], root: Path, jobs: int) -> Iterator[tuple[Case, Result]]:
    pool = ThreadPoolExecutor(jobs)
    try:
        running = {pool.submit(run_case, case, folder_of(case, root)): case for case in cases}
        for done in as_completed(running):
            yield running[done], done.result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_in_one_guest(cases: Sequence[Case], root: Path) -> Iterator[tuple[Case, Result]]:
    if not cases:
        return
    clear = f"{shlex.quote(str(LAB / 'bridge-nics'))} 0"
    scripts = (prepare(case, folder_of(case, root)).relative_to(root) for case in cases)
    script = "; ".join(f"{clear}; bash {shlex.quote(str(it))}" for it in scripts)
    with (root / "console").open("w") as console:
        guest = subprocess.Popen(
            [LAB / "softroce-vm", "--nics", "0", "--", "bash", "-c", script],
            cwd=root,
            stdout=console,
            stderr=subprocess.STDOUT,
            env={**os.environ, "SOFTROCE_VM_TIMEOUT": str(CASE_TIMEOUT_SECONDS * len(cases))},
        )
    try:
        for case in cases:
            ended = folder_of(case, root) / "ended"
            while guest.poll() is None and not ended.exists():
                time.sleep(0.5)
            if ended.exists():
                yield case, read_result(ended.parent)
            else:
                said = (root / "console").read_text(errors="replace")
                yield case, Result(guest.returncode, 0, None, frozenset(), [], said)
    finally:
        guest.terminate()
        guest.wait()


def accuses(finding: Finding) -> bool:
    is_certain = finding["proof"] != "none" and not finding["alternatives"]
    is_measured = finding["kind"] not in ("untested", "bypassed")
    return bool(finding["severity"] == "fail" and is_certain and is_measured)


class Truth:
    """Relates findings to faults, by the lab's own cabling."""

    def __init__(self, case: Case, cabling: list[dict[str, str]]) -> None:
        self.case = case
        self.rows = {(row["from"], row["port"]): row for row in cabling}
        self.owners = {row[key]: row["from"] for row in cabling for key in ("from", "address")}

    def switch(self, finding: Finding, end: str = "") -> str | None:
        """The switch at one end of a finding, which may give an address, or a host on it."""
        if named := finding[f"{end}switch"]:
            words = re.findall(r"[\w.]+", named)
            return next((self.owners[word] for word in words if word in self.owners), None)
        host = finding[f"{end}host"]
        return self.case.shape.leaf_of(host) if host in self.case.shape.hosts else None

    def is_link(self, finding: Finding, cable: Cable) -> bool:
        row = self.rows[cable.sender, cable.port]
        if self.case.topology != "cables":
            return bool(finding["peer_port"] == row["to_address"])
        named = [finding[key] for key in ("switch", "port", "peer_switch", "peer_port")]
        return named == [row[key] for key in ("from", "port", "to", "to_port")]

    def names(self, finding: Finding, fault: Fault) -> bool:
        """Whether it is about the very part that was damaged."""
        if fault.part == "nic":
            return finding["part"] in ("nic", "host") and finding["host"] == fault.host
        if fault.part == "spine":
            return finding["part"] == "switch" and self.switch(finding) == fault.cables[0].sender
        return finding["part"] == "link" and self.is_link(finding, fault.cables[0])

    def holds(self, finding: Finding, cable: Cable) -> bool:
        """Whether a cable between switches is in the part."""
        near, far = self.switch(finding), self.switch(finding, "peer_")
        if finding["part"] == "link":
            return self.is_link(finding, cable)
        if finding["part"] == "uplinks":
            return near in (cable.sender, cable.receiver)
        if finding["part"] not in ("stretch", "path") or near == far:
            return False
        ways = [(near, far), (far, near)] if finding["direction"] == "both" else [(near, far)]
        # The route between two leaves may cross any spine.
        if all(end is None or end.startswith("leaf") for end in (near, far)):
            return any(start == cable.sender or end == cable.receiver for start, end in ways)
        return (cable.sender, cable.receiver) in ways

    def covers(self, finding: Finding, fault: Fault) -> bool:
        """Whether some of the damage is in the part."""
        if self.names(finding, fault):
            return True
        if fault.part == "nic":
            ends = (finding["host"], finding["peer_host"])
            return finding["part"] == "path" and fault.host in ends
        return any(self.holds(finding, cable) for cable in fault.cables)

    def is_healthy(self, finding: Finding) -> bool:
        if finding["part"] in ("cluster", "rail"):
            return not self.case.faults
        return not any(self.covers(finding, fault) for fault in self.case.faults)


@dataclass(frozen=True)
class Judgement:
    case: Case
    # Each fails the benchmark.
    errors: list[str]
    # The faults whose very part is accused. A NIC's host must also be in --bad-hosts, and a spine
    # must be the only finding about its cables.
    named: list[Fault]
    # The faults that lie in an accused part, which may be larger or smaller.
    covered: list[Fault]
    healthy_accused: list[Finding]
    healthy_suspected: list[Finding]

    @property
    def is_right(self) -> bool:
        """Without the cabling, a part that holds a cut trunk is as much as can be known."""
        enough = [
            fault
            for fault in self.covered
            if (fault.part, fault.action) == ("trunk", "cut") and self.case.topology != "cables"
        ]
        is_whole = set(self.case.faults) == {*self.named, *enough}
        return is_whole and not self.errors and not self.healthy_accused


def errors_of(case: Case, result: Result) -> Iterator[str]:
    if (shown := result.shown) is None:
        yield f"it left no result: {' '.join(result.output.splitlines()[-3:])}"
        return
    if drained := result.bad_hosts - {fault.host for fault in case.faults}:
        yield f"healthy hosts are in --bad-hosts: {', '.join(sorted(drained))}"
    ending = f"verdict {shown['verdict']} and status {result.status}"
    if case.faults:
        if shown["verdict"] == "pass" or result.status == 0:
            yield f"a faulty fabric has {ending}"
        return
    if result.status != 0:
        yield f"a healthy fabric has {ending}: {shown['reason']}"
    if shown["findings"]:
        yield "a healthy fabric has findings"
    good = {row["host"] for row in shown["hosts"] if row["standing"] == "good"}
    if doubted := [host for host in case.shape.hosts if host not in good]:
        yield f"healthy hosts are not good: {', '.join(doubted)}"


def judge(case: Case, result: Result) -> Judgement:
    truth = Truth(case, result.cabling)
    findings = result.shown["findings"] if result.shown else []
    accusations = [it for it in findings if accuses(it)]

    def is_named(fault: Fault) -> bool:
        if fault.part == "nic" and fault.host not in result.bad_hosts:
            return False
        if fault.part == "spine" and sum(truth.covers(it, fault) for it in findings) != 1:
            return False
        return any(truth.names(it, fault) for it in accusations)

    return Judgement(
        case,
        list(errors_of(case, result)),
        [fault for fault in case.faults if is_named(fault)],
        [fault for fault in case.faults if any(truth.covers(it, fault) for it in accusations)],
        [it for it in accusations if truth.is_healthy(it)],
        [it for it in findings if not accuses(it) and truth.is_healthy(it)],
    )


def describe(finding: Finding) -> str:
    def end(prefix: str) -> str:
        keys = ("host", "device") if finding[f"{prefix}host"] else ("switch", "port")
        return ":".join(filter(None, (finding[prefix + key] for key in keys)))

    where = ">".join(filter(None, (end(""), end("peer_"))))
    return f"{finding['kind']} {finding['part']} {where}".strip() + (
        "" if accuses(finding) else "?"
    )


def print_case(result: Result, judgement: Judgement) -> None:
    case, shown = judgement.case, result.shown or {"cases": [], "findings": []}
    retests = {row["window"] for it in shown["cases"] for row in it["retests"]}
    print(
        f"{case.name:<43} {result.seconds:3.0f} s  status {result.status}  "
        f"{len(retests):2} retest windows  {'right' if judgement.is_right else 'WRONG'}  "
        f"[{'; '.join(map(str, case.faults)) or 'healthy'}]  "
        f"named: {', '.join(map(describe, shown['findings'])) or 'nothing'}"
    )
    warned = [] if case.faults else [it for it in shown["cases"] if it["verdict"] == "warn"]
    for line in (*judgement.errors, *(f"it warned: {it['reason']}" for it in warned)):
        print(f"    {line}")
    sys.stdout.flush()


def print_totals(judgements: Sequence[Judgement]) -> bool:
    """Returns whether the targets are met."""

    def outcomes(part: str, topologies: Sequence[str] = (*TOPOLOGIES,)) -> list[tuple[bool, bool]]:
        return [
            (fault in it.named, fault in it.covered)
            for it in judgements
            for fault in it.case.faults
            if fault.part == part and it.case.topology in topologies
        ]

    def share(flags: Sequence[bool]) -> str:
        return f"{sum(flags)} of {len(flags)}"

    cabled = [named for named, _ in outcomes("trunk", ["cables"])]
    uncabled = outcomes("trunk", ["leaves", "none"])
    erring = [bool(it.errors) for it in judgements]
    totals = {
        "cases that are right": share([it.is_right for it in judgements]),
        "cases with a wrong verdict, status or host list (target: 0)": share(erring),
        f"trunks named with the cabling (target: {LEAST_SHARE_OF_TRUNKS_NAMED:.0%})": share(cabled),
        "trunks named without the cabling": share([named for named, _ in uncabled]),
        "the same, or a part that holds them": share([covered for _, covered in uncabled]),
        "bad NICs named and drained": share([named for named, _ in outcomes("nic")]),
        "bad spines named as one finding": share([named for named, _ in outcomes("spine")]),
        "findings that accuse something healthy": sum(len(it.healthy_accused) for it in judgements),
        "findings that suspect something healthy (? above)": sum(
            len(it.healthy_suspected) for it in judgements
        ),
    }
    print()
    for name, figure in totals.items():
        print(f"{name:<62} {figure}")
    return not any(erring) and sum(cabled) >= LEAST_SHARE_OF_TRUNKS_NAMED * len(cabled)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=3, help="labs at once (default: 3)")
    parser.add_argument("--seed", type=int, default=1, help="chooses the damage and the routes")
    parser.add_argument("--only", default="", metavar="SUBSTRING", help="of the cases' names")
    parser.add_argument("--no-softroce", action="store_true", help="leave out the guest's cases")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for each output and run.h5")
    options = parser.parse_args()
    cases = [case for case in all_cases(options.seed) if options.only in case.name]
    over_tcp = [case for case in cases if not case.shape.softroce]
    in_guest = [] if options.no_softroce else [case for case in cases if case.shape.softroce]
    if not over_tcp and not in_guest:
        parser.error(f"no case has {options.only!r} in its name; one is {all_cases(1)[0].name}")
    if options.jobs < 1:
        parser.error("--jobs must be 1 or more")
    judgements = []
    with tempfile.TemporaryDirectory() as temporary:
        root = (options.keep or Path(temporary)).resolve()
        for ended in (run_over_tcp(over_tcp, root, options.jobs), run_in_one_guest(in_guest, root)):
            for case, result in ended:
                judgements.append(judge(case, result))
                print_case(result, judgements[-1])
    return 0 if print_totals(judgements) else 1


if __name__ == "__main__":
    sys.exit(main())
