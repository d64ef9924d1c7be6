"""The Python package's tables, against what the program says of the same file."""

import csv
import json
import shutil

import h5py
import pytest
from harness import fabricmark as program
from harness import mpirun, shell, zero_some_text
from large_run import append, drop_summaries
from reports import (
    FIXTURES,
    each_fixture,
    expect_summaries_to_be_the_sums,
    expect_the_programs_figures,
    report,
    unpack,
)

import fabricmark
from fabricmark.file import NEWEST_FORMAT
from fabricmark.report.overview import findings_of

NAME = '=HYPERLINK("x")'
SCENARIO = {
    "transport": "tcp",
    "duration": "100ms",
    "warmup": "30ms",
    "cooldown": "10ms",
    "interval": "20ms",
    "tests": [
        {"name": NAME, "pattern": "pairs", "op": "read", "repeat": 2},
        {"pattern": "all_to_all", "mix": ["write:8KiB", "read:1KiB"]},
        {"pattern": "ring", "iterations": 200},
        {"pattern": "ring", "measure": "latency", "rate": "2kops", "repeat": 2},
        {"pattern": "one_to_one", "transport": "udp", "search_loss": "50%", "rate": "5Mbps"},
        {"workloads": [{"pattern": "ring"}, {"pattern": "many_to_one", "start_delay": "40ms"}]},
    ],
}


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    folder = tmp_path_factory.mktemp("varied")
    (folder / "varied.json").write_text(json.dumps(SCENARIO))
    outcome = shell(folder, mpirun(3, "varied.json --devices lo,lo,lo"))
    assert outcome.status in (0, 1), outcome.err
    return outcome.file


def test_every_format_has_a_fixture():
    kept = [int(path.name.split(".")[0].removeprefix("format-")) for path in FIXTURES]
    assert kept == list(range(1, NEWEST_FORMAT + 1))
    assert f"Format version {NEWEST_FORMAT}." in program("tables").stdout


@each_fixture
@pytest.mark.quick
def test_a_fixture_has_the_programs_figures(packed, tmp_path):
    path = unpack(packed, tmp_path)
    expect_the_programs_figures(path)
    with fabricmark.load(path) as run:
        assert len(run.samples) > 0
        assert run.counters.empty == (run.info["format_version"] == 1)


def test_both_readers_give_an_old_finding_the_same_severity(tmp_path):
    path = unpack(FIXTURES[0], tmp_path)
    with h5py.File(path, "r+") as file:
        append(file, "verdicts/findings", 1, kind="untested")
    shown = json.loads(program("show", path, "--json").stdout)
    with fabricmark.load(path) as run:
        ours = {it.record["kind"]: it.severity for it in findings_of(run)}
    assert ours == {it["kind"]: it["severity"] for it in shown["findings"]}
    assert ours == {"unreachable": "fail", "untested": "warn"}


@pytest.mark.quick
def test_a_new_run_has_the_programs_figures(varied):
    expect_the_programs_figures(varied)


@pytest.mark.quick
def test_stored_summaries_are_the_sums_of_the_windows(varied):
    expect_summaries_to_be_the_sums(varied)


def test_only_flows_that_were_repeated_or_timed_are_stored_twice(varied):
    with fabricmark.load(varied) as run:
        assert set(run.table("summaries/flows")["case"]) == {0, 3}


def test_both_readers_take_a_stored_summary_and_do_without_one(varied, tmp_path):
    path = shutil.copy(varied, tmp_path)
    with h5py.File(path, "r+") as file:
        file["summaries/workloads/gbps"][0] = 1234.5
    shown = json.loads(program("show", path, "--json").stdout)
    with fabricmark.load(path) as run:
        assert shown["cases"][0]["workloads"][0]["gbps"] == run.cases["gbps"][0] == 1234.5
    with h5py.File(path, "r+") as file:
        drop_summaries(file)
    for form in ((), ("--json",), ("--csv", "cases")):
        assert program("show", path, *form).stdout == program("show", varied, *form).stdout
    expect_the_programs_figures(path)


def test_figures_do_not_depend_on_how_the_rows_are_cut(varied, monkeypatch):
    monkeypatch.setattr("fabricmark.file.ROWS_PER_BLOCK", 5)
    expect_summaries_to_be_the_sums(varied)
    expect_the_programs_figures(varied)


