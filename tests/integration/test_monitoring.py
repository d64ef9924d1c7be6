"""The metrics, the board and the alerts that use them, and the nightly check that writes them."""

import json
import re

import h5py
import numpy as np
import pytest
from harness import BRIEF, PROGRAM, ROOT, mpirun, table
from large_run import append
from metrics import Metrics, metrics_of, promtool
from reports import each_fixture, unpack

from fabricmark import load
from fabricmark.nic_figures import nic_figures

MONITORING = ROOT / "monitoring"
GOODPUT = "nic_goodput_bytes_per_second"
BYTES_PER_GIGABIT = 1e9 / 8
NIGHTLY = f"{ROOT}/slurm/nightly.sbatch"


@pytest.fixture
def sample(tmp_path):
    """Four hosts on two leaves, with one slow trunk."""
    return unpack(ROOT / "tests/data/format-4.h5.gz", tmp_path)


def add_ports(path):
    with h5py.File(path, "r+") as file:
        read = {"seconds": 30, "read_utc": "2001-09-09T01:46:40Z", "bits": 1e12}
        trunk = {"switch": "spine", "port": "1", "peer_switch": "leaf", "peer_port": "9"}
        append(file, "fabric/ports", 2, **trunk, **read, symbol_errors=[3, 4], corrected_bits=500)
        nics = {"host": ["node1", "node2"], "rank": [0, 1], "gap": [0, 1], "bad_packets": 0}
        append(file, "fabric/ports", 2, **nics, **read, link_downs=2, corrected_bits=10)
        leaf = {"switch": "leaf", "port": "1", "peer_host": "node1", "rank": 0}
        append(file, "fabric/ports", 1, **leaf, **read, bad_packets=5)
        light = {"quantity": "rx_power", "lane": [1, 2, 3], "value": [1, -2, -40]}
        append(file, "fabric/modules", 3, rank=2, **light)


def expect_the_figures_of_python(path):
    metrics = metrics_of(path)
    with load(path) as run:
        rows = nic_figures(run).query("quantity in ('rate', 'p50')")
        titles = {(it.case.number, it.number): it.title for it in run.workloads}
        rows["key"] = [
            f"{run.name_of(it.rank).replace(':', ' ')} {titles[it.case, it.workload]}"
            + ("" if it.direction == "both" else f" {it.direction}")
            for it in rows.itertuples()
        ]
    for quantity, column, name in (
        ("rate", "figure", GOODPUT),
        ("rate", "limit", "nic_goodput_limit_bytes_per_second"),
        ("p50", "figure", "nic_latency_seconds"),
        ("p50", "limit", "nic_latency_limit_seconds"),
    ):
        factor, side = (BYTES_PER_GIGABIT, ["direction"]) if quantity == "rate" else (1e-6, [])
        theirs = rows[rows["quantity"] == quantity].set_index("key")[column].dropna() * factor
        assert metrics.of(name, "host", "device", "test", *side) == pytest.approx(dict(theirs))
    return rows


@each_fixture
def test_every_format_gives_the_figures_that_the_report_has(packed, tmp_path):
    assert len(expect_the_figures_of_python(unpack(packed, tmp_path))) >= 8


def test_limits_stand_beside_the_figures_that_were_held_to_them(strict, tmp_path):
    tests = [
        {"name": "ring", "pattern": "ring", "rate": "100Mbps", "size": "4KiB", "min_gbps": 0.002},
        {"name": "incast", "pattern": "many_to_one", "min_share": "1%", "min_tx_gbps": 0.001},
        {"name": "latency", "pattern": "ring", "measure": "latency", "max_p50_us": 0.001},
    ]
    (tmp_path / "s.json").write_text(
        json.dumps({"version": 1, "link_rate": "100Gbps", "tests": tests})
    )
    brief = "--duration 100ms --warmup 20ms --cooldown 0"
    rows = expect_the_figures_of_python(strict("s.json", ranks=3, window=brief).expect(1).file)
    ring, incast, latency = (rows[rows["case"] == case] for case in range(3))
    assert list(ring["limit"]) == [0.002] * 6 and ring["met"].all()
    root = incast[incast["direction"] == "rx"].iloc[0]
    assert root["is_total"] and root["limit"] == pytest.approx(root["ceiling"] / 100)
    assert list(incast[incast["direction"] == "tx"]["limit"]) == [0.001] * 2
    assert list(latency["met"]) == [False] * 3


