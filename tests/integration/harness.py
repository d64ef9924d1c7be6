"""Runs fabricmark on this machine and in the labs, and reads what it wrote."""

import gzip
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("FABRICMARK_BUILD", ROOT / "build"))
PROGRAM = str(BUILD / "fabricmark")
LAB = ROOT / "tests" / "lab"
BRIEF = "--duration 300ms --warmup 100ms --cooldown 20ms"

# Who initiates to whom among four hosts.
PATTERNS = {
    "one_to_one": [(0, 1)],
    "ring": [(0, 1), (1, 2), (2, 3), (3, 0)],
    "bisection": [(0, 2), (1, 3)],
    "all_to_all": [(a, b) for a in range(4) for b in range(4) if a != b],
    "many_to_one": [(1, 0), (2, 0), (3, 0)],
    "one_to_many": [(0, 1), (0, 2), (0, 3)],
}

os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
# The resolver then reads /etc/hosts, and asks no name server.
os.environ["RES_OPTIONS"] = "attempts:0"


def cannot_run(reason):
    if os.environ.get("CI"):
        pytest.fail(f"a lab test may not be skipped in CI: {reason}")
    pytest.skip(reason)


def preload(*names):
    return "LD_PRELOAD=" + ":".join(str(BUILD / "tests" / f"{name}.so") for name in names)


def mpirun(ranks, arguments, launcher=""):
    return f"mpirun --oversubscribe -np {ranks} {launcher} {PROGRAM} run -o run.h5 {arguments}"


def as_ordinary_user(command):
    """Root runs it as nobody, with a copy of the program in a folder that nobody can enter."""
    nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    return f"""public=$(mktemp -d); chmod 777 $public; cp {PROGRAM} $public
        (cd $public; export HOME=$public TMPDIR=$public
         $([ $UID = 0 ] && echo {nobody}) {command.replace(PROGRAM, "./fabricmark")})
        status=$?; cp $public/run.h5 . 2>&-; rm -r $public; exit $status"""


def strict_launcher(**knobs):
    """Launcher arguments for the strict provider, which logs to `log`."""
    knobs = {"fabric": "fabric", "log": "log", "devices": 8, **knobs}
    exports = [preload("strict_nic"), *(f"STRICT_{k.upper()}={v}" for k, v in knobs.items())]
    return " ".join(f"-x {each}" for each in exports)


def shape(port, megabits, bucket_seconds=0.25):
    """The bucket holds 250 ms, so that a pause of the whole lab costs the link nothing."""
    limits = f"rate {megabits}mbit burst {int(megabits * 125_000 * bucket_seconds)} limit 8m"
    return f"tc qdisc add dev port{port} root tbf {limits}\n"


def by_rank(folder, prefixes):
    """A wrapper that puts another command in front of each rank."""
    cases = "".join(f'{rank}) exec {prefix} "$@";;\n' for rank, prefix in enumerate(prefixes))
    (folder / "by-rank").write_text(f"case $OMPI_COMM_WORLD_RANK in\n{cases}esac\n")
    return f"bash {folder / 'by-rank'}"


def fabricmark(*arguments):
    return subprocess.run(
        [PROGRAM, *map(str, arguments)], capture_output=True, text=True, timeout=60, check=False
    )


def write_format_3(path):
    path.write_bytes(gzip.decompress((ROOT / "tests/data/format-3.h5.gz").read_bytes()))
    return path


def zero_some_text(path):
    """Writes a format 3 file as a failed copy can leave it. HDF5 itself loops for ever on it."""
    whole = bytearray(write_format_3(path).read_bytes())
    heap = whole.index(b"GCOL")
    whole[heap + 16 : heap + 528] = bytes(512)
    path.write_bytes(whole)


def table(path, name):
    """A table's rows as dicts, read with h5py alone."""
    with h5py.File(path, "r") as file:
        columns = {}
        for key, dataset in file[name].items():
            if h5py.check_string_dtype(dataset.dtype):
                columns[key] = list(dataset.asstr()[:])
            elif codes := h5py.check_enum_dtype(dataset.dtype):
                names = {code: word for word, code in codes.items()}
                columns[key] = [names[code] for code in dataset[:]]
            else:
                columns[key] = dataset[:].tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def ends(flows):
    return [(flow["src"], flow["dst"]) for flow in flows]


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def file(self):
        return self.folder / "run.h5"

    @property
    def errors(self):
        return [line for line in self.err.splitlines() if "fabricmark: error:" in line]

    @property
    def details(self):
        """What `--verbose` prints of the run."""
        return fabricmark("show", self.file, "--verbose").stdout

    def expect(self, status=0):
        assert self.status == status, self.out + self.err
        return self

    def refused(self, *phrases, status=2):
        self.expect(status)
        assert len(self.errors) == 1, self.err
        for phrase in phrases:
            assert phrase in self.errors[0]

    def json(self):
        shown = fabricmark("show", self.file, "--json")
        assert shown.returncode == 0, shown.stderr
        return json.loads(shown.stdout)

    def workloads(self):
        return [workload for case in self.json()["cases"] for workload in case["workloads"]]

    def queue_pairs(self):
        """What the strict provider saw on each queue pair that posted."""
        lines = (self.folder / "log").read_text().splitlines()
        return [pair for pair in map(json.loads, lines) if pair["posted"]]

    def measured(self):
        """The workloads of the cases that were not skipped."""
        cases = [case for case in self.json()["cases"] if case["verdict"] != "skipped"]
        return [workload for case in cases for workload in case["workloads"]]

    def table(self, name):
        return table(self.file, name)


def shell(folder, script, wrapper=()):
    command = ["timeout", "--kill-after=5", "150", *wrapper, "bash", "-c", script]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False
    )
    return Outcome(done.returncode, done.stdout, done.stderr, folder)
