"""The report's page, in headless Chromium."""

import base64
import json
import re
import shutil
import signal
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from gpu_lab import exported, gpu_variables, strict_variables, written
from harness import LAB, ROOT, mpirun, shape, shell, table, wait_for
from large_run import append, change_text, device_of, host_of, make_large
from reports import each_fixture, expect_the_programs_figures, unpack

HOSTS = "-H node1,node2,node3,node4 --map-by node"
MARKUP = '<img src="x" onerror="window.ran=1"></script><b>%{x} {{ 7*7 }}'
SWEEPS = {
    "description": MARKUP,
    "labels": {"note": MARKUP},
    **{"transport": "tcp", "pattern": "one_to_one", "link_rate": "100Gbps"},
    **{"duration": "100ms", "warmup": "20ms", "cooldown": "10ms", "interval": "20ms"},
    "tests": [
        {"name": MARKUP, "size": ["1KiB", "64KiB"]},
        {"name": "load", "measure": "latency", "rate": ["500ops", "2kops"]},
        {"name": "drops", "transport": "udp", "rate": ["10Mbps", "20Mbps", "unpaced"]},
    ],
}
BLACK_HOLE = """nft 'add table bridge lab;
    add chain bridge lab cut { type filter hook forward priority 0; };
    add rule bridge lab cut oifname "port2" drop'\n"""


def figure_in(label):
    return float(re.search(r"([0-9.]+) Mb/s", label)[1]) / 1000


@pytest.fixture(scope="module")
def faults(as_root, tmp_path_factory):
    """What flows to node3 is slow. Then, in a second run, node2 is cut off."""
    script = "".join(shape(port, 10 if port == 3 else 40) for port in (1, 2, 3, 4))
    flags = "--devices data0 --warmup 300ms --size 8KiB"
    script += mpirun(4, f"{flags} -p pairs --op read --duration 700ms --min-gbps 0.02", HOSTS)
    script += f"\nmv run.h5 slow.h5\n{BLACK_HOLE}"
    # A long queue at node3's port would hold up its acknowledgements, and starve what it sends.
    script += "tc qdisc del dev port3 root\n" + shape(3, 40)
    flags += " --send-buffer 64KiB"
    script += mpirun(4, f"{flags} -p all_to_all --duration 1s --flow-timeout 1s --blame", HOSTS)
    wrapper = [*as_root, str(LAB / "netns-cluster"), "--"]
    return shell(tmp_path_factory.mktemp("faults"), script, wrapper).expect(1).folder


@pytest.mark.shaped
def test_a_slow_port_is_named_first_and_its_cell_has_the_stored_value(faults, browser):
    path = faults / "slow.h5"
    page = browser.open(path)
    assert page.texts("#verdict") == ["fail"]
    assert page.texts(".finding summary")[0].startswith("fail node3:data0 slow when receiving")
    (finding, *_) = (it for it in table(path, "verdicts/findings") if it["host"] == "node3")
    for column in ("evidence", "identity", "partners", "reproduce"):
        assert " ".join(finding[column].split()) in page.texts(".finding[open] dd")
    day, time = finding["found_utc"].removesuffix("Z").split("T")
    assert f"{day} {time} UTC" in page.texts(".finding[open] dd")
    assert page.rows("#judgements")[0][0] == "fail"
    assert page.rows("#states")[0][2] == "1 node3"
    for part in ("#verdict", "#states", ".finding"):
        assert page.is_on_first_screen(part)
    expect_the_programs_figures(path)

    rank = [row["host"] for row in table(path, "endpoints")].index
    windows = table(path, "windows")
    stored = [row for row in table(path, "flows") if not windows[row["window"]]["retest"]]
    assert any(window["retest"] for window in windows)
    # A read's data flows towards its initiator.
    (flow,) = (it for it in stored if (it["src"], it["dst"]) == (rank("node3"), rank("node1")))
    label = page.point_at_cell(0, 2, 4)
    assert "node1:data0 → node3:data0" in label
    assert figure_in(label) == pytest.approx(flow["gbps"], rel=5e-4)
    cells = np.array(page.traces("heat-map")["figures"]["z"], float)
    assert np.nanmax(cells[:, 2]) < np.nanmin(cells[:, [0, 1, 3]])
    page.draw_everything()
    page.expect_clean()


