"""The report's picture of the fabric and its tables, on files with known faults."""

import re
import shutil

import h5py
import pandas as pd
import pytest
from harness import fabricmark as program
from harness import table
from large_fabric import add_fabric
from large_run import append, change_text, make_large
from reports import FIXTURES, report, unpack

import fabricmark
from fabricmark.report.fabric import graph as graphs
from fabricmark.report.fabric.layout import tiers_of
from fabricmark.report.fabric.marks import marks_of
from fabricmark.report.fabric.port_tables import ports_section
from fabricmark.report.overview import findings_of
from fabricmark.report.page import fabric_of
from fabricmark.signoff import sign_off

MARKUP = '</script><img src="x" onerror="window.ran=1"><b>{{ 7*7 }}'
TIP = ".tip:not([hidden])"
ENDS = ("switch", "port", "peer_switch", "peer_port")


@pytest.fixture
def path(small_run, tmp_path):
    """Without its stored evidence, a sign-off goes by the findings that a test adds."""
    with h5py.File(copy := shutil.copy(small_run, tmp_path / "run.h5"), "r+") as file:
        for name in ("parts", "objections", "passes"):
            file["verdicts"].pop(name, None)
    return copy


def add_cables(file, *cables):
    for ends in (it for cable in cables for it in (cable, (*cable[2:], *cable[:2]))):
        append(
            file,
            "fabric/cables",
            1,
            **dict(zip(("from", "port", "to", "to_port"), ends, strict=True)),
        )


def add_finding(file, kind, *ends, severity="fail", part="link", **more):
    place = dict(zip(ENDS, ends, strict=False))
    append(file, "verdicts/findings", 1, kind=kind, severity=severity, part=part, **place, **more)


def section_of(path):
    with fabricmark.load(path) as run:
        return fabric_of(sign_off([run]), graph_of(run), findings_of(run))


def graph_of(run):
    return graphs.graph_of(sign_off([run]))


def rows_of(section, title):
    (found,) = (it for it in section.parts if getattr(it, "title", "") == title)
    return [[getattr(cell, "word", cell) for cell in row] for row in found.rows]


def find(page, text):
    script = """const input = document.querySelector(".fabric input");
        input.value = arguments[0];
        input.dispatchEvent(new Event("input"));"""
    page.run(script, text)
    return page.rows(".fabric .details")


def test_links_have_the_programs_counts_and_the_counters_load(path):
    # Each row has a case, whether the link was crossed, its standing and its bytes.
    said = {
        "good": [(0, False, "untested", -1), (0, True, "good", 5), (0, True, "untested", 7)],
        "bad": [(0, True, "bad", 1), (0, True, "good", -1)],
        "open": [(0, True, "untested", -1)],
        "idle": [(0, False, "untested", 0)],
        "accused": [(0, True, "bad", 1), (-1, True, "good", 2)],
        "counted": [(0, False, "untested", 0), (-1, True, "good", 900)],
        "doubted": [(0, True, "good", 30), (-1, True, "untested", -1)],
    }
    with h5py.File(path, "r+") as file:
        for port, rows in said.items():
            for row in rows:
                cells = dict(zip(("case", "crossed", "standing", "bytes"), row, strict=True))
                append(file, "verdicts/links", 1, switch="a", port=port, peer_switch="b", **cells)
        for port in ("bad", "accused"):
            add_finding(file, "lossy", "a", port, "b", "", case=0)
    with fabricmark.load(path) as run:
        links = run.links.set_index("port")
    assert {
        it.Index: (it.state, None if pd.isna(it.bytes) else it.bytes) for it in links.itertuples()
    } == {
        "good": ("cleared", 12),
        "bad": ("faulty", 1),
        "open": ("crossed and not cleared", None),
        "idle": ("never seen crossed", 0),
        "accused": ("faulty", 2),
        "counted": ("cleared", 900),
        "doubted": ("crossed and not cleared", 30),
    }
    counts = re.search("7 (between switches: .*)", program("show", path).stdout)[1]
    assert section_of(path).intro.startswith(f"7 links {counts}.")


