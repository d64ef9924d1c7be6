"""Real verbs, against the kernel's own counters and shapers."""

import json
import re

import pytest
from harness import (
    PATTERNS,
    PROGRAM,
    ROOT,
    as_ordinary_user,
    ends,
    fabricmark,
    mpirun,
    shape,
)
from shaped_jobs import expect_the_arithmetic, script_of
from verdicts import assert_case_passed

# Ethernet 14, IP 20, UDP 8, BTH 12 and ICRC 4. The kernel counts no preamble, gap or FCS.
HEADERS = 58
MTU = 4096
SHORT = "--duration 700ms --warmup 200ms"
CELLS = [(pattern, op) for pattern in PATTERNS for op in ("write", "read", "send")]


def goodput_gbps(megabits):
    return megabits / 1000 * MTU / (MTU + HEADERS)


def counted_by_class(path):
    """From `tc -s filter show`: the payload bytes and longer headers that had each DSCP."""
    found = re.findall(r"match 00(..)0000/.*?Sent (\d+) bytes (\d+) pkt", path.read_text(), re.S)
    return {int(tos, 16) >> 2: int(size) - HEADERS * int(packets) for tos, size, packets in found}


@pytest.fixture(scope="module")
def counted(guest):
    """All of CELLS in one launch. Each has a DSCP of its own, by which the kernel counts it."""
    devices = [f"{kind}{rank}" for kind in ("nic", "port") for rank in range(4)]
    tests = [{"pattern": p, "op": op, "dscp": n + 1} for n, (p, op) in enumerate(CELLS)]
    rules = [f"qdisc add dev {device} clsact" for device in devices] + [
        f"filter add dev {device} egress protocol ip pref 1 u32 match ip dsfield {dscp << 2:#x} "
        "0xfc action pass"
        for device in devices
        for dscp in range(len(CELLS) + 1)
    ]
    resends = "cat /sys/class/infiniband/*/ports/1/hw_counters/{completer_retry,rcvd_seq}_err"
    newline = "\n"
    return guest(f"""set -e
        trap 'printf "qdisc del dev %s clsact\\n" {" ".join(devices)} | tc -force -batch -' EXIT
        tc -batch - <<<'{newline.join(rules)}'
        echo '{json.dumps({"tests": tests})}' >s.json
        {resends} >before; {mpirun(4, f"s.json {SHORT}")}; {resends} >after
        for device in {" ".join(devices)}; do tc -s filter show dev $device egress >$device; done
        """).expect()


def resends_of(counters):
    names = ("completer_retry_err", "rcvd_seq_err")
    return sum(row["change"] for row in counters if row["name"] in names)


@pytest.mark.parametrize(("pattern", "op"), CELLS)
def test_bytes_agree_with_the_kernels_count_on_each_cable(counted, pattern, op):
    case = CELLS.index((pattern, op))
    flows = [flow for flow in counted.table("flows") if flow["case"] == case]
    assert ends(flows) == PATTERNS[pattern]
    assert all(flow["status"] == "ok" and flow["bytes"] == flow["ops"] * 65536 for flow in flows)
    assert all(0 < flow["bytes"] < flow["src_total_bytes"] for flow in flows)
    if op == "send":
        assert all(flow["dst_total_bytes"] == flow["src_total_bytes"] for flow in flows)

    # Soft-RoCE reorders a packet now and then, and resends what was in flight behind it.
    resent = resends_of(counted.json()["cases"][case]["counters"]) * 256 * 1024
    sender, receiver = ("dst", "src") if op == "read" else ("src", "dst")
    for rank in range(4):
        for end, device in ((sender, f"nic{rank}"), (receiver, f"port{rank}")):
            payload = sum(flow["src_total_bytes"] for flow in flows if flow[end] == rank)
            carried = counted_by_class(counted.folder / device)[case + 1]
            # What remains is the longer header of each message and of each acknowledgement.
            messages = sum(flow["src_total_bytes"] for flow in flows) // 65536
            assert 0 <= carried - payload <= 24 * messages + 4000 + resent, device


def test_no_bytes_or_resends_fall_outside_those_cases(counted):
    for device in (f"{kind}{rank}" for kind in ("nic", "port") for rank in range(4)):
        assert counted_by_class(counted.folder / device)[0] == 0
    then, now = (
        sum(map(int, (counted.folder / name).read_text().split())) for name in ("before", "after")
    )
    assert resends_of(counted.table("counters")) == now - then