def test_a_read_is_sent_by_its_target(varied):
    with fabricmark.load(varied) as run:
        reads, writes = run.flows_of(0), run.flows_of(2)
    assert list(reads["tx"]) == list(reads["dst"]) != list(reads["src"])
    assert list(writes["tx"]) == list(writes["src"])


def test_trials_are_only_in_the_stored_tables(varied):
    with fabricmark.load(varied) as run:
        trials = set(run.table("windows").query("trial")["window"])
        assert trials and trials <= set(run.table("samples")["window"])
        assert not trials & {*run.samples["window"], *run.counters["window"]}


def test_samples_add_up_to_the_case(varied):
    with fabricmark.load(varied) as run:
        own = run.samples.query("case == 5 and workload == 0 and phase == 'window'")
        received = own[own["peer"].isna() & (own["direction"] == "rx")]
        assert received["bytes"].sum() == run.flows_of(5).query("workload == 0")["bytes"].sum()


def test_tables_are_read_only_when_asked_for(varied, tmp_path):
    path = shutil.copy(varied, tmp_path)
    with h5py.File(path, "r+") as file:
        chunk = file["samples/bytes"].id.get_chunk_info(0)
    with open(path, "r+b") as raw:
        raw.seek(chunk.byte_offset)
        raw.write(b"\xff" * chunk.size)
    with fabricmark.load(path) as run:
        assert len(run.cases) == 7
        with pytest.raises(fabricmark.ResultError, match=r"is damaged \(samples/bytes"):
            _ = run.samples


def test_a_name_stays_text_in_csv(varied, tmp_path):
    with fabricmark.load(varied) as run:
        fabricmark.to_csv(run.cases.assign(signed=-1.5), tmp_path / "cases.csv")
    with (tmp_path / "cases.csv").open() as written:
        first = next(csv.DictReader(written))
    assert (first["name"], first["signed"], first["latency_us_p99"]) == (f"'{NAME}", "-1.5", "")


def truncate(path):
    path.write_bytes(path.read_bytes()[:50_000])


def edit(change):
    def spoil(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "phrase"),
    [
        (truncate, "not a whole HDF5 file (truncated file"),
        (lambda path: path.write_text("case,gbps\n"), "not a whole HDF5 file"),
        (lambda path: path.write_bytes(b""), "not a whole HDF5 file"),
        (zero_some_text, "is damaged (zeros stand in place of some text"),
        (lambda path: path.unlink(), "cannot read it: No such file"),
        (lambda path: h5py.File(path, "w").close(), "not a fabricmark result"),
        (edit(lambda file: file.attrs.modify("format_version", 99)), "has format version 99"),
        (edit(lambda file: file.pop("flows")), "is damaged (it has no table flows"),
        (edit(lambda file: file["flows"].pop("bytes")), "is damaged (it has no column flows/bytes"),
        (edit(lambda file: file["cases"].pop("name")), "is damaged (it has no column cases/name"),
        (edit(lambda file: file["flows/gbps"].resize((1,))), "differ in length"),
        (edit(lambda file: file["flows/dst"].__setitem__(-1, 77)), "a rank that is not there"),
    ],
)
def test_a_bad_file_gets_one_line(varied, tmp_path, spoil, phrase):
    path = tmp_path / "bad.h5"
    shutil.copy(varied, path)
    spoil(path)
    (line,) = report(path).expect(2).err.splitlines()
    assert line.startswith(f"fabricmark-report: error: {path}: ") and phrase in line
    assert not path.with_suffix(".html").exists()


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("-o {run}", "is a result file"),
        ("-o {run}.d/page.html", "cannot write it"),
        ("--case 7", "the run has cases 1 to 6"),
        ("--tolerance 5%", "needs --baseline"),
        ("--baseline {run} --tolerance 0.05", "not a percentage"),
        ("--baseline {run}.old", "cannot read it"),
    ],
)
def test_bad_arguments_get_one_line(varied, arguments, phrase):
    before = varied.read_bytes()
    (line,) = report(varied, *arguments.format(run=varied).split()).expect(2).err.splitlines()
    assert phrase in line
    assert varied.read_bytes() == before
