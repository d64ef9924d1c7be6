"""Counters, ceilings, placement and environment, against what the kernel says by other ways."""

import json
import os
import platform

import pytest
from harness import BRIEF, PROGRAM, ROOT, fabricmark, mpirun, shape, table
from verdicts import assert_run_passed

CABLE = ROOT / "tools" / "fabricmark-cabled-ports"
HOSTS = "-H node1:2,node2:2,node3:2,node4:2"


def test_two_ports_of_one_host_use_their_cable_and_a_short_cut_fails(cluster):
    state = "{ ip rule; ip -4 route show table all; grep -r . /proc/sys/net/ipv4/conf/end[01]; }"
    run = mpirun(2, f"--devices end0,end1 -p one_to_one {BRIEF}")
    script = f"""set -e
        ip link add end0 up type veth peer name end1 && ip link set end1 up
        ip address add 198.18.7.1/24 dev end0 && ip address add 198.18.7.2/24 dev end1
        {state} >before
        {CABLE} up end0 end1; {state} >once; {CABLE} up end0 end1; {state} | cmp - once
        {run} && mv run.h5 cabled.h5
        cat /sys/class/net/end0/statistics/tx_bytes >carried

        # The kernel now hands end0's packets to end1 without sending them.
        tc qdisc add dev end0 clsact
        tc filter add dev end0 egress u32 match u32 0 0 action mirred ingress redirect dev end1
        {run} || echo $? >statuses

        {CABLE} down; {CABLE} down; {state} | cmp - before
        {CABLE} up end0 end9 || echo $? >>statuses"""
    outcome = cluster(script, "--hosts", "1").expect()
    assert (outcome.folder / "statuses").read_text().split() == ["1", "2"]
    assert "no interface end9" in outcome.err
    sent, _ = table(outcome.folder / "cabled.h5", "port_traffic")
    carried = int((outcome.folder / "carried").read_text())
    assert 0 < sent["payload_bytes"] < sent["counted_bytes"] == pytest.approx(carried, rel=0.01)
    findings = outcome.json()["findings"]
    assert [(each["kind"], each["device"], each["direction"]) for each in findings] == [
        ("bypassed", "end0", "tx"),
        ("bypassed", "end1", "rx"),
    ]


def test_the_arms_of_a_comparison_take_turns_and_are_shown_in_order(here):
    run = mpirun(2, f"{BRIEF} --numa auto,1023,off --repeat 2 --op write,read", "--bind-to none")
    outcome = here(run).expect()
    assert [window["case"] for window in outcome.table("windows")] == [0, 2, 0, 2, 3, 5, 3, 5]
    assert fabricmark("show", outcome.file).stdout == outcome.out
    assert outcome.out.count("placements compared") == 2
    arms = [(arm["case"], arm["baseline"]) for arm in outcome.json()["comparisons"]]
    assert arms == [(0, 0), (2, 0), (3, 3), (5, 3)]


def test_a_binding_is_named_and_never_widened(here):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    held = f"taskset -c {second} " + mpirun(2, BRIEF, "--bind-to none")
    endpoints = here(held).expect().json()["endpoints"]
    assert {(each["binding"], each["cores"]) for each in endpoints} == {
        ("numactl or taskset", str(second))
    }
    here(f"{held} --force --cores {first}").refused("--cores", "numactl or taskset")
    listed = here(mpirun(2, f"{BRIEF} --force --cores {first},{second}", "--bind-to none"))
    assert {each["cores"] for each in listed.expect().json()["endpoints"]} == {
        str(first),
        str(second),
    }


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        ("--cores 0 --numa far", ["--numa", "--cores", "keep one"]),
        ("--cores 0 --dst-numa 1", ["--dst-numa", "--cores"]),
        ("--cores 3-1", ["--cores", "0-3,8-15:2"]),
        ("--numa near", ["--numa", "auto, off, far"]),
        ("--link-rate 10kops", ["--link-rate", "400Gbps"]),
    ],
)
def test_conflicts_are_refused_when_parsed(here, arguments, phrases):
    here(f"{PROGRAM} plan {arguments}").refused(*phrases)


def test_either_end_has_its_own_placement_unless_a_rank_is_both(here):
    run = mpirun(2, f"{BRIEF} --force --src-numa off --dst-numa 0,1023", "--bind-to none")
    outcome = here(f"{run} -p one_to_one").expect()
    assert [row["reason"] for row in outcome.table("placements")] == [
        "numa is off",
        "numa named it",
    ]
    assert "no NUMA node 1023" in outcome.json()["cases"][1]["reason"]
    here(f"{run} -p ring").refused("--src-numa", "both an initiator and a target")


@pytest.mark.serial
def test_the_hosts_that_differ_are_named_and_each_port_is_read_once(cluster):
    script = f"""set -e
        ip netns exec node3 sh -c 'echo 0 >/proc/sys/net/ipv4/tcp_ecn'
        ip -n node2 link set data0 mtu 1280
        {shape(1, 100)}
        {mpirun(8, "-p many_to_one --devices data0,data0 --link-rate 100Mbps --duration 2s", HOSTS)}
        ip netns exec node1 cat /sys/class/net/data0/statistics/rx_bytes >received"""
    outcome = cluster(script).expect()
    result = outcome.json()
    assert_run_passed(result)
    assert "node2:data0 has an MTU of 1280, not 1500" in result["notes"]
    assert [note for note in result["notes"] if "differs" in note] == [
        "tcp_ecn differs: 0 on node3; elsewhere 2"
    ]
    facts = {
        (row["host"], row["device"], row["name"]): row["value"] for row in result["environment"]
    }
    assert facts["node4", None, "kernel"] == platform.release()
    assert (facts["node4", "data0", "driver"], facts["node4", "data0", "pfc"]) == ("veth", None)

    readers = {(row["source"], row["ranks"]) for row in outcome.table("counter_names")}
    assert readers == {("statistics", "0,2,4,6"), ("ethtool", "0,2,4,6")}
    (counted,) = [row for row in outcome.table("port_traffic") if row["direction"] == "rx"]
    received = int((outcome.folder / "received").read_text())
    assert counted["counted_bytes"] == pytest.approx(received, rel=0.01)
    assert result["cases"][0]["workloads"][0]["expected_gbps"] == pytest.approx(0.09415, rel=0.001)
    loads = result["cases"][0]["host_load"]
    assert [load["host"] for load in loads] == ["node1", "node2", "node3", "node4"]
    assert all(0 < load["busy_cores"] <= load["cores"] == os.cpu_count() for load in loads)


def test_each_test_runs_on_its_own_cores(here):
    first, second = sorted(os.sched_getaffinity(0))[:2]
    cores = [str(core) for core in (first, second) * 3]
    scenario = json.dumps({"iterations": 10, "tests": [{"cores": each} for each in cores]})
    outcome = here(mpirun(2, f"/dev/stdin <<<'{scenario}'", "--bind-to none")).expect()
    assert [row["cores"] for row in outcome.table("placements") if row["rank"] == 0] == cores