def test_an_incast_gets_the_shaped_rate_shared_evenly_with_default_queues(guest):
    # A resend in the guest can stall one flow for 300 ms, which is 3% of the default window.
    run = mpirun(4, "--pattern many_to_one --duration 25s")
    (workload,) = guest(shape(0, 30) + run).expect().workloads()
    assert workload["gbps"] == pytest.approx(goodput_gbps(30), rel=0.03)
    for flow in workload["flows"]:
        assert flow["gbps"] == pytest.approx(goodput_gbps(30) / 3, rel=0.03)


def test_a_slow_destination_does_not_slow_the_others(guest):
    shapers = shape(1, 30) + shape(2, 3) + shape(3, 30)
    run = mpirun(4, "--pattern one_to_many --size 16KiB --duration 8s")
    (workload,) = guest(shapers + run).expect().workloads()
    expected = [goodput_gbps(megabits) for megabits in (30, 3, 30)]
    assert [flow["gbps"] for flow in workload["flows"]] == pytest.approx(expected, rel=0.03)


def test_a_delay_on_one_port_shows_in_the_latency_to_it_and_to_no_other(guest):
    # A closed loop keeps the emulated cores awake; waking one would add to the delay.
    run = mpirun(4, "-p one_to_many --measure latency --duration 4s --warmup 500ms")
    plain, delayed = (
        guest(script + run).expect().workloads()[0]["flows"]
        for script in ("", "tc qdisc add dev port2 root netem delay 20ms\n")
    )
    # The emulator's own delays only ever add, so the least is the steadiest figure.
    rises = [
        now["latency_us"]["min"] - then["latency_us"]["min"]
        for then, now in zip(plain, delayed, strict=True)
    ]
    assert rises[::2] == pytest.approx([0, 0], abs=500)
    # Under emulation netem's timer is late by half a millisecond or more, hence the long delay.
    assert rises[1] == pytest.approx(20_000, rel=0.1)


def test_ud_and_udp_report_what_a_faulty_link_does_to_their_messages(guest):
    faults = "tc qdisc add dev port1 root netem loss 2% duplicate 1% delay 4ms reorder 95%\n"
    load = "--transport ud,udp --offload=false --rate 800ops -n 4000 --validate"
    for workload in guest(faults + mpirun(2, f"-p one_to_one {load}")).expect().workloads():
        # Four and a half standard deviations.
        assert workload["loss"] == pytest.approx(0.02, abs=0.01)
        assert workload["network_drops"] == workload["lost_ops"]
        assert workload["duplicate_ops"] == pytest.approx(40, abs=29)
        assert workload["reordered_ops"] > 40 and workload["corrupt_ops"] == 0


def test_huge_pages_are_taken_from_the_reserve_or_refused(guest):
    run = mpirun(2, f"--huge-pages {SHORT}")
    guest(run).refused("huge pages", "vm.nr_hugepages", status=3)
    count = "grep htlb_buddy_alloc_success /proc/vmstat"
    reserve = "echo {} >/proc/sys/vm/nr_overcommit_hugepages".format
    outcome = guest(f"{reserve(8)}; {count}; {run} >&2; {count}; {reserve(0)}")
    then, now = (int(line.split()[1]) for line in outcome.out.splitlines())
    assert now - then == 4 and outcome.workloads()[0]["gbps"] > 0


def test_a_black_hole_fails_its_flows_and_the_next_window_starts_afresh(guest):
    run = mpirun(4, f"--pattern all_to_all --op write,read,send {SHORT} --flow-timeout 2s")
    mend_after_first_case = """while read -r line; do echo "$line"
        case $line in "FAIL  1  "*) tc qdisc del dev port2 root;; esac; done"""
    outcome = guest(
        "set -o pipefail\ntc qdisc add dev port2 root netem loss 100%\n"
        f"{run} | {mend_after_first_case}"
    ).expect(1)
    result = outcome.json()
    broken, _, mended = result["cases"]
    for flow in broken["workloads"][0]["flows"]:
        if 2 in (flow["src"], flow["dst"]):
            # Which one depends on whether the kernel still knows the neighbour.
            assert flow["status"] in ("stalled", "connect_failed") and flow["gbps"] is None
            assert "never worked" in flow["cause"] or "does not resolve" in flow["cause"]
            assert "198.18.0.3" in flow["cause"]
        else:
            assert flow["status"] == "ok" and flow["gbps"] > 0
    assert result["verdict"] == "fail"
    assert_case_passed(mended)
    assert {finding["device"] for finding in result["findings"]} == {"rxe2"}