def test_each_fault_of_a_large_fabric_is_labelled_and_can_be_found(path, browser):
    make_large(path, 512, 341)
    faults = add_fabric(path, tiers=2)
    page = browser.open(path)

    def named(kind, arrow):
        return "{}:{} {arrow} {}:{}".format(*faults[kind], arrow=arrow)

    assert page.texts(".tiers .label.faulty > text") == [
        f"{named('link_errors', '→')} link errors",
        f"{named('lossy', '→')} lossy",
        "gpu042:mlx5_5 on leaf1-5:11 slow when sending",
    ]
    assert page.texts(".tiers .label.doubtful > text") == [
        f"{named('narrow_link', '↔')} narrow link",
        f"{named('missing_cable', '↔')} missing cable",
    ]
    assert sorted(page.texts(".loads .number")) == ["1", "2", "4", "5"]
    assert len(page.texts(".tiers .line.uncrossed")) == 6
    assert [it for it in page.texts(".tiers text") if "rail" in it] == [
        f"rail {it}" for it in range(8)
    ]
    assert page.texts("#states tr:last-child strong") == ["1,008", "2", "12"]

    (tip,) = page.point_at(".loads .area.doubtful", TIP)
    stored = next(
        it
        for it in table(path, "verdicts/links")
        if tuple(map(it.get, ENDS)) == faults["narrow_link"]
    )
    assert f"{named('narrow_link', '→')}: cleared, load {stored['bytes'] / 1e9:.0f} GB" in tip
    cells = page.point_at(".tiers .ring.faulty", ".details td", clicks=True)
    assert cells[:2] == ["leaf1-5:11", "gpu042:mlx5_5"]

    assert sorted(row[0] for row in find(page, "GPU007")) == [f"leaf0-{it}:8" for it in range(8)]
    leaf, port, spine, far = faults["idle"]
    cables = find(page, leaf)
    assert len(cables) == 64
    assert cables[0] == [
        f"{leaf}:{port}",
        f"{spine}:{far}",
        "4x NDR 400 Gb/s",
        "never seen crossed",
        "0 B",
        "0 B",
    ]
    assert find(page, "no such name") == []
    page.expect_clean()


def test_a_map_that_the_run_did_not_judge_looks_untested_and_its_names_stay_text(path, browser):
    leaf, spine = f"leaf{MARKUP}", "__proto__"
    with h5py.File(path, "r+") as file:
        append(file, "fabric/switches", 3, name=[leaf, spine, "alone"], id=MARKUP)
        append(file, "fabric/nics", 1, host=MARKUP, device=MARKUP, switch=leaf, switch_port=MARKUP)
        add_cables(
            file, (leaf, MARKUP, spine, "1"), (leaf, "2", spine, "2"), (spine, "3", spine, "4")
        )
        add_finding(file, "missing_cable", leaf, "9", MARKUP, "9", severity="warn")
        append(file, "fabric/ports", 1, switch=leaf, port=MARKUP, symbol_errors=1)
    page = browser.open(path)
    assert page.texts("#fabric .intro")[0].startswith("The map has 6 links that no run judged")
    assert page.texts("h1 span")[-1] == "6 links on the map, never tested"
    assert page.texts(".tiers .cleared") == []
    assert set(page.texts(".loads .cells text")) == {"unknown"}
    assert find(page, leaf)[0][0] == f"{leaf}:2"
    assert page.point_at(".tiers .nic", TIP)[0].startswith(f"{MARKUP}:{MARKUP} on {leaf}")
    assert page.run("return [window.ran, document.querySelectorAll('img, b').length]") == [None, 0]
    assert page.run("return document.body.scrollWidth <= document.body.clientWidth")
    page.expect_clean()


def test_pods_stand_together_whatever_their_names_and_without_stored_tiers(path):
    pods = [(["l1", "l3"], ["s2", "s4"]), (["l2", "l4"], ["s1", "s3"])]
    with h5py.File(path, "r+") as file:
        for leaves, spines in pods:
            append(file, "fabric/nics", 2, host=leaves, switch=leaves)
            add_cables(file, *((leaf, "", spine, "") for leaf in leaves for spine in spines))
            add_cables(file, *((spine, "", "core", "") for spine in spines))
    with fabricmark.load(path) as run:
        tiers = tiers_of(graph_of(run))
    names = [[[it.name for it in group.switches] for group in tier.groups] for tier in tiers]
    assert names == [[["l1", "l3"], ["l2", "l4"]], [["s2", "s4"], ["s1", "s3"]], [["core"]]]


def test_traces_alone_give_leaves_their_nics_and_findings_their_places(path):
    with h5py.File(path, "r+") as file:
        append(file, "traces", 2, src=[0, 1], dst=[1, 0], hops=["g1 s1 x2", "g2 * x1"])
        for sender, receiver, address in (("g1", "s1", "s1"), ("s1", "g2", "x2")):
            ends = {"switch": sender, "peer_switch": receiver, "peer_port": address}
            append(file, "verdicts/links", 1, case=0, crossed=True, standing="good", **ends)
        change_text(file, "endpoints/device", 1, "other")
        add_finding(file, "slow", "g1", "", "g2", "", part="stretch")
        add_finding(file, "lossy", "s1", "", "g2", "x2", proof="none")
        add_finding(
            file,
            "acs_on",
            part="nic",
            severity="warn",
            host=table(path, "endpoints")[0]["host"],
            device="lo",
        )
    with fabricmark.load(path) as run:
        graph = graph_of(run)
        stretch, suspicion = marks_of(graph, findings_of(run))
    assert {it.name: (it.tier, len(it.nics)) for it in graph.switches.values()} == {
        "g1": (1, 1),
        "s1": (2, 0),
        "g2": (1, 1),
    }
    # Neither trunk has been seen in its other direction.
    assert [it.state for it in graph.trunks] == ["never seen crossed"] * 2
    assert [it.name for it in stretch.switches] == ["g1", "g2"]
    assert [it.lower.name for it in suspicion.trunks] == ["g2"]
    assert not stretch.is_faulty and not suspicion.is_faulty


