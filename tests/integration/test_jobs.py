"""Jobs in the labs, against the shapers' arithmetic and the switches' own counters."""

import csv
import json
from collections import Counter

import pytest
from gpu_lab import exported, gpu_variables, strict_variables, written
from harness import LAB, PROGRAM, fabricmark, mpirun, shape, shell
from shaped_jobs import expect_the_arithmetic, script_of

ON_HOSTS = f"{PROGRAM} run -o run.h5 --hosts 'node[1-4]' --devices data0"
TCP_SHARE = 1448 / 1514
# Each kind of trigger, with waiters on other ranks than its signallers.
TRIGGERS = """Nodes 4
Connections 8
Triggers 3
0->1 id 1 start 0 size 300000 send_done_trigger 1 recv_done_trigger 2
2->3 id 2 start 20000000000 size 70001 send_done_trigger 1 recv_done_trigger 2
3->0 id 3 trigger 1 size 1 recv_done_trigger 3
1->2 id 4 trigger 1 size 200000
1->0 id 5 trigger 2 size 5000
3->1 id 6 trigger 2 size 6000
2->0 id 7 trigger 3 size 65536
2->1 id 8 trigger 3 size 65537
trigger id 1 barrier count 2
trigger id 2 multishot
trigger id 3 oneshot
"""
SIZES = [300000, 70001, 1, 200000, 5000, 6000, 65536, 65537]


def jobs_of(outcome):
    return [workload["job"] for workload in outcome.workloads()]


def expect_the_triggers_order(outcome):
    rows = outcome.table("transfers")
    for window in {row["window"] for row in rows}:
        its = sorted((it for it in rows if it["window"] == window), key=lambda it: it["transfer"])
        assert [(it["status"], it["moved_bytes"]) for it in its] == [("finished", n) for n in SIZES]
        assert [it["due_seconds"] for it in its[:2]] == pytest.approx([0, 0.02], abs=1e-6)
        # A pause of the lab may let the second transfer end first.
        first, last = its[4]["released_by"], its[5]["released_by"]
        assert {first, last} == {0, 1} and its[2]["released_by"] == its[3]["released_by"]
        assert min(its[n]["due_seconds"] for n in (2, 3, 5)) > 0.02
        assert its[6]["released_by"] == its[7]["released_by"] == 2
        assert its[6]["due_seconds"] > its[2]["due_seconds"]
    for workload in outcome.workloads():
        assert sum(flow["bytes"] for flow in workload["flows"]) == sum(SIZES)
        assert workload["checked_bytes"] == (
            sum(SIZES) if workload["settings"]["validate"] else None
        )


@pytest.mark.shaped
def test_a_chain_an_incast_and_a_skewed_all_to_all_take_their_time_over_tcp(cluster):
    unit = 3_000_000
    run = f"{ON_HOSTS} s.json --validate --link-rate 40Mbps --max-completion-ratio 1.05"
    outcome = cluster(script_of(range(1, 5), 40, unit) + run).expect()
    expect_the_arithmetic(outcome, 40e6 * TCP_SHARE, unit, 0.03)
    for workload in outcome.workloads():
        assert workload["checked_bytes"] == workload["job"]["job_bytes"]
        # A real link also has a preamble, a gap and a checksum for each frame.
        ideal = 6 * unit * 8 / (40e6 * 1448 / 1538)
        assert workload["job"]["ideal_seconds"] == pytest.approx(ideal, rel=0.001)
    chain = jobs_of(outcome)[0]["chain_links"]
    assert [(it["src"], it["dst"]) for it in chain] == [(0, 1), (1, 2), (0, 3)]


@pytest.mark.quick
def test_triggers_release_their_transfers_over_tcp(here, tmp_path):
    (tmp_path / "m.cm").write_text(TRIGGERS)
    flags = "--traffic m.cm --qps 1,3 --threads 1,2 --validate=false,true --chunk-size 10000"
    outcome = here(mpirun(4, f"--transport tcp --devices lo,lo,lo,lo {flags}")).expect()
    expect_the_triggers_order(outcome)
    assert outcome.table("job_files") == [{"path": "m.cm", "text": TRIGGERS}]
    assert "start is read in ps" in outcome.out
    assert fabricmark("show", outcome.file).stdout == outcome.out
    stripes = [it for it in outcome.table("paths") if (it["src"], it["dst"]) == (0, 1)]
    assert Counter(it["bytes"] for it in stripes) == {300000: 4, 100000: 12}