def test_hostile_names_are_accepted_and_stay_apart(sample):
    names = {b"node1": b'a"b\\', b"node2": b"a\nb", b"node3": b"a\\nb", b"node4": b"\xff\xc3}{,="}
    names |= {
        b"data0": b"\x1b[2J\r# HELP",
        b"pairs": "é".encode() * 49 + b"x\xc3\xa9",
        b"leaf1": b'"',
    }
    with h5py.File(sample, "r+") as file:
        paths = []
        file.visit(paths.append)
        for path in paths:
            if isinstance(file[path], h5py.Dataset) and file[path].dtype.kind == "S":
                cells = np.array([names.get(it, it) for it in file[path][:]], bytes)
                del file[path]
                file[path] = cells.astype(h5py.string_dtype("utf-8", cells.dtype.itemsize))
    metrics = metrics_of(sample)
    spelt_out = {'a"b\\\\', "a\\nb", "a\\\\nb", "\\xff\\xc3}{,="}
    assert metrics.of("host_state", "host").keys() == spelt_out
    assert metrics.of(GOODPUT, "host").keys() == spelt_out
    assert '"' in metrics.of("link_state", "switch")


def test_ports_give_their_errors_and_what_is_unknown_has_no_series(sample):
    assert not [it for it in metrics_of(sample).series if re.search("port|light|limit", it[0])]
    add_ports(sample)
    metrics = metrics_of(sample)
    assert metrics.of("link_port_errors", "switch", "port", "kind") == {"leaf 9 symbol_errors": 7}
    assert metrics.of("link_port_corrected_ratio") == {"": 5e-10}
    assert metrics.of("link_port_watched_seconds") == {"": 60}
    assert metrics.of("link_port_read_timestamp_seconds") == {"": 1e9}
    assert metrics.of("nic_port_errors", "host", "direction", "kind") == {
        **{"node1 rx bad_packets": 0, "node1 rx link_downs": 2, "node1 tx bad_packets": 5},
        "node2 rx link_downs": 2,
    }
    assert metrics.of("nic_light_dbm", "host", "direction") == {"node3 rx": -2}


def test_a_sweep_on_ranks_that_share_a_nic_gives_a_bounded_number_of_series(here):
    sweep = f"--size {','.join(['1KiB', '2KiB', *map(str, range(1, 17))])} --transport tcp -d lo,lo"
    run = here(mpirun(2, f"{sweep} -p ring --iterations 100")).expect()
    metrics = metrics_of(run.file)
    assert len(metrics.of(GOODPUT, "device", "test", "direction")) == 2 * 16 * 2
    assert metrics.of("tests_left_out") == {"": 2}


def test_the_alerts_fire_when_they_should():
    promtool("test", "rules", ROOT / "tests/integration/alerts_test.yml")


