"""The file and its views, from runs on loopback."""

import csv
import gzip
import io
import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from harness import (
    BRIEF,
    PATTERNS,
    PROGRAM,
    ROOT,
    ends,
    fabricmark,
    mpirun,
    shell,
    write_format_3,
    zero_some_text,
)
from verdicts import assert_case_passed

SCENARIO = """{
  // Two workloads over two repeats.
  "version": 1, "description": "night run", "labels": {"rack": "12"},
  "duration": "400ms", "warmup": "150ms", "interval": "100ms",
  "tests": [{"name": "=mixed, \\"x\\"", "repeat": 2, "workloads": [
    {"name": "victim", "pattern": "ring", "size": "4KiB", "qps": 2, "threads": 2},
    {"name": "incast", "pattern": "many_to_one", "op": "read", "root": 3, "senders": 2}]}]
}"""


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    (folder / "s.json").write_text(SCENARIO)
    return shell(folder, mpirun(4, "s.json --transport tcp --devices lo,lo,lo,lo")).expect()


@pytest.mark.quick
def test_two_workloads_over_two_repeats(mixed):
    (case,) = mixed.json()["cases"]
    victim, incast = case["workloads"]
    assert_case_passed(case)
    assert case["seconds"] == 0.8
    assert [window["repeat"] for window in mixed.table("windows")] == [0, 1]
    assert (ends(victim["flows"]), ends(incast["flows"])) == (PATTERNS["ring"], [(0, 3), (1, 3)])
    assert incast["endpoints"][3]["rx_gbps"] is None and incast["resting"] == [2]
    for position, workload in enumerate(case["workloads"]):
        rows = [row for row in mixed.table("flows") if row["workload"] == position]
        assert [row["window"] for row in rows] == sorted([0, 1] * len(workload["flows"]))
        assert workload["gbps"] == pytest.approx(sum(row["bytes"] for row in rows) * 8 / 0.8e9)
        rates = [flow["bytes"] * 8 / flow["seconds"] / 1e9 for flow in workload["flows"]]
        assert [flow["gbps"] for flow in workload["flows"]] == pytest.approx(rates)
        assert workload["flow_gbps"]["median"] == pytest.approx(statistics.median(rates))
        assert all(row["src_total_bytes"] == row["dst_total_bytes"] for row in rows)


@pytest.mark.quick
def test_the_samples_inside_the_window_add_up_to_each_flow(mixed):
    samples = mixed.table("samples")
    for flow in mixed.table("flows"):
        receiver, sender = (
            (flow["src"], flow["dst"]) if flow["workload"] else (flow["dst"], flow["src"])
        )
        key = (flow["window"], flow["workload"], receiver, sender)
        own = [
            row
            for row in samples
            if (row["window"], row["workload"], row["rank"], row["peer"]) == key
        ]
        assert [row["phase"] for row in own] == ["warmup"] * 2 + ["window"] * 4 + ["cooldown"]
        assert sum(row["bytes"] for row in own if row["phase"] == "window") == flow["bytes"]


def test_series_per_flow_stop_at_their_budget(here):
    samples = here(mpirun(2, f"{BRIEF} --flow-samples 19")).expect().table("samples")
    assert {(row["rank"], row["peer"]) for row in samples} == {(0, -1), (1, -1)}


@pytest.mark.quick
def test_the_file_describes_itself(mixed):
    with h5py.File(mixed.file, "r") as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == (b"fabricmark", 4)
        assert file.attrs["scenario"].decode() == file["info/scenario"].asstr()[0] == SCENARIO
        assert b"run -o run.h5 s.json" in file.attrs["command_line"]
        assert b"commit" in file.attrs["build"]
        assert json.loads(file.attrs["settings"])["labels"] == {"rack": "12"}
        assert file["flows/gbps"].attrs["units"] == b"Gb/s"
        assert file["samples/bytes"].compression == "gzip"
    assert sorted(path.name for path in mixed.folder.iterdir()) == ["run.h5", "s.json"]


@pytest.mark.quick
def test_show_prints_what_the_run_printed(mixed):
    assert fabricmark("show", mixed.file).stdout == mixed.out
    assert "left" not in mixed.out and "repeat 1 of 2" in mixed.err and "\x1b" not in mixed.err