def test_triggers_release_their_transfers_on_a_strict_nic(strict, tmp_path):
    (tmp_path / "m.cm").write_text(TRIGGERS)
    flags = "--traffic m.cm --qps 1,3 --threads 1,2 --validate=false,true"
    expect_the_triggers_order(strict(flags, 4, window="").expect())


def test_many_small_transfers_outrun_neither_receives_nor_notices(strict, tmp_path):
    rows = [f"0,1,{1 + n % 90},a," for n in range(3000)] + [f"{n % 2 + 1},0,8,,a" for n in range(9)]
    (tmp_path / "f.csv").write_text("\n".join(["src,dst,bytes,id,after", *rows[::-1]]))
    outcome = strict("--traffic f.csv --receive-depth 8,512", 3, window="").expect()
    assert [it["finished_transfers"] for it in jobs_of(outcome)] == [3009, 3009]


def test_a_job_runs_on_gpu_memory(here, tmp_path):
    (tmp_path / "m.cm").write_text(TRIGGERS)
    variables, provider = strict_variables()
    launcher = exported([*variables, *gpu_variables(tmp_path, preloads=[provider])])
    flags = "--traffic m.cm --memory gpu --validate=false,true"
    outcome = here(mpirun(4, flags, f"{launcher} -x STRICT_DEVICES=4")).expect()
    expect_the_triggers_order(outcome)
    assert {it["dst_memory"] for it in outcome.workloads()} == {"gpu"}


def test_a_dead_link_leaves_transfers_unfinished_and_is_named(cluster):
    lines = "src,dst,bytes,id,after,start_ms 0,1,1000,,,0 0,2,1MiB,a,,2500 3,1,1000,,a,0"
    script = f"""printf '%s\\n' {lines} >f.csv
        (until ip netns exec node3 ss -Htn src 198.18.0.3 | grep -q ESTAB; do sleep 0.05; done
         sleep 1; tc qdisc add dev port3 root pfifo limit 0) &
        {ON_HOSTS} --traffic f.csv --flow-timeout 1s --max-completion-us 1e9 --blame"""
    outcome = cluster(script).expect(1)
    rows = sorted(outcome.table("transfers"), key=lambda it: it["transfer"])
    assert [it["status"] for it in rows] == ["finished", "unfinished", "not_started"]
    assert rows[1]["completion_us"] > 1e6 and rows[1]["moved_bytes"] == 0
    (job,) = jobs_of(outcome)
    assert job["completion_is_lower_bound"] and job["transfer_us"]["count"] == 3
    (limit,) = (it for it in outcome.table("verdicts/criteria") if it["name"].startswith("max_"))
    assert limit["outcome"] == "fail"
    assert fabricmark("show", outcome.file, "--bad-hosts").stdout.split() == ["node3"]


@pytest.mark.shaped
def test_a_job_is_cut_off_at_its_duration_and_clears_and_accuses_nobody(cluster):
    flags = "--job pattern --pattern bisection --size 1MiB --duration 1s,20s"
    outcome = cluster(shape(3, 4) + f"{ON_HOSTS} {flags}").expect(1)
    cut, whole = jobs_of(outcome)
    assert (cut["finished_transfers"], cut["unfinished_transfers"]) == (1, 1)
    assert cut["completion_seconds"] == pytest.approx(1, rel=0.01)
    assert whole["finished_transfers"] == 2 and whole["chain_links"][0]["dst"] == 2
    assert "1 of 2 transfers of bisection never finished inside the window" in outcome.out
    assert outcome.table("verdicts/findings") == []
    assert fabricmark("show", outcome.file, "--good-hosts").stdout.strip() == ""
    assert all("--pattern pairs" in it["next_step"] for it in outcome.table("verdicts/hosts"))


def test_a_job_that_is_cut_off_in_a_gap_took_at_least_its_duration(here, tmp_path):
    (tmp_path / "f.csv").write_text("src,dst,bytes,start_s\n0,1,1000,0\n1,0,1000,100\n")
    flags = "--transport tcp --devices lo,lo --traffic f.csv --duration 1s"
    (job,) = jobs_of(here(mpirun(2, flags)).expect(1))
    assert job["completion_is_lower_bound"] and job["completion_seconds"] == pytest.approx(1)


