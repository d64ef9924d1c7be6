"""Counters, ceilings, placement and environment, against what the kernel says by other ways."""

import json
import os
import platform

import pytest
from harness import BRIEF, PROGRAM, ROOT, WORKED, fabricmark, mpirun, shape

CABLE = ROOT / "tools" / "fabricmark-cabled-ports"
HOSTS = "-H node1:2,node2:2,node3:2,node4:2"


def changes(outcome, source):
    totals = {}
    for row in outcome.table("counters"):
        if row["source"] == source:
            key = row["port"], row["name"]
            totals[key] = totals.get(key, 0) + row["change"]
    return totals


def test_loss_shows_in_the_counters_and_a_shaped_link_as_a_share(guest):
    snapshot = "grep . /sys/class/infiniband/*/ports/1/hw_counters/* >{}\n".format
    run = mpirun(4, "-p bisection --duration 2500ms --qp-timeout 14 --link-rate 20Mbps")
    lossy = "tc qdisc add dev port2 root netem loss 2%\n"
    outcome = guest(f"set -e\n{lossy}{shape(3, 10)}{snapshot('a')}{run}\n{snapshot('b')}").expect()

    before, after = (
        dict(line.split(":") for line in (outcome.folder / name).read_text().splitlines())
        for name in "ab"
    )
    moved = {
        (path.split("/")[4], path.split("/")[-1]): int(after[path]) - int(before[path])
        for path in before
        if after[path] != before[path]
    }
    assert changes(outcome, "hw_counters") == moved
    assert moved["rxe2", "out_of_seq_request"] > 0 and moved["rxe0", "completer_retry_err"] > 0
    assert "sequence_error: out_of_seq_request +" in outcome.out
    assert "retransmit: completer_retry_err +" in outcome.out
    course = [
        row["change"]
        for row in outcome.table("counter_samples")
        if (row["port"], row["name"]) == ("rxe2", "out_of_seq_request")
    ]
    assert len(course) > 2 and sum(course) == moved["rxe2", "out_of_seq_request"]
    assert fabricmark("show", outcome.file).stdout == outcome.out

    (workload,) = outcome.workloads()
    assert workload["expected_gbps"] == pytest.approx(2 * 0.020 * 0.980, rel=0.001)
    assert workload["negotiated_gbps"] is None
    assert workload["endpoints"][3]["rx_share"] == pytest.approx(0.5, rel=0.05)


def test_bytes_that_skip_the_cable_fail_until_the_routes_are_set_up(guest):
    run = mpirun(2, f"--devices near,yon -p one_to_one {BRIEF} --force")
    script = f"""set -e
        trap '{CABLE} down; rdma link del rnear; rdma link del ryon; ip link del near' EXIT
        ip link add near up type veth peer name yon && ip link set yon up
        ip address add 198.18.7.1/24 dev near && ip address add 198.18.7.2/24 dev yon
        rdma link add rnear type rxe netdev near && rdma link add ryon type rxe netdev yon
        {run} >skipped || mv run.h5 skipped.h5
        {CABLE} up near yon
        {run} --transport rc,tcp"""
    outcome = guest(script).expect()
    skipped = json.loads(fabricmark("show", outcome.folder / "skipped.h5", "--json").stdout)
    assert skipped["verdict"] == "fail"
    assert [(each["kind"], each["device"], each["direction"]) for each in skipped["findings"]] == [
        ("bypassed", "near", "tx"),
        ("bypassed", "yon", "rx"),
    ]
    rows = outcome.table("port_traffic")
    assert len(rows) == 4
    assert all(0 < row["payload_bytes"] < row["counted_bytes"] for row in rows)


def test_the_routing_script_is_repeatable_and_leaves_nothing_behind(cluster):
    state = "{ ip rule; ip -4 route show table all; grep -r . /proc/sys/net/ipv4/conf/{a,b}; }"
    script = f"""set -e
        ip link add a up type veth peer name b && ip link set b up
        ip address add 198.18.7.1/24 dev a && ip address add 198.18.7.2/24 dev b
        sleep 0.1; {state} >before
        {CABLE} up a b; {state} >once; {CABLE} up a b; {state} | cmp - once
        {mpirun(2, f"--devices a,b {BRIEF}")}
        cat /sys/class/net/a/statistics/tx_bytes >carried
        {CABLE} down; {CABLE} down; {state} | cmp - before
        {CABLE} up a c || echo $? >status"""
    outcome = cluster(script, "--hosts", "1").expect()
    sent = outcome.table("flows")[0]["dst_total_bytes"]
    assert 0 < sent < int((outcome.folder / "carried").read_text())
    assert "no interface c" in outcome.err and (outcome.folder / "status").read_text() == "2\n"