def test_a_link_that_goes_down_in_the_window_is_told_from_one_that_never_worked(guest):
    run = mpirun(4, "--pattern bisection --duration 4s --warmup 0 --flow-timeout 1s")
    cut = """while read -r line; do
        case $line in *left:*) sleep 2; ip link set port3 down;; esac; done"""
    outcome = guest(f"set -o pipefail\n{run} 2>&1 | {cut}").expect(1)
    spared, cut_off = outcome.workloads()[0]["flows"]
    assert spared["status"] == "ok"
    assert cut_off["gbps"] is None and cut_off["bytes"] > 0
    assert "died after" in cut_off["cause"]
    assert (3, "port error") in [(row["rank"], row["event"]) for row in outcome.table("events")]


def test_many_queue_pairs_threads_sizes_and_workloads(guest):
    scenario = {
        "devices": "nic[0-3]",
        "tests": [
            {"bidirectional": True, "qps": 3, "threads": 2, "op": ["read", "send"], "size": 1000},
            {"pattern": "all_to_all", "op": ["write", "send"], "size": 8, "depth": 37, "batch": 5},
            {"pattern": "one_to_one", "size": "4MiB", "mtu": 1024, "gid_subnet": "198.18.0.0/24"},
            {
                "repeat": 2,
                "workloads": [{"op": "send"}, {"pattern": "bisection", "transport": "tcp"}],
            },
        ],
    }
    outcome = guest(
        f"echo '{json.dumps(scenario)}' >s.json\n" + mpirun(4, f"s.json {SHORT}")
    ).expect()
    reads, sends, tiny, _, large, verbs, tcp = outcome.workloads()
    assert len(reads["flows"]) == 8
    assert (sends["effective"]["threads"], sends["effective"]["qps"]) == (2, 3)
    assert (tiny["effective"]["inline"], tiny["effective"]["depth"]) == (8, 37)
    assert large["effective"]["mtu"] == 1024
    assert (verbs["transport"], tcp["transport"]) == ("rc", "tcp")
    counted_twice = [flow for flow in outcome.table("flows") if flow["dst_total_bytes"] >= 0]
    assert len(counted_twice) == 8 + 12 + 2 * 6
    assert all(flow["dst_total_bytes"] == flow["src_total_bytes"] for flow in counted_twice)
    for rank, endpoint in enumerate(outcome.json()["endpoints"]):
        assert (endpoint["rdma_device"], endpoint["gid"]) == (f"rxe{rank}", f"198.18.0.{rank + 1}")


def test_workers_and_buffers_are_on_the_nics_numa_node(guest):
    # Soft-RoCE has no slot, so a copy of sysfs gives rank 0 a NIC on node 1, and the reverse.
    # Open MPI 4's default binds each rank to the other node, and must be undone. The run
    # lasts until both have been seen, however slow the guest is.
    script = f"""
        mkdir -p sys/class/infiniband/rxe{{0,1}}/device && ln -s /sys/devices sys/devices
        echo 1 >sys/class/infiniband/rxe0/device/numa_node
        echo 0 >sys/class/infiniband/rxe1/device/numa_node
        mpirun --version | grep -q " 4[.]" || binding="--bind-to none"
        FABRICMARK_SYSFS=$PWD/sys mpirun $binding -np 2 {PROGRAM} run -o run.h5 --duration 3m >&2 &
        for rank in 0 1; do
          until pid=$(grep -lsz "^OMPI_COMM_WORLD_RANK=$rank$" /proc/[0-9]*/environ) &&
                worker=$(grep -ls fm-worker "${{pid%/*}}"/task/*/comm); do sleep 0.3; done
          echo $(grep Cpus_allowed_list "${{worker%/*}}/status") \\
               $(grep prefer "${{pid%/*}}/numa_maps" |
                 grep -Eo 'N[01]=[0-9]{{3,}}' | cut -c1-2 | sort -u)
        done
        kill -USR1 $! && wait $!"""
    outcome = guest(script).expect(3)
    seen = [line.split()[1:] for line in outcome.out.splitlines()]
    assert [words[0] for words in seen] == ["1", "0"]
    assert "N1" in seen[0] and "N0" in seen[1]
    placed = [(each["numa_node"], each["cores"]) for each in outcome.json()["endpoints"]]
    assert placed == [(1, "1"), (0, "0")]


