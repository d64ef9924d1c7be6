"""The preflight, acceptance, limits and congestion studies, as an operator uses them."""

import json
import re
import shlex
import xml.etree.ElementTree as ElementTree

import pytest
from harness import BRIEF, PROGRAM, fabricmark, mpirun, shape

FOUR = "-o run.h5 --hosts 'node[1-4]' -d data0"
SHAPED = "".join(shape(port, 100) for port in range(1, 5))
SHORT = "--duration 600ms --warmup 300ms --send-buffer 128KiB"
# BBR can begin so slowly that it spends the shaper's bucket inside the window, above the rate.
UNPACED = "--congestion-control reno"


def outcomes(result, check):
    return {row["host"]: row["outcome"] for row in result["checks"] if row["check"] == check}


@pytest.mark.quick
def test_check_names_a_small_mtu_a_missing_nic_and_a_switch_that_drops_large_packets(cluster):
    faults = """for k in 1 2 3 4 5; do ip -n node$k link set data0 gso_max_segs 1; done
        ip -n node2 link set data0 mtu 1400; ip link set port4 mtu 1000
        ip -n node6 link del data0\n"""
    check = f"{PROGRAM} check -o run.h5 --hosts 'node[1-6]' -d data0 --flow-timeout 500ms"
    outcome = cluster(faults + check, "--hosts", "6").expect(1)
    result = outcome.json()
    assert [case["verdict"] for case in result["cases"]][1] == "fail"
    assert all(flow["status"] == "ok" for flow in result["cases"][0]["workloads"][0]["flows"])
    assert outcomes(result, "mtu") == {
        f"node{k}": "fail" if k == 2 else "pass" for k in range(1, 6)
    }
    assert outcomes(result, "port")["node6"] == "fail"
    failures = {(f["kind"], f["host"]) for f in result["findings"] if f["severity"] == "fail"}
    assert failures == {("small_mtu", "node2"), ("small_mtu", "node4"), ("missing_nic", "node6")}
    assert fabricmark("show", outcome.file, "--bad-hosts").stdout == "node[2,4,6]\n"
    # A check measures no rate, and only that keeps the others from being cleared.
    assert fabricmark("show", outcome.file, "--good-hosts").stdout == ""
    unmeasured = [each["host"] for each in result["hosts"] if "it met no" in each["reason"]]
    assert unmeasured == ["node1", "node3", "node5"]


def test_check_reads_the_verbs_set_up_and_holds_it_to_what_is_stated(guest):
    checked = guest(f"{PROGRAM} check -o run.h5 --link-mtu 4096 --nics 8").expect(1)
    result = checked.json()
    for check, outcome in (("gid", "pass"), ("pkey", "pass"), ("mtu", "pass"), ("nics", "fail")):
        assert outcomes(result, check) == {"localhost": outcome}
    assert outcomes(result, "link_rate") == {"localhost": "skipped"}
    for workload in checked.workloads():
        assert len(workload["flows"]) == 12
        assert all(flow["checked_bytes"] == flow["bytes"] > 0 for flow in workload["flows"])


@pytest.mark.shaped
@pytest.mark.quick
def test_acceptance_gives_one_verdict_and_lists_that_slurm_takes(cluster):
    slow = shape(3, 40).replace("add", "replace")
    script = f"""{SHAPED}{slow}{PROGRAM} run acceptance {FOUR} {SHORT}; status=$?
        {PROGRAM} show run.h5 --drain | tee drain | sh && sinfo -Rh -o '%N %E' >drained
        scontrol show hostnames "$({PROGRAM} show run.h5 --good-hosts)" >good; exit $status"""
    outcome = cluster(script, "--slurm").expect(1)
    result = outcome.json()
    failures = [f for f in result["findings"] if f["severity"] == "fail"]
    assert {(f["kind"], f["host"], f["direction"]) for f in failures} == {("slow", "node3", "rx")}
    assert [case["verdict"] for case in result["cases"][-2:]] == ["skipped"] * 2
    assert (
        outcome.folder / "drained"
    ).read_text() == "node3 fabricmark: node3:data0 is slow (rx)\n"
    assert (outcome.folder / "good").read_text().split() == ["node1", "node2", "node4"]
    assert fabricmark("show", outcome.file, "--bad-hosts").stdout == "node3\n"
    assert [(row["host"], row["standing"]) for row in outcome.table("verdicts/hosts")] == [
        (each["host"], each["standing"]) for each in result["hosts"]
    ]

    suites = ElementTree.fromstring(fabricmark("show", outcome.file, "--junit").stdout)
    failed = {
        case.get("name") for case in suites.iter("testcase") if case.find("failure") is not None
    }
    assert {"verdict", "pairs", "node3"} <= failed
    assert not {"node1", "integrity", "mtu"} & failed

    # The stored retests answer blame's questions again.
    again = json.loads(fabricmark("show", outcome.file, "--json", "--expect", "auto").stdout)
    slow_again = [f for f in again["findings"] if f["severity"] == "fail"]
    assert [f["evidence"] for f in slow_again] == [f["evidence"] for f in failures]