@pytest.mark.shaped
def test_failed_and_untested_cells_have_no_figure(faults, browser):
    page = browser.open(faults / "run.h5")
    assert page.texts("#verdict") == ["fail"]
    assert page.texts(".finding summary")[0].startswith("fail node2:data0 unreachable")
    assert "failed: connect failed" in page.point_at_cell(0, 1, 4)
    assert page.point_at_cell(2, 2, 4) == "not tested"
    traces = page.traces("heat-map")
    for row in range(4):
        for column in range(4):
            failed = row != column and 1 in (row, column)
            assert (traces["failed"]["z"][row][column] is not None) == failed
            assert (traces["figures"]["z"][row][column] is None) == (failed or row == column)
    assert ["Flows", "12", "6", "0"] in page.rows("#outcome")
    assert page.rows("#states")[1][2] == "1 node2:data0"
    assert not {"sizes", "layers", "tails", "loads", "drops", "congestion"} & set(page.sections())
    page.expect_clean()


@each_fixture
def test_every_format_opens(packed, tmp_path, browser):
    path = unpack(packed, tmp_path)
    page = browser.open(path)
    assert page.texts("#verdict") == [table(path, "verdicts/run")[-1]["verdict"]]
    page.draw_everything()
    page.expect_clean()


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    (folder / "sweeps.json").write_text(json.dumps(SWEEPS))
    return shell(folder, mpirun(2, "sweeps.json --devices lo,lo"))


def test_curves_have_the_programs_figures_and_units(sweeps, browser):
    page, workloads = browser.open(sweeps.file), sweeps.workloads()
    *_, sizes = page.traces("sizes").values()
    assert sizes["x"] == [1024, 65536]
    assert sizes["y"] == pytest.approx([it["gbps"] for it in workloads[:2]])
    tails = page.traces("loads")["load, p99"]["y"]
    assert tails == pytest.approx([it["latency_us"]["p99"] for it in workloads[2:4]])
    drops = page.traces("drops")["drops"]
    assert drops["x"] == pytest.approx([it["sent_gbps"] for it in workloads[4:]])
    assert drops["y"] == pytest.approx([it["gbps"] for it in workloads[4:]])
    assert {"layers", "tails", "time", "skew", "setup"} <= set(page.sections())
    page.draw_everything()
    for title in page.texts(".drawing text[class^='y'][class$='title']"):
        assert re.search("b/s|µs|%|counts per|sender", title)


def test_names_stay_text(sweeps, browser):
    page = browser.open(sweeps.file, "--baseline", sweeps.file)
    page.draw_everything()
    assert page.rows("#runs")[0][4].count(MARKUP) == 3
    assert MARKUP in page.texts("#sizes .legendtext")
    assert page.run("return [window.ran, document.querySelectorAll('img, b').length]") == [None, 0]
    page.expect_clean()


def test_the_printout_is_unfolded_and_within_the_margins(sweeps, browser):
    page = browser.open(sweeps.file)
    page.run("""addEventListener("beforeprint", () => {
        window.folded = document.querySelectorAll("details:not([open])").length })""")
    assert (
        base64.b64decode(page.driver.execute_cdp_cmd("Page.printToPDF", {})["data"])[:4] == b"%PDF"
    )
    assert page.run("return window.folded") == 0
    assert page.run("return document.body.scrollWidth <= document.body.clientWidth")