def test_each_arm_of_the_numa_scenario_runs_where_it_says(guest):
    # Each new worker of rank 0 is looked up in /proc, with the node of its 2 MiB of buffers.
    # This sysfs makes the NICs look real, and no emulated one reaches the default floor.
    script = f"""
        mkdir -p sys/class/infiniband/rxe{{0,1}}/device && ln -s /sys/devices sys/devices
        echo 1 >sys/class/infiniband/rxe0/device/numa_node
        echo 0 >sys/class/infiniband/rxe1/device/numa_node
        FABRICMARK_SYSFS=$PWD/sys mpirun --bind-to none -np 2 {PROGRAM} run -o run.h5 \\
          {ROOT}/scenarios/numa.json --duration 2s --warmup 200ms --repeat 1 --expect works >out &
        until file=$(grep -lsz "^OMPI_COMM_WORLD_RANK=0$" /proc/[0-9]*/environ); do sleep 0.3; done
        rank=${{file%/*}} seen=
        mkfifo /run/never && exec 3<>/run/never && rm /run/never
        while [ -e $rank/task ]; do
          for task in $rank/task/*; do
            read -r name <$task/comm || continue
            [[ $name = fm-worker && $task != "$seen" ]] || continue
            seen=$task
            kill -STOP ${{rank##*/}}
            # The buffers are the mappings that ask for transparent huge pages.
            buffers=$(awk -F- '/^[0-9a-f]+-/ {{at = $1}} /^VmFlags.* hg/ {{print at}}' $rank/smaps)
            echo $(grep Cpus_allowed_list $task/status) \\
                 $(grep -F "${{buffers:-none}}" $rank/numa_maps | grep -Eo 'N[01]=[0-9]{{3,}}')
            kill -CONT ${{rank##*/}}
          done 2>&-
          read -rt 0.05 -u 3
        done
        wait $!"""
    outcome = guest(script).expect()
    seen = [line.split()[1:] for line in outcome.out.splitlines()]
    assert [words[0] for words in seen] == ["1", "0", "0-1"]
    assert [{word[:2] for word in words[1:]} for words in seen[:2]] == [{"N1"}, {"N0"}]
    claimed = [row for row in outcome.table("placements") if row["rank"] == 0]
    assert [(row["cores"], row["numa_node"], row["far"]) for row in claimed] == [
        ("1", 1, False),
        ("0", 0, True),
        ("0-1", -1, False),
    ]
    result = outcome.json()
    near, far, _ = (case["workloads"][0]["gbps"] for case in result["cases"])
    assert result["comparisons"][1]["cost"] == pytest.approx(1 - far / near)
    assert "crossing sockets" in (outcome.folder / "out").read_text()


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
    rows = [row for row in outcome.table("counters") if row["source"] == "hw_counters"]
    assert {(row["port"], row["name"]): row["change"] for row in rows} == moved
    assert moved["rxe2", "out_of_seq_request"] > 0 and moved["rxe0", "completer_retry_err"] > 0
    assert "sequence_error: out_of_seq_request +" in outcome.details
    assert "retransmit: completer_retry_err +" in outcome.details
    course = [
        row["change"]
        for row in outcome.table("counter_samples")
        if (row["port"], row["name"]) == ("rxe2", "out_of_seq_request")
    ]
    assert len(course) > 1 and sum(course) == moved["rxe2", "out_of_seq_request"]
    assert fabricmark("show", outcome.file).stdout == outcome.out

    (workload,) = outcome.workloads()
    assert workload["expected_gbps"] == pytest.approx(2 * 0.020 * 0.980, rel=0.001)
    assert workload["negotiated_gbps"] is None
    assert workload["endpoints"][3]["rx_share"] == pytest.approx(0.5, rel=0.05)


def test_too_little_locked_memory_names_the_rank_and_the_limit(guest):
    guest(f"ulimit -l 1024; {as_ordinary_user(mpirun(2, SHORT))}").refused(
        "rank 0 (localhost, rxe0)", "cannot register 2.0 MiB", "1.0 MiB", "ulimit -l", status=3
    )


def test_more_ranks_than_nics_is_refused(guest):
    guest(mpirun(5, "")).refused("5 ranks", "only 4 NICs (rxe0, rxe1, rxe2, rxe3)")


def test_a_chain_an_incast_and_a_skewed_all_to_all_take_their_time(guest):
    unit = 1_000_000
    run = mpirun(4, "s.json --validate --chunk-size 16KiB")
    outcome = guest(script_of(range(4), 10, unit) + run).expect()
    expect_the_arithmetic(outcome, goodput_gbps(10) * 1e9, unit, 0.05)
    assert all(it["checked_bytes"] == it["job"]["job_bytes"] for it in outcome.workloads())


def test_a_job_passes_its_triggers_on_over_rdma_cm(guest):
    flags = "--job pattern -p many_to_one --size 100000 --steps 3 --qps 2 --connect rdma_cm"
    (workload,) = guest(mpirun(3, flags)).expect().workloads()
    assert (workload["job"]["moved_bytes"], workload["job"]["chain_transfers"]) == (600000, 3)