def test_each_arm_of_the_numa_scenario_runs_where_it_says(guest):
    # Soft-RoCE has no slot, so a copy of sysfs gives rank 0 a NIC on node 1, and the reverse.
    # Each new worker is looked up in /proc, with the node of the rank's buffers.
    script = f"""
        mkdir -p sys/class/infiniband/rxe{{0,1}}/device && ln -s /sys/devices sys/devices
        echo 1 >sys/class/infiniband/rxe0/device/numa_node
        echo 0 >sys/class/infiniband/rxe1/device/numa_node
        FABRICMARK_SYSFS=$PWD/sys mpirun --bind-to none -np 2 {PROGRAM} run -o run.h5 \\
          {ROOT}/scenarios/numa.json --duration 1s --warmup 200ms --repeat 2 --size 1MiB >out &
        until file=$(grep -lsz "^OMPI_COMM_WORLD_RANK=0$" /proc/[0-9]*/environ); do sleep 0.3; done
        rank=${{file%/*}} seen=
        while [ -e $rank/task ]; do
          for task in $rank/task/*; do
            read -r name <$task/comm
            [[ $name = fm-worker && $task != "$seen" ]] || continue
            seen=$task; sleep 0.1
            echo $(grep Cpus_allowed_list $task/status) \\
                 $(grep -v file= $rank/numa_maps | grep -v heap | grep -Eo 'N[01]=[0-9]{{3,}}')
          done 2>&-
          sleep 0.1
        done
        wait $!"""
    outcome = guest(script).expect()
    seen = [line.split()[1:] for line in outcome.out.splitlines()]
    assert [words[0] for words in seen] == ["1", "0", "0-1"] * 2
    assert [window["case"] for window in outcome.table("windows")] == [0, 1, 2] * 2
    claimed = [row for row in outcome.table("placements") if row["rank"] == 0]
    assert [row["cores"] for row in claimed] == [words[0] for words in seen]
    for row, words in zip(claimed, seen, strict=True):
        if row["numa_node"] >= 0:
            assert {word[:2] for word in words[1:]} == {f"N{row['numa_node']}"}
    assert [row["far"] for row in claimed[:2]] == [False, True]

    result = outcome.json()
    near, far, _ = (case["workloads"][0]["gbps"] for case in result["cases"])
    assert result["comparisons"][1]["cost"] == pytest.approx(1 - far / near)
    printed = (outcome.folder / "out").read_text()
    assert "crossing sockets" in printed and fabricmark("show", outcome.file).stdout == printed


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
    assert [row["reason"] for row in outcome.table("placements")] == ["numa is off", "numa named it"]
    assert "no NUMA node 1023" in outcome.json()["cases"][1]["reason"]
    here(f"{run} -p ring").refused("--src-numa", "both an initiator and a target")


def test_the_hosts_that_differ_are_named_and_each_port_is_read_once(cluster):
    script = f"""set -e
        ip netns exec node3 sh -c 'echo 0 >/proc/sys/net/ipv4/tcp_ecn'
        ip -n node2 link set data0 mtu 1280
        {shape(1, 100)}
        {mpirun(8, "-p many_to_one --devices data0,data0 --link-rate 100Mbps --duration 2s", HOSTS)}
        ip netns exec node1 cat /sys/class/net/data0/statistics/rx_bytes >received"""
    outcome = cluster(script).expect()
    result = outcome.json()
    assert result["verdict"] in WORKED
    assert "node2:data0 has an MTU of 1280, not 1500" in result["notes"]
    assert [note for note in result["notes"] if "differs" in note] == [
        "tcp_ecn differs: 0 on node3; elsewhere 2"
    ]
    facts = {(row["host"], row["device"], row["name"]): row["value"] for row in result["environment"]}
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