@pytest.mark.quick
def test_csv_has_the_figures_of_json(mixed):
    def rows(*arguments):
        return list(csv.DictReader(io.StringIO(fabricmark("show", *arguments).stdout)))

    workloads = mixed.workloads()
    cases = rows("--csv", mixed.file)
    assert [float(row["gbps"]) for row in cases] == [each["gbps"] for each in workloads]
    assert cases[0]["name"] == '\'=mixed, "x"'
    flows = [flow for each in workloads for flow in each["flows"]]
    assert [int(row["bytes"]) for row in rows(mixed.file, "--csv", "flows")] == [
        flow["bytes"] for flow in flows
    ]
    assert len(rows(mixed.file, "--csv", "samples")) == len(mixed.table("samples"))


def test_show_prints_every_table_under_a_name_of_its_own(mixed):
    tables = {"hosts": "verdicts/hosts", "window_verdicts": "verdicts/windows"}
    tables |= {"windows": "windows", "case_verdicts": "verdicts/cases", "timing": "timing"}
    with h5py.File(mixed.file) as file:
        for name, path in tables.items():
            names, *rows = csv.reader(
                io.StringIO(fabricmark("show", mixed.file, "--csv", name).stdout)
            )
            assert set(names) == set(file[path]) and len(rows) == len(file[path][names[0]])


def test_run_prints_the_json_of_show(here):
    outcome = here(mpirun(2, f"{BRIEF} --json")).expect()
    assert json.loads(outcome.out) == outcome.json()


def test_a_terminal_gets_a_bar(here):
    outcome = here(f"TERM=xterm script -qec '{PROGRAM} run {BRIEF}' /dev/null").expect()
    assert "[####" in outcome.out and " left: " in outcome.out


def test_the_manuals_python_reads_a_run(mixed):
    example = (ROOT / "docs/result-file.md").read_text().split("```python")[1].split("```")[0]
    done = subprocess.run(
        [sys.executable, "-c", example],
        cwd=mixed.folder,
        capture_output=True,
        text=True,
        check=True,
    )
    rates = [float(line.split()[2]) for line in done.stdout.splitlines()]
    assert rates == [flow["gbps"] for flow in mixed.table("flows")]


def point_a_text_astray(path):
    """A cell is a length, a heap's address and an index into it, which HDF5 1.10 does not check."""
    with h5py.File(write_format_3(path), "r") as file:
        cell = file["endpoints/host"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(cell + 12)
        file.write((2**31 - 1).to_bytes(4, "little"))


def test_show_refuses_what_it_cannot_read(mixed, tmp_path):
    whole = mixed.file.read_bytes()
    (tmp_path / "cut.h5").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "text.h5").write_text("hello")
    h5py.File(tmp_path / "foreign.h5", "w").close()
    for name in ("newer", "damaged"):
        shutil.copy(mixed.file, tmp_path / f"{name}.h5")
    zero_some_text(tmp_path / "zeroed.h5")
    point_a_text_astray(tmp_path / "astray.h5")
    with h5py.File(tmp_path / "newer.h5", "r+") as file:
        file.attrs["format_version"] = 99
    with h5py.File(tmp_path / "damaged.h5", "r+") as file:
        file["flows/dst"][0] = 4000
    causes = {
        "cut": "not a whole",
        "text": "not a whole",
        "foreign": "not a fabricmark",
        "newer": "upgrade",
        "damaged": "damaged",
        "zeroed": "zeros stand in place of some text",
        "astray": "is damaged",
        "absent": "No such file",
    }
    for name, cause in causes.items():
        shown = fabricmark("show", tmp_path / f"{name}.h5")
        assert shown.returncode == 2 and cause in shown.stderr
        assert len(shown.stderr.splitlines()) == 1


def holds(new, old):
    """Whether `new` has all that `old` has."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


@pytest.mark.parametrize(
    "packed", sorted((ROOT / "tests/data").glob("*.h5.gz")), ids=lambda path: path.name
)
@pytest.mark.quick
def test_files_of_every_released_format_still_open(packed, tmp_path):
    path = tmp_path / "old.h5"
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    then = json.loads(Path(str(packed).replace(".h5.gz", ".json")).read_text())
    assert holds(json.loads(fabricmark("show", path, "--json").stdout), then)
    (tmp_path / "old.json").write_text(then["scenario"])
    hosts = ",".join(sorted({each["host"] for each in then["endpoints"]}))
    assert fabricmark("plan", tmp_path / "old.json", "--hosts", hosts).returncode == 0