def test_a_floor_for_a_stored_run_spares_its_preflight(here):
    outcome = here(mpirun(2, f"{BRIEF} --preflight")).expect()
    again = json.loads(fabricmark("show", outcome.file, "--json", "--min-gbps", "0.05").stdout)
    assert [case["verdict"] for case in again["cases"][:2]] == ["pass", "pass"]
    assert [row["name"] for row in again["cases"][2]["criteria"]] == ["min_gbps", "default_floors"]


def test_the_lines_that_reproduce_a_fault_run_and_show_it(guest):
    shapers = "".join(shape(port, 5 if port == 2 else 12) for port in range(4))
    pairs = "-p pairs --size 16KiB --duration 700ms --warmup 300ms"
    (finding,) = guest(shapers + mpirun(4, pairs)).expect(1).json()["findings"]
    server, client = (
        shlex.split(line, comments=True) for line in finding["reproduce"].splitlines()
    )
    assert (server[:3], client[-1]) == (["ib_write_bw", "-d", "rxe2"], "localhost")
    both = f"{shlex.join(server)} >server & sleep 3; {shlex.join(client)}; wait"
    printed = guest(shapers + both).expect().out
    # It prints Gb/s to two decimals, so the messages that it counted say more.
    messages, mpps = re.search(r"16384 +(\d+) +\S+ +\S+\s+(\S+)", printed).groups()
    assert int(messages) > 0
    assert float(mpps) * 16384 * 8 / 1000 == pytest.approx(finding["measured"], rel=0.25)


@pytest.mark.shaped
def test_limits_fail_a_uniformly_slow_cluster_and_show_judges_it_again(cluster):
    run = f"{PROGRAM} run {FOUR} {SHORT} --link-rate 200Mbps --min-share 90% --min-fairness 0.99"
    outcome = cluster(f"{SHAPED}{run} {UNPACED}").expect(1)
    criteria = {row["name"]: row for row in outcome.json()["cases"][0]["criteria"]}
    assert (criteria["min_share"]["outcome"], criteria["min_share"]["missed"]) == ("fail", 4)
    # The shaper counts no preamble, gap or checksum, and the ceiling does.
    assert criteria["min_share"]["worst"] == pytest.approx(50 * 1538 / 1514, rel=0.05)
    assert criteria["min_fairness"]["outcome"] == "pass"
    assert fabricmark("show", outcome.file, "--good-hosts").stdout == ""

    def verdict(*limits):
        return json.loads(fabricmark("show", outcome.file, "--json", *limits).stdout)["verdict"]

    assert verdict("--min-share", "45%") != "fail"
    assert verdict("--expect", "none") != "fail"
    assert verdict("--min-share", "45%", "--set", "ring.min_gbps=120Mbps") == "fail"
    assert verdict() == "fail"
    refused = fabricmark("show", outcome.file, "--max-p99-us", "5")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--max-p99-us: has no effect" in refused.stderr


def test_a_limit_on_latency_is_held_to_each_flow(here):
    outcome = here(mpirun(2, f"{BRIEF} --measure latency --max-p99-us 1ns --max-p50-us 10s"))
    criteria = outcome.expect(1).json()["cases"][0]["criteria"]
    assert [(row["name"], row["outcome"]) for row in criteria] == [
        ("max_p50_us", "pass"),
        ("max_p99_us", "fail"),
    ]
    flows = outcome.workloads()[0]["flows"]
    assert criteria[1]["worst"] == max(flow["latency_us"]["p99"] for flow in flows)