def test_a_spine_that_two_runs_call_by_different_addresses_is_drawn_once(path, tmp_path):
    later = shutil.copy(path, tmp_path / "later.h5")
    for day, (each, spine) in enumerate(((path, "192.0.2.1"), (later, "192.0.2.3"))):
        with h5py.File(each, "r+") as file:
            file["windows/opened_unix_ns"][0] += day * 86400 * 10**9
            append(file, "fabric/switches", 2, name=["leaf", spine], tier=[1, 2])
            for ends in (("leaf", "", spine, "192.0.2.3"), (spine, "", "leaf", "192.0.2.4")):
                link = {**dict(zip(ENDS, ends, strict=True)), "crossed": True, "bytes": 5}
                append(file, "verdicts/links", 1, case=0, standing="good", **link)
                cable = {"from": ends[0], "to": ends[2], "to_address": ends[3]}
                append(file, "fabric/cables", 1, **cable)
    with h5py.File(later, "r+") as file:
        add_finding(file, "lossy", *ends, case=0)
    with fabricmark.load(path) as first, fabricmark.load(later) as second:
        graph = graphs.graph_of(sign_off([second, first]))
        (mark,) = marks_of(graph, findings_of(second))
    assert list(graph.switches) == ["leaf", "192.0.2.1"]
    assert [(it.state, it.sent) for it in graph.links] == [("cleared", 10), ("faulty", 10)]
    assert mark.trunks == graph.trunks


def test_the_cable_of_a_nic_outside_the_run_is_marked_at_that_nic(path):
    with h5py.File(path, "r+") as file:
        append(file, "fabric/switches", 1, name="leaf1")
        nics = {"host": ["store1", ""], "device": ["HCA-1", ""], "id": ["0x1", "0x2"]}
        append(file, "fabric/nics", 2, switch="leaf1", switch_port=["1", "2"], **nics)
        add_finding(
            file, "narrow_link", "leaf1", "1", host="store1", device="HCA-1", direction="both"
        )
        add_finding(file, "link_errors", "0x2", "1", "leaf1", "2", direction="tx")
    with fabricmark.load(path) as run:
        marks = marks_of(graph_of(run), findings_of(run))
    assert [(it.label, [nic.name for nic in it.nics]) for it in marks] == [
        ("store1:HCA-1 ↔ leaf1:1", ["store1:HCA-1"]),
        ("0x2:1 → leaf1:2", ["0x2"]),
    ]


def test_the_worst_ports_are_added_up_and_have_their_bound(path):
    far = {"switch": "leaf1", "peer_switch": "spine1", "peer_port": "7", "bits": 1e12}
    with h5py.File(path, "r+") as file:
        append(
            file, "fabric/ports", 4, port=["1", "2", "2", "3"], symbol_errors=[50, 40, 40, 0], **far
        )
        append(file, "fabric/ports", 1, port="4", symbol_errors=0, gap="saturated", **far)
        append(file, "fabric/ports", 1, port="5", gap="unread", **far)
        append(file, "verdicts/ports", 1, clean=1, with_errors=2, seconds=2.5, ber_bound=3e-12)
    with fabricmark.load(path) as run:
        section = ports_section(run)
    assert rows_of(section, "The ports with most errors") == [
        ["leaf1:2", "spine1:7", "80", "4.0e-11", "1.5e-12", ""],
        ["leaf1:1", "spine1:7", "50", "5.0e-11", "3.0e-12", ""],
        ["leaf1:4", "spine1:7", "0", "", "", "an error counter at its limit"],
    ]
    assert "under 3.0e-12" in section.parts[0].words
    with fabricmark.load(path) as run:
        assert run.ports["symbol_errors"].isna().tolist() == [False] * 4 + [True]
        assert len(run.table("fabric/ports")) == 6


def test_a_new_failure_of_a_link_is_a_regression_only_if_the_baseline_looked(path, tmp_path):
    blind, old = shutil.copy(path, tmp_path / "blind.h5"), tmp_path / "old.h5"
    with h5py.File(path, "r+") as file:
        append(file, "fabric/ports", 1, switch="leaf1", port="3")
        add_finding(file, "link_errors", "leaf2", "3", "spine1", "2")
    shutil.copy(path, old)
    with h5py.File(path, "r+") as file:
        add_finding(file, "link_errors", "leaf1", "3", "spine1", "1")
        add_finding(file, "link_down", "leaf3", "3", "spine1", "3", severity="warn")
    lines = report(path, "--baseline", old).expect(1).out.splitlines()
    assert (
        lines[0] == "regression: the fabric: the link leaf1:3 → spine1:1 no failure -> link errors"
    )
    assert lines[1].startswith("1 regression ") and "2 new findings" in lines[1]
    assert "3 new findings" in report(path, "--baseline", blind).expect(0).out


def test_a_file_without_a_map_has_empty_tables_and_no_picture(tmp_path):
    with fabricmark.load(unpack(FIXTURES[0], tmp_path)) as run:
        assert all(it.empty for it in (run.switches, run.nics, run.cables, run.links, run.ports))
    assert section_of(run.file.path).parts == []