def test_a_killed_run_is_incomplete_with_all_that_it_has(tmp_path, browser):
    tests = [
        {"name": "done", "duration": "100ms"},
        {"name": "cut", "duration": "100s"},
        {"name": "left"},
    ]
    (tmp_path / "long.json").write_text(json.dumps({"warmup": "0s", "tests": tests}))
    live, path = tmp_path / "run.h5", tmp_path / "copy.h5"

    def has_samples_of_the_cut_case():
        # This copy is what a kill would leave.
        copied = live.exists() and shell(tmp_path, "flock -s run.h5 cp run.h5 copy.h5").status == 0
        return copied and 1 in {row["case"] for row in table(path, "samples")}

    command = mpirun(2, "long.json --transport tcp --devices lo,lo --rate 10Mbps").split()
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as running:
        try:
            wait_for(has_samples_of_the_cut_case, "a saved segment")
        finally:
            running.send_signal(signal.SIGTERM)
    page = browser.open(path)
    assert page.texts("#verdict") == ["incomplete"]
    assert ["Cases", "1", "0", "2"] in page.rows("#outcome")
    page.choose("#time select", "cut")
    rates = next(iter(page.traces("time").values()))["y"]
    assert len(rates) > 20
    page.expect_clean()


def test_one_slow_nic_shows_among_blocks(small_run, tmp_path, browser, monkeypatch):
    path, count, slow, block = tmp_path / "large.h5", 512, 341, 4
    shutil.copy(small_run, path)
    make_large(path, count, slow)
    with h5py.File(path) as file:
        src, dst, gbps = (file[f"flows/{name}"][:] for name in ("src", "dst", "gbps"))
    page = browser.open(path)
    name = f"{host_of(slow)}:{device_of(slow)}"
    assert page.texts("#heat-map .annotation-text") == [name]
    ranks = np.arange(count)
    rails, hosts = ranks % 8, ranks // 8
    orders = {
        "host": ranks,
        "rail": np.lexsort((hosts, rails)),
        "switch": np.lexsort((hosts, rails, hosts // 32)),
    }
    for grouping, order in orders.items():
        page.choose("select.grouping", grouping)
        place = np.argsort(order)
        worst = np.full((count // block, count // block), np.nan)
        np.fmin.at(worst, (place[src] // block, place[dst] // block), gbps * 1000)
        traces = page.traces("heat-map")
        cells = np.array(traces["figures"]["z"], float)
        np.testing.assert_allclose(cells, worst)
        assert np.nanmean(cells, axis=1).argmin() == place[slow] // block
        assert np.argmin(traces["tx"]["x"]) == place[slow]
    assert f"{name} →" in page.point_at_cell(int(place[slow]) // block, 3, count // block)
    page.expect_clean()

    monkeypatch.setattr("fabricmark.report.heat_map.MOST_DOTS", count - 1)
    dots = browser.open(path).traces("heat-map")["tx"]
    totals = np.bincount(src, gbps).reshape(-1, block)
    np.testing.assert_allclose(dots["x"], np.sort(totals)[:, [0, -1]].ravel())
    assert dots["y"][np.argmin(dots["x"])] == slow


def test_an_even_run_has_one_colour_and_a_slow_nic_another(small_run, tmp_path, browser):
    path, slow = shutil.copy(small_run, tmp_path / "run.h5"), 5
    make_large(path, 32, slow)
    with h5py.File(path, "r+") as file:
        # Healthy flows now lie within 3% of each other.
        wobble = 1 + np.arange(len(file["flows/src"])) % 7 / 200
        moved = 10**9 * wobble * np.where(file["flows/src"][:] == slow, 0.8, 1)
        file["flows/bytes"][:], file["flows/gbps"][:] = moved, moved * 8e-10
    trace = browser.open(path).traces("heat-map")["figures"]
    places = np.array(trace["z"], float) / trace["zmax"]
    stops, colours = zip(*trace["colorscale"], strict=True)
    reds = np.interp(places, stops, [int(it[1:3], 16) for it in colours])
    healthy = np.delete(reds, slow, axis=0)
    assert np.nanmin(healthy) == np.nanmax(healthy) > np.nanmax(reds[slow]) + 50


def test_a_sweep_of_incast_degree_is_drawn_against_it(here, browser):
    victim = {"name": "victim", "victim": True, "pattern": "one_to_one", "measure": "latency"}
    incast = {"name": "incast", "pattern": "many_to_one", "senders": [2, 1]}
    flags = "--transport tcp --devices lo,lo,lo --duration 100ms --warmup 30ms --cooldown 10ms"
    outcome = here(written([{"workloads": [victim, incast]}]) + mpirun(3, f"s.json {flags}"))
    page = browser.open(outcome.file)
    chart = page.run("return [...document.querySelectorAll('#settings .drawing')].at(-1).data[0]")
    _, two, one = (it["latency_us"]["p50"] for it in outcome.workloads() if it["name"] == "victim")
    assert (chart["x"], chart["y"]) == ([0, 1], pytest.approx([one, two]))
    assert page.texts("#settings .xtick")[-2:] == ["1", "2"]
    assert "loads" not in page.sections()


def test_counters_and_differences_are_drawn(small_run, tmp_path, browser):
    path = tmp_path / "run.h5"
    shutil.copy(small_run, path)
    make_large(path, 32, 0)
    with h5py.File(path, "r+") as file:
        append(file, "counter_names", 1, name="np_cnp_sent", meaning="cnp_sent")
        moved = {"name": "np_cnp_sent", "rank": [3, 4, 4], "change": [5, 7, 100]}
        append(file, "counter_samples", 3, **moved, start_seconds=[2, 2.01, 6], seconds=1)
        append(file, "counters", 1, name="np_cnp_sent", rank=4, meaning="cnp_sent", change=107)
        change_text(file, "environment/value", 9, "older")
        # A fact that could not be read differs from nothing.
        change_text(file, "environment/value", 3, "")
    page = browser.open(path)
    dots = page.traces("time")["np_cnp_sent"]
    assert (dots["x"], dots["y"]) == ([2.5, 6.5], [12, 100])
    assert page.rows("#time") == [["cnp sent", "np_cnp_sent", "gpu000:mlx5_4", "107"]]
    assert page.rows("#setup")[0] == ["fact0", "gpu001:mlx5_1", "older", "same"]
    assert not [row for row in page.rows("#setup") if row[:2] == ["fact0", "gpu000:mlx5_3"]]
    page.expect_clean()


@pytest.fixture
def to_fill(small_run, tmp_path):
    """A run with three cases and no finding, into which a test writes rows."""
    path = tmp_path / "run.h5"
    shutil.copy(small_run, path)
    make_large(path, 16, 0)
    with h5py.File(path, "r+") as file:
        for column in file["verdicts/findings"].values():
            column.resize((0,))
        append(file, "cases", 2, name=["second", "third"])
        append(file, "workloads", 2, case=[1, 2], transport="tcp", settings="{}")
    return path


def test_links_and_stretches_are_titled_and_kept_apart(to_fill, browser):
    link = {"part": "link", "switch": "leaf1", "peer_switch": "spine1", "direction": "tx"}
    findings = [
        {**link, "case": 0, "port": "p1", "peer_port": "q1"},
        {**link, "case": 1, "port": "p1", "peer_port": "q1"},
        {**link, "case": 2, "port": "p2", "peer_port": "q2"},
        {**link, "case": 0, "peer_switch": "", "peer_port": "198.19.1.2"},
        {**link, "case": 1, "part": "stretch", "peer_switch": "leaf2"},
        {**link, "case": 2, "part": "stretch", "peer_switch": "leaf3"},
        {"case": 0, "part": "uplinks", "host": "gpu001", "device": "mlx5_0", "direction": "rx"},
    ]
    with h5py.File(to_fill, "r+") as file:
        for each in findings:
            append(file, "verdicts/findings", 1, kind="lossy", severity="fail", **each)
    page = browser.open(to_fill)
    assert page.texts(".finding summary") == [
        "fail the link leaf1 → 198.19.1.2 lossy",
        "fail the link leaf1:p1 → spine1:q1 lossy",
        "fail the link leaf1:p2 → spine1:q2 lossy",
        "fail the stretch leaf1 → leaf2 lossy",
        "fail the stretch leaf1 → leaf3 lossy",
        "fail the uplinks of the switch of gpu001:mlx5_0 lossy when receiving",
    ]


def test_a_suspicion_names_no_culprit(to_fill, browser):
    slow = {"case": 0, "kind": "slow", "severity": "fail", "device": "mlx5_0", "direction": "tx"}
    with h5py.File(to_fill, "r+") as file:
        for host, proof in (("gpu000", "none"), ("gpu001", "experiment")):
            append(file, "verdicts/findings", 1, host=host, proof=proof, **slow)
    page = browser.open(to_fill)
    assert page.texts(".finding summary") == [
        "fail gpu001:mlx5_0 slow when sending",
        "fail gpu000:mlx5_0 slow when sending suspected",
    ]
    assert [row[2] for row in page.rows("#states")] == ["1 gpu001", "1 gpu001:mlx5_0"]
    (figure,) = page.texts("#heat-map figure script")
    assert json.loads(figure)["heat_map"]["marks"] == [{"rank": 8, "side": "tx"}]


def test_the_basis_is_shown(to_fill, browser):
    with h5py.File(to_fill, "r+") as file:
        change_text(file, "verdicts/run/basis", -1, "rc, against 2 other hosts")
    assert browser.open(to_fill).texts("header #basis") == ["Judged rc, against 2 other hosts"]


def test_the_layers_of_a_gpu_run_stand_side_by_side(here, tmp_path, browser):
    tests = [
        {"transport": "rc", "memory": ["host", "gpu"]},
        {"transport": "nccl", "op": ["write", "all_reduce"], "repeat": 2},
        {"transport": "gpu_copy", "op": ["host_to_gpu", "write"]},
    ]
    strict, library = strict_variables()
    variables = exported(strict + gpu_variables(tmp_path, preloads=[library]))
    outcome = here(written(tests, size=12000, iterations=12) + mpirun(3, "s.json", variables))
    expect_the_programs_figures(outcome.expect().file)
    page, workloads = browser.open(outcome.file), outcome.workloads()
    layers = {row[0]: float(row[3].replace(",", "")) for row in page.rows("#layers")}
    assert layers["RC, GPU memory"] == pytest.approx(
        workloads[1]["endpoint_rx_gbps"]["median"], 1e-3
    )
    assert layers["NCCL, all_reduce, bus bandwidth"] == pytest.approx(
        workloads[3]["bus_gbps"], 1e-3
    )
    assert len(layers) == 6
    assert "gpus" in page.sections()
    page.expect_clean()


def test_a_failed_collective_has_its_cause_and_no_figure(here, tmp_path, browser):
    variables = exported(gpu_variables(tmp_path, damage="nccl", damage_at=5))
    flags = "--transport nccl --op all_reduce --iterations 12 --size 1KiB --validate"
    outcome = here(mpirun(2, flags, variables)).expect(1)
    expect_the_programs_figures(outcome.file)
    cells = {cell for row in browser.open(outcome.file).rows("#gpus") for cell in row}
    assert outcome.workloads()[0]["members"][0]["cause"] in cells


def test_a_congestion_study_is_drawn_and_the_example_agrees(here, browser):
    flags = "--transport tcp --duration 100ms --warmup 30ms --cooldown 10ms"
    victim = {"name": "victim", "victim": True, "pattern": "one_to_one"}
    incast = {"name": "incast", "pattern": "many_to_one"}
    tests = [
        {"name": measure, "workloads": [{**victim, "measure": measure}, incast]}
        for measure in ("latency", "bandwidth")
    ]
    outcome = here(written(tests) + mpirun(3, f"s.json --devices lo,lo,lo {flags}"))
    expect_the_programs_figures(outcome.file)
    means = [row["impact"] for row in outcome.table("verdicts/impacts") if row["figure"] == "mean"]
    assert len(means) == 2
    page = browser.open(outcome.file)
    assert page.traces("congestion")["mean"]["x"] == pytest.approx(means)
    page.expect_clean()

    example = f"{ROOT}/analysis/examples/congestion_study.py run.h5 study.csv"
    here(f"PYTHONPATH={ROOT}/analysis {sys.executable} {example}").expect()
    assert list(pd.read_csv(outcome.folder / "study.csv")["mean_slowdown"]) == pytest.approx(means)
