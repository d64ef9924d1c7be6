"""How a job's files and scenarios reach the ranks, the plan and the report."""

import csv
import json
import sys

import jsonschema
import pytest
from gpu_lab import written
from harness import PROGRAM, ROOT, fabricmark, mpirun
from reports import expect_the_programs_figures

import fabricmark as package
from fabricmark.baseline import compare

LOOPBACK = "--transport tcp --devices lo,lo,lo"
FLOWS = "src,dst,bytes,id,after\n0,1,70000,a,\n1,2,5,,a\n"
SHIPPED = sorted(
    path for name in ("bmwg", "jobs") for path in ROOT.glob(f"scenarios/{name}/*.json")
)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_study_fits_the_schema_and_can_be_planned(path):
    schema = json.loads((ROOT / "scenarios/schema/scenario.schema.json").read_text())
    jsonschema.validate(json.loads(path.read_text()), schema)
    planned = fabricmark("plan", path, "--hosts", "gpu[01-12]", "--devices", "mlx5_0")
    assert planned.returncode == 0 and "has no effect" not in planned.stdout, planned.stderr


def test_a_plan_counts_the_flows_and_the_time_of_a_file(tmp_path):
    (tmp_path / "f.cm").write_text("Nodes 512\n511->7 start 0 size 25000000000\n")
    flags = ("--traffic", tmp_path / "f.cm", "--devices", "mlx5_0", "--link-rate", "100Gbps")
    planned = fabricmark("plan", *flags, "--hosts", "gpu[1-512]", "--flows").stdout
    assert "1 transfer of 23.3 GiB in all: at least 2.00 s at 100 Gb/s" in planned
    assert planned.rstrip().endswith("511 (gpu512:mlx5_0) -> 7 (gpu8:mlx5_0)")
    refused = fabricmark("plan", *flags, "--hosts", "gpu[1-511]")
    assert refused.returncode == 2 and "f.cm:1: the file needs 512 nodes" in refused.stderr


def test_a_bad_file_is_refused_before_any_traffic(here, tmp_path):
    (tmp_path / "f.csv").write_text(FLOWS + "2,3,5,,\n")
    here(mpirun(3, f"{LOOPBACK} --traffic f.csv")).refused("f.csv:4: the file needs 4 nodes")
    (tmp_path / "f.csv").write_text(FLOWS + "2,1,5,,b\n")
    here(f"{PROGRAM} run -o run.h5 {LOOPBACK} --traffic f.csv").refused("f.csv:4: no row has")
    assert not (tmp_path / "run.h5").exists()


def test_only_the_head_needs_the_file_however_it_was_saved(here, tmp_path):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/f.csv").write_bytes(FLOWS.replace("\n", "\r\n").encode("utf-16"))
    (tmp_path / "study/s.json").write_text('{"traffic": "f.csv"}')
    for source in ("study/s.json", "--traffic <(cat study/f.csv)"):
        outcome = here(f"{PROGRAM} run -o run.h5 --force {LOOPBACK} {source}").expect()
        assert [it["text"] for it in outcome.table("job_files")] == [FLOWS]
        assert [it["moved_bytes"] for it in outcome.table("transfers")] == [70000, 5]


def test_a_baseline_compares_the_time_of_the_same_job_only(here, tmp_path):
    def run(name, ends):
        (tmp_path / "f.csv").write_text(FLOWS.replace("0,1,", ends))
        here(mpirun(3, f"{LOOPBACK} --traffic f.csv --repeat 3") + f"; mv run.h5 {name}").expect()

    run("old.h5", "0,1,")
    run("new.h5", "0,1,")
    run("other.h5", "2,1,")
    with package.load(tmp_path / "old.h5") as old:
        for name, figures in (("new.h5", ["completion"]), ("other.h5", [])):
            with package.load(tmp_path / name) as new:
                comparison = compare(old, new)
                assert [it.figure for it in comparison.changes] == figures
    assert comparison.unmatched[0][1].endswith("the job's file has changed")


def test_a_sweep_of_jobs_is_tabled_and_drawn(here, browser):
    drawn = {"job": "flow_sizes", "flow_sizes": str(ROOT / "scenarios/jobs/sizes.txt")}
    tests = [
        {"name": "loads", **drawn, "load": ["20%", "40%"], "duration": "1500ms"},
        {"name": "steps", "job": "training", "size": ["64KiB", "1MiB"], "compute": "2ms"},
    ]
    outcome = here(written(tests, link_rate="3Gbps") + mpirun(3, f"s.json {LOOPBACK}")).expect()
    expect_the_programs_figures(outcome.file)
    shown = fabricmark("show", outcome.file, "--csv").stdout
    rows = list(csv.DictReader(shown.splitlines()))
    with package.load(outcome.file) as run:
        cases, transfers = run.cases, run.transfers
    assert list(cases["load"].dropna()) == [float(it["load"]) for it in rows[:2]] == [0.2, 0.4]
    assert list(cases["swept_size"].dropna()) == [int(it["swept_size"]) for it in rows[2:]]
    assert list(cases["offered_load"].dropna()) == pytest.approx([0.2, 0.4], rel=0.02)
    # The three ranks share one interface.
    offered = transfers.groupby("case")["bytes"].sum()[:2] * 8 / 1.5 / 3e9
    assert list(offered) == pytest.approx([0.2, 0.4], rel=0.02)
    seconds = [float(it["completion_seconds"]) for it in rows]
    assert list(cases["completion_seconds"]) == seconds
    ends = transfers["due_seconds"] + transfers["completion_us"] / 1e6
    assert list(ends.groupby(transfers["case"]).max()) == pytest.approx(seconds)
    worst = transfers.groupby("case")["slowdown"].max()
    assert list(worst) == pytest.approx(list(cases["slowdown_max"]), rel=0.01)

    page = browser.open(outcome.file)
    page.draw_everything()
    assert page.traces("settings")["loads"]["y"] == pytest.approx([1e3 * it for it in seconds[:2]])
    assert len(page.traces("jobs")["p99"]["y"]) == len(
        [it for it in outcome.table("summaries/size_classes") if it["case"] == 0]
    )
    assert sum("over time" in it for it in page.texts("#jobs option")) == 4
    page.expect_clean()

    example = f"{ROOT}/analysis/examples/slowdown_figure.py run.h5 figure.svg"
    here(f"PYTHONPATH={ROOT}/analysis {sys.executable} {example}").expect()
    assert "load 40%" in (outcome.folder / "figure.svg").read_text()