def test_drawn_transfers_finish_after_a_soaks_window(here, tmp_path):
    (tmp_path / "sizes.txt").write_text("900000 0\n1000000 100\n")
    job = "--job flow_sizes --flow-sizes sizes.txt --link-rate 4Tbps --load 90% --duration 2ms"
    flags = f"--transport tcp --devices lo,lo {job} --soak 6ms --warmup 0 --cooldown 0"
    outcome = here(mpirun(2, flags))
    rows = outcome.table("transfers")
    assert {it["status"] for it in rows} == {"finished"}
    assert max(it["completion_us"] for it in rows) > 2000
    assert sum(it["bytes"] for it in outcome.table("flows")) == sum(it["bytes"] for it in rows)


@pytest.mark.parametrize(("size", "is_short"), [("1KiB", True), ("512GiB", False)])
def test_a_congestor_that_ends_early_gives_only_a_lower_bound(here, size, is_short):
    victim = {"name": "stream", "victim": True, "max_impact": 1000}
    workloads = [victim, {"name": "job", "job": "pattern", "size": size}]
    scenario = written([{"workloads": workloads}], duration="500ms", transport="tcp")
    outcome = here(scenario + mpirun(2, "s.json --devices lo,lo")).expect(1 if is_short else 0)
    assert {bool(it["is_lower_bound"]) for it in outcome.table("verdicts/impacts")} == {is_short}
    assert ("the congestors ended before stream" in " ".join(outcome.out.split())) == is_short


@pytest.mark.shaped
def test_a_job_beside_a_stream_takes_twice_as_long(cluster):
    victim = {"name": "job", "victim": True, "job": "pattern", "size": 4_000_000}
    workloads = [{**victim, "flow_list": "0->1"}, {"name": "stream", "flow_list": "2->1"}]
    scenario = written([{"workloads": workloads}], pattern="explicit", duration="4s")
    # The link is shared by turns, whatever TCP does.
    shaper = """tc qdisc add dev port2 root handle 1: htb default 2
        tc class add dev port2 parent 1: classid 1:9 htb rate 40mbit burst 64k cburst 64k
        for n in 1 2; do
          tc class add dev port2 parent 1:9 classid 1:$n htb rate 20mbit ceil 40mbit burst 64k \\
            cburst 64k quantum 1514
        done
        tc filter add dev port2 parent 1: u32 match ip src 198.18.0.1 flowid 1:1\n"""
    outcome = cluster(f"{shaper}{scenario}{ON_HOSTS} s.json").expect()
    (impact,) = outcome.table("verdicts/impacts")
    assert impact["impact"] == pytest.approx(2, rel=0.1)


@pytest.mark.shaped
def test_trunk_loads_are_the_switches_counts_and_more_streams_finish_sooner(as_root, tmp_path):
    count = """for switch in leaf{1,2} spine{1..4}; do
          ip netns exec $switch tc -s -j qdisc >$switch.$1
        done"""
    script = f"""count() {{ {count}; }}
        count before
        {PROGRAM} run bmwg/entropy -o run.h5 --hosts $CLOS_HOSTS -d data0 --topology $CLOS_CABLES \\
          --size 2MiB --chunk-size 16KiB --qps 1,32 --repeat 5 --max-imbalance 4
        status=$?; count after; exit $status"""
    lab = "--leaves 2 --spines 4 --hosts-per-leaf 4 --uplink-rate 16mbit"
    outcome = shell(tmp_path, script, [*as_root, LAB / "clos-cluster", *lab.split(), "--"]).expect()
    one, many = jobs_of(outcome)
    assert one["job_bytes"] == many["job_bytes"] == 5 * 4 * 2**21
    assert many["completion_seconds"] < 0.9 * one["completion_seconds"]
    assert {it["doubt"] for it in outcome.table("trunk_windows")} == {"none"}

    def sent(switch, port, when):
        qdiscs = json.loads((tmp_path / f"{switch}.{when}").read_text())
        (its,) = (it for it in qdiscs if it["dev"] == port and it["kind"] == "tbf")
        return its["bytes"] - 66 * its["packets"]

    ours = Counter()
    for row in outcome.table("trunk_loads"):
        ours[row["switch"], row["port"]] += row["bytes"]
    assert len(ours) == 16 and sum(ours.values()) == 2 * 10 * 4 * 2**21
    for trunk, payload in ours.items():
        counted = sent(*trunk, "after") - sent(*trunk, "before")
        assert counted == pytest.approx(payload, rel=0.03, abs=100_000), trunk
    rows = list(csv.DictReader(fabricmark("show", outcome.file, "--csv").stdout.splitlines()))
    assert [it["qps"] for it in rows] == ["1", "32"]
    assert float(rows[0]["imbalance"]) > float(rows[1]["imbalance"]) >= 1
    print(one["completion_seconds"], many["completion_seconds"], [it["imbalance"] for it in rows])