def test_the_board_and_the_alerts_ask_only_for_what_is_exported(sample, tmp_path):
    board = json.loads((MONITORING / "grafana.json").read_text())
    targets = [it for panel in board["panels"] for it in panel["targets"]]
    rules = [{"record": "query", "expr": it["expr"]} for it in targets]
    (tmp_path / "board.yml").write_text(json.dumps({"groups": [{"name": "a", "rules": rules}]}))
    promtool("check", "rules", "--lint=none", tmp_path / "board.yml")

    add_ports(sample)
    old = unpack(ROOT / "tests/data/format-3.h5.gz", tmp_path)
    exported = {}
    for name, labels, _ in metrics_of(sample).series + metrics_of(old).series:
        exported.setdefault(name, set()).update(labels.items())
    # Other tests have runs with these.
    exported.setdefault("link_goodput_bytes_per_second", exported["link_port_watched_seconds"])
    for name in ("nic_latency_seconds", "nic_latency_limit_seconds"):
        exported.setdefault(name, exported["nic_measured_timestamp_seconds"])
    queries = [it["expr"] for it in targets] + [it["query"] for it in board["templating"]["list"]]
    text = "\n".join([*queries, (MONITORING / "alerts.yml").read_text()])
    selectors = re.findall(r"fabricmark_(\w+)(?:\{(.*?)\})?", text)
    assert len(selectors) > 30
    for name, matchers in selectors:
        assert name in exported
        for label, value in re.findall(r'(\w+)!?=~?"(.*?)"', matchers):
            if label != "instance":
                assert any(it == label and value in (its, f"${it}") for it, its in exported[name])


def test_the_nightly_check_takes_idle_nodes_and_leaves_the_others_state_standing(cluster, tmp_path):
    (tmp_path / "results").mkdir()
    traffic = {"pattern": "ring", "rate": "50Mbps", "size": "4KiB", "min_gbps": 0.01}
    (tmp_path / "s.json").write_text(
        json.dumps({"version": 1, "acceptance": True, "tests": [traffic]})
    )
    script = f"""night() {{ {NIGHTLY} results s.json -d data0 {BRIEF}; echo $? >>statuses; }}
        state() {{ scontrol update nodename=$1 state=$2 reason=test; }}
        {PROGRAM} run s.json -d data0 {BRIEF} --hosts 'node[2-4]' -o results/first.h5
        sbatch -w node4 --wrap 'sleep 100'
        until [ "$(squeue -h -o %T)" = RUNNING ]; do sleep 0.1; done
        night
        state node1 drain
        night
        sinfo -h -N -o %t >states"""
    outcome = cluster(script, "--slurm").expect()
    assert (tmp_path / "statuses").read_text().split() == ["0"] * 2, outcome.out + outcome.err
    assert "nothing was tested: it takes 3 idle nodes, and there are 2" in outcome.out
    assert (tmp_path / "states").read_text().split() == ["drain", "idle", "idle", "alloc"]
    (result,) = (tmp_path / "results").glob("nightly-*.h5")
    assert [it["host"] for it in table(result, "endpoints")] == ["node1", "node2", "node3"]
    assert len(list((tmp_path / "results").glob("*.prom*"))) == 1
    metrics = Metrics((tmp_path / "results/fabricmark.prom").read_text())
    assert list(metrics.of("host_state", "host", state="cleared").values()) == [1] * 4
    for name in ("host_evidence_timestamp_seconds", "nic_measured_timestamp_seconds"):
        times = metrics.of(name, "host")
        assert times["node4"] < times["node1"] == times["node2"] == times["node3"]
    rates = metrics.of(GOODPUT, "host", direction="rx")
    assert list(rates.values()) == pytest.approx([50e6 / 8] * 4, rel=0.5)


def test_metrics_that_cannot_be_made_leave_the_old_ones_in_place(here, tmp_path):
    (tmp_path / "sinfo").write_text("#!/bin/sh\necho 'all* alloc 9 node[1-9]'\n")
    (tmp_path / "sinfo").chmod(0o755)
    (tmp_path / "cut.h5").write_text("")
    (tmp_path / "fabricmark.prom").write_text("old")
    outcome = here(f"PATH=$PWD:$PATH FABRICMARK={PROGRAM} {NIGHTLY} .").expect(3)
    assert "cut.h5" in outcome.err
    assert [it.read_text() for it in tmp_path.glob("*.prom*")] == ["old"]
