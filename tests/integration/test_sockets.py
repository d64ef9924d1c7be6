"""UDP, and the tuning of both kinds of socket, against the kernel's own accounts."""

import json
import os
import re
from pathlib import Path

import pytest
from harness import BRIEF, fabricmark, mpirun, shape

TWO_HOSTS = "-H node1,node2 --map-by node"
FORWARD = """nft 'add table bridge lab;
    add chain bridge lab pass {{ type filter hook forward priority 0; }};
    add rule bridge lab pass oifname "port2" {}'
""".format
RULES = "nft list table bridge lab >rules"


def between_two_hosts(arguments):
    return mpirun(2, f"--devices data0 -p one_to_one {arguments}", TWO_HOSTS)


def counted_by_rule(outcome):
    return int(re.search(r"packets (\d+)", (outcome.folder / "rules").read_text())[1])


@pytest.mark.serial
def test_udp_loss_in_a_switch_is_counted_exactly_and_blamed_on_the_network(cluster):
    lossy = FORWARD("meta l4proto udp numgen random mod 100 < 2 counter drop")
    run = between_two_hosts("--transport udp --offload=false --rate 10kops -n 20000 --validate")
    outcome = cluster(f"{lossy}{run} && {RULES}").expect()
    (workload,) = outcome.workloads()
    assert workload["lost_ops"] == workload["network_drops"] == counted_by_rule(outcome)
    assert workload["loss"] == pytest.approx(0.02, abs=0.005)
    assert (workload["socket_drops"], workload["nic_drops"], workload["corrupt_ops"]) == (0, 0, 0)
    assert "in the network" in outcome.details and "socket buffer" not in outcome.details


@pytest.mark.parametrize("offload", ["false", "true"])
def test_a_tiny_receive_buffer_is_blamed(cluster, offload):
    statistics = "ip netns exec node2 grep ^Udp: /proc/net/snmp >snmp"
    run = between_two_hosts(f"--transport udp --receive-buffer 4KiB --offload={offload} {BRIEF}")
    outcome = cluster(f"{run} && {statistics}").expect()
    (workload,) = outcome.workloads()
    assert workload["effective"]["receive_buffer"] == 4096
    assert workload["socket_drops"] == workload["lost_ops"] > 0 == workload["network_drops"]
    names, values = map(str.split, (outcome.folder / "snmp").read_text().splitlines())
    overflows = int(values[names.index("RcvbufErrors")])
    # The kernel counts a train once.
    assert workload["socket_drops"] == overflows or offload == "true"
    assert "in the socket buffer" in outcome.details
    assert "socket buffer lost messages" in outcome.out


@pytest.mark.serial
def test_the_search_finds_a_shaped_links_rate(cluster):
    # A short queue, or it would absorb what is above the rate.
    shaper = "tc qdisc add dev port2 root tbf rate 100mbit burst 128k limit 64k\n"
    search = "--search-loss 0.5% --size 1472 --offload=false -D 1500ms --warmup 200ms"
    outcome = cluster(shaper + between_two_hosts(f"--transport udp {search}")).expect()
    (workload,) = outcome.workloads()
    assert workload["found_gbps"] == pytest.approx(0.1 * 1472 / 1514, rel=0.03)
    assert workload["search_limited_by"] == "loss" and len(workload["windows"]) == 1
    assert fabricmark("show", outcome.file).stdout == outcome.out


@pytest.mark.serial
def test_a_udp_socket_that_was_full_goes_on_beside_a_busy_one(cluster):
    # A queue on the sender's own interface keeps datagrams charged to their socket.
    slow = """tc -n node1 qdisc add dev data0 root handle 1: htb
        tc -n node1 class add dev data0 parent 1: classid 1:1 htb rate 20mbit burst 600k
        tc -n node1 filter add dev data0 parent 1: u32 match ip dst "$(
            ip -n node2 -4 -o address show data0 | awk '{print $4}' | cut -d/ -f1)" flowid 1:1
    """
    load = "--transport udp --offload=false --size 1472 --duration 2s --warmup 500ms"
    run = mpirun(3, f"--devices data0 -p one_to_many {load}", "-H node1,node2,node3 --map-by node")
    shaped, free = cluster(f"set -e\n{slow}{run}").expect().workloads()[0]["flows"]
    assert shaped["gbps"] == pytest.approx(0.02 * 1472 / 1514, rel=0.1)
    assert free["gbps"] > 5 * shaped["gbps"]


@pytest.mark.serial
def test_a_drop_curve_bends_at_the_links_rate(cluster):
    # The bucket holds 250 ms, so that a pause of the whole lab costs the link nothing.
    bucket, queue, frame = 3_125_000, 65536, 1514
    shaper = f"tc qdisc add dev port2 root tbf rate 100mbit burst {bucket} limit {queue}\n"
    ladder = "--rate 50Mbps,200Mbps,400Mbps --size 1472 --offload=false -D 3s --warmup 0"
    run = between_two_hosts(f"--transport udp {ladder} --cooldown 0")
    outcome = cluster(f"{shaper}{run} && tc -s -j qdisc show dev port2 >shaper").expect()
    (counted,) = json.loads((outcome.folder / "shaper").read_text())
    rungs = outcome.workloads()
    assert sum(rung["network_drops"] for rung in rungs) == counted["drops"]
    # A sender that waits for a core falls behind, so the loss follows from what was sent.
    fits = (3 * 100e6 / 8 + bucket + queue) / frame
    expected = [max(0, 1 - fits / rung["sent_ops"]) for rung in rungs]
    assert 0 == expected[0] < expected[1] < expected[2]
    assert [rung["loss"] for rung in rungs] == pytest.approx(expected, abs=0.04)
    for rung, gbps in zip(rungs, (0.05, 0.2, 0.4), strict=True):
        assert rung["due_ops"] == pytest.approx(3 * gbps * 1e9 / 8 / 1472, abs=1)
        assert rung["sent_ops"] >= 0.95 * rung["due_ops"] or rung["flows_behind"]
    assert len(outcome.details.split("drop curve")[1].split("in the network")) == 3