def test_without_a_plan_an_imbalance_meets_no_limit(as_root, tmp_path):
    script = f"""{PROGRAM} run -o run.h5 --hosts $CLOS_HOSTS -d data0 --job pattern -p bisection \\
        --size 100000 --max-imbalance 100"""
    lab = [*as_root, LAB / "clos-cluster", "--leaves", "2", "--hosts-per-leaf", "1", "--"]
    outcome = shell(tmp_path, script, lab).expect(1)
    assert "traces miss idle trunks" in " ".join(outcome.out.split())


def test_trunk_loads_follow_the_forwarding_tables(ib_fabric, tmp_path):
    script = f"""{PROGRAM} run -o run.h5 --hosts $IB_HOSTS --discover --job pattern -p bisection \\
          --size 16MiB --trunk-loads --max-trunk-share 100%
        status=$?
        on-fabric ibnetdiscover --ports | awk '/^SW.* SW / {{print $2, $3, $(NF-3)}}' |
          while read -r lid port name; do
            echo $name $port $(on-fabric perfquery -x $lid $port | grep PortXmitData | tr -dc 0-9)
          done >counted
        exit $status"""
    outcome = ib_fabric(script, "--nics", "--leaves", "2").expect()
    lines = map(str.split, (tmp_path / "counted").read_text().splitlines())
    counted = {(name.strip("'"), port): 4 * int(words) for name, port, words in lines}
    ours = {(it["switch"], it["port"]): it["bytes"] for it in outcome.table("trunk_loads")}
    assert sum(ours.values()) == 4 * 2**24
    # The counters also have the management datagrams.
    assert ours == pytest.approx(counted, rel=0.01, abs=150_000)
    assert {it["standing"] for it in outcome.table("verdicts/links")} == {"untested"}


@pytest.mark.shaped
def test_rates_are_fair_from_when_the_shaper_makes_them_so(cluster):
    workloads = [{"flow_list": "0->1"}, {"name": "late", "flow_list": "2->1", "start_delay": "1s"}]
    scenario = written(
        [{"workloads": workloads}], pattern="explicit", duration="7s", congestion_control="reno"
    )
    script = f"""{scenario} class() {{
          tc class replace dev port2 parent 1: classid 1:$1 htb rate $2mbit burst 600k cburst 600k
        }}
        tc qdisc add dev port2 root handle 1: htb default 2; class 1 150; class 2 50
        tc filter add dev port2 parent 1: u32 match ip src 198.18.0.1 flowid 1:1
        (until tc -s class show dev port2 classid 1:2 | grep -qE 'Sent [0-9]{{7}}'
         do sleep 0.01; done; sleep 1.5; class 1 100; class 2 100; date +%s%N >changed) &
        {ON_HOSTS} s.json --size 8KiB --validate --set late.max_convergence_us=1e6"""
    outcome = cluster(script).expect(1)
    (join,), (window,) = outcome.table("joins"), outcome.table("windows")
    changed_ns = int((outcome.folder / "changed").read_text())
    truth_us = (changed_ns - window["opened_unix_ns"]) / 1e3 - 1e6
    assert join["outcome"] == "fair" and join["flows"] == 2
    assert join["convergence_us"] == pytest.approx(truth_us, abs=2 * join["resolution_us"] + 2e5)
    assert "the time until the rates are fair should be at most" in " ".join(outcome.out.split())


@pytest.mark.serial
def test_the_longest_burst_is_what_the_queue_holds(cluster):
    shaper = "tc qdisc add dev port2 root tbf rate 20mbit burst 20k limit 200k\n"
    flags = "--transport udp --pattern one_to_one --size 1400 --offload=false --rate 100Mbps"
    search = "--search-loss 0 --burst-on 60ms --burst-off 140ms --duration 800ms --warmup 0"
    outcome = cluster(f"{shaper}{ON_HOSTS} {flags} {search}").expect()
    (workload,) = outcome.workloads()
    truth_us = 220 * 1024 * 8 / (100 * 1442 / 1400 - 20)
    assert workload["found_burst_us"] == pytest.approx(truth_us, rel=0.1)