@pytest.mark.shaped
def test_a_slow_trunk_is_laid_to_the_uplinks_of_its_switch(cluster, tmp_path):
    (tmp_path / "topology.conf").write_text(
        "SwitchName=a Nodes=node[1-2]\nSwitchName=b Nodes=node[3-4]\nSwitchName=c Nodes=node[5-6]\n"
        "SwitchName=spine Switches=a,b,c\n"
    )
    leaf = f"""ip link add leaf up type bridge; ip link set port5 master leaf
        ip link set port6 master leaf
        ip link add port7 up master switch type veth peer name trunk
        ip link set trunk up master leaf
        {"".join(shape(port, 30 if port == 7 else 100) for port in range(1, 8))}"""
    run = f"run -o run.h5 --hosts 'node[1-6]' -d data0 -p pairs --topology topology.conf {SHORT}"
    planned = f"{PROGRAM} {run.replace('run', 'plan', 1)} >plan\n"
    outcome = cluster(f"{leaf}{planned}{PROGRAM} {run}", "--hosts", "6").expect(1)
    (finding,) = outcome.json()["findings"]
    assert (finding["part"], finding["switch"], finding["direction"]) == ("uplinks", "c", "rx")
    assert outcome.workloads()[0]["leaving_switch"] == 24 / 30
    assert " 80% " in (tmp_path / "plan").read_text()


@pytest.mark.shaped
def test_a_leaf_that_is_cut_off_drains_no_host_without_a_topology(cluster):
    leaf = "ip link add leaf up type bridge; for k in 3 4; do ip link set port$k master leaf; done"
    ports = "".join(shape(port, 50) for port in range(1, 9))
    run = f"{PROGRAM} run -o run.h5 --hosts 'node[1-8]' -d data0 -p pairs --schedule quick"
    outcome = cluster(f"{ports}{leaf}\n{run} {SHORT} --flow-timeout 1s", "--hosts", "8").expect(1)
    failing = [each for each in outcome.json()["findings"] if each["severity"] == "fail"]
    assert [(each["kind"], each["part"], each["host"]) for each in failing] == [
        ("unreachable", "uplinks", host) for host in ("node3", "node4")
    ]
    assert fabricmark("show", outcome.file, "--bad-hosts").stdout == ""
    assert fabricmark("show", outcome.file, "--good-hosts").stdout == "node[1-2,5-8]\n"
    assert "to drain" not in outcome.out


@pytest.mark.shaped
def test_a_shared_port_has_an_impact_and_disjoint_ports_have_none(cluster, tmp_path):
    def study(name, congested, **victim):
        victim = {"name": "victim", "victim": True, "flow_list": "0->1", **victim}
        return {"name": name, "workloads": [victim, {"flow_list": f"2->{congested}", "qps": 3}]}

    tests = [study("shared", 1), study("apart", 3), study("queue", 1, measure="latency")]
    (tmp_path / "s.json").write_text(json.dumps({"pattern": "explicit", "tests": tests}))
    run = f"{PROGRAM} run s.json {FOUR} --duration 2s --warmup 500ms --send-buffer 128KiB"
    cases = cluster(f"{SHAPED}{run} {UNPACED}").expect().json()["cases"]
    assert [case["baseline"] for case in cases] == [None, 0, None, 2, None, 4]
    shared, apart, queue = ({row["figure"]: row for row in case["impacts"]} for case in cases[1::2])
    # The victim has one of four streams.
    assert shared["mean"]["impact"] == pytest.approx(4, rel=0.35)
    assert apart["mean"]["impact"] == pytest.approx(1, rel=0.05)
    assert apart["p99"]["impact"] == pytest.approx(1, rel=0.05)
    assert queue["mean"]["impact"] > 10
    assert queue["p99"]["loaded"] == cases[5]["workloads"][0]["latency_us"]["p99"]


def test_a_sweep_of_the_incast_degree_shares_one_baseline_and_skips_what_is_too_large(here):
    cases = here(mpirun(4, f"incast_degree {BRIEF}")).expect().json()["cases"]
    assert [(len(case["workloads"]), case["baseline"]) for case in cases[:3]] == [
        (1, None),
        (2, 0),
        (2, 0),
    ]
    assert {case["verdict"] for case in cases[3:]} == {"skipped"}


def test_plan_puts_the_quick_acceptance_of_4096_endpoints_under_five_minutes():
    planned = fabricmark("plan", "acceptance", "--hosts", "gpu[001-512]", "-d", "mlx5_[0-7]").stdout

    def seconds_after(words):
        minutes, seconds = re.search(rf"{words} (?:(\d+) min)? ?(?:(\d+) s)?", planned).groups()
        return 60 * int(minutes or 0) + int(seconds or 0)

    assert seconds_after("about") > 30
    assert 0 < seconds_after("at most") < 300 - seconds_after("about")