def test_tcp_shows_its_retransmissions_and_carries_its_class(cluster):
    lossy = FORWARD("ip dscp 26 meta length > 1000 numgen inc mod 200 == 7 counter drop")
    tuning = "--dscp 26 --congestion-control reno --send-buffer 100000 --streams 2"
    run = between_two_hosts(f"--transport tcp {tuning} {BRIEF}")
    statistics = "ip netns exec node1 grep ^Tcp: /proc/net/snmp >snmp"
    outcome = cluster(f"{lossy}{run} && {RULES} && {statistics}").expect()
    (workload,) = outcome.workloads()
    names, values = map(str.split, (outcome.folder / "snmp").read_text().splitlines())
    assert workload["retransmits"] == pytest.approx(int(values[names.index("RetransSegs")]), abs=5)
    assert workload["retransmits"] >= counted_by_rule(outcome) > 0 < workload["rtt_us"]
    granted = {"congestion_control": "reno", "send_buffer": 100000, "traffic_class": 104, "qps": 2}
    assert granted.items() <= workload["effective"].items()


def test_ipv6_beside_ipv4(cluster):
    addresses = "".join(f"ip -n node{n} address add fd00::{n}/64 dev data0 nodad\n" for n in (1, 2))
    counter = FORWARD("ether type ip6 meta l4proto udp counter")
    run = between_two_hosts("--ip-version 6 --transport tcp,udp --offload=false -n 99 -s 999")
    outcome = cluster(f"{addresses}{counter}{run} --validate && {RULES}").expect()
    assert [each["address"] for each in outcome.json()["endpoints"]] == ["fd00::1", "fd00::2"]
    assert [workload["checked_bytes"] for workload in outcome.workloads()] == [99 * 999] * 2
    assert counted_by_rule(outcome) == 99


@pytest.mark.serial
def test_an_outage_shows_as_the_worst_interval_and_the_longest_stall(cluster):
    run = between_two_hosts("--transport udp --offload=false --duration 3s --warmup 0")
    cut = f"""while read -r line; do case $line in *left:*) sleep 1; began=$(date +%s%N)
        {FORWARD("drop")} sleep 0.5; nft delete table bridge lab
        echo $((($(date +%s%N) - began) / 1000)) >outage;; esac; done"""
    outcome = cluster(f"set -o pipefail\n{run} 2>&1 | {cut}").expect()
    (flow,) = outcome.workloads()[0]["flows"]
    assert flow["worst_gbps"] == 0 < flow["gbps"]
    assert 0.4e6 < flow["longest_stall_us"] < int((outcome.folder / "outage").read_text()) + 0.2e6


@pytest.mark.serial
def test_the_generator_is_flagged_only_where_it_is_the_limit(cluster):
    run = between_two_hosts(f"--transport tcp --size 16 --batch 1 {BRIEF}")
    assert cluster(run).expect().workloads()[0]["generator_limited"]
    (shaped,) = cluster(shape(2, 10) + between_two_hosts(f"--force {BRIEF}")).expect().workloads()
    assert shaped["generator_limited"] is False and shaped["cpu_share"] < 0.5


@pytest.mark.quick
def test_udp_with_every_measure_and_load(here):
    tests = [
        {"measure": ["latency", "pingpong"], "size": [16, 20000]},
        {"pattern": "uniform_random", "mix": ["send:100:3", "send:1400"], "qps": 2},
        {"pattern": "all_to_all", "rate": "2kops", "arrivals": "poisson", "offload": [True, False]},
    ]
    scenario = json.dumps({"transport": "udp", "validate": True, "iterations": 50, "tests": tests})
    for workload in here(mpirun(3, f"/dev/stdin <<<'{scenario}'")).expect().workloads():
        assert workload["sent_ops"] == 50 * len(workload["flows"])
        assert (workload["lost_ops"], workload["corrupt_ops"], workload["coverage"]) == (0, 0, 1)
        assert workload["jitter_us"] > 0


def test_zero_copy_moves_the_same_bytes_and_is_labelled(here):
    outcome = here(mpirun(2, f"--zero-copy --op write,read {BRIEF}")).expect()
    assert all(row["src_total_bytes"] == row["dst_total_bytes"] for row in outcome.table("flows"))
    assert "tcp write 64KiB without copies" in outcome.details


def test_a_buffer_that_the_kernel_caps_says_so(here):
    limit = int(Path("/proc/sys/net/core/rmem_max").read_text())
    unprivileged = "setpriv --bounding-set -net_admin " if os.geteuid() == 0 else ""
    outcome = here(unprivileged + mpirun(2, f"--receive-buffer 512MiB {BRIEF}")).expect()
    effective = outcome.workloads()[0]["effective"]
    assert effective["receive_buffer"] == limit
    assert effective["receive_buffer_capped_by"] == "net.core.rmem_max"


def test_an_unknown_congestion_control_is_refused(here):
    outcome = here(mpirun(2, "--congestion-control brr"))
    outcome.refused("--congestion-control", '"brr"', "reno", status=3)
