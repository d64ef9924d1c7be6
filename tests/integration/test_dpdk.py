"""DPDK across routers, held to shapers, to nftables and to the kernel's own UDP."""

import json
import sys
from pathlib import Path

import pytest
from dpdk_lab import RUN, TWO_HOSTS, in_clos, mlx5_variables, on_two_hosts
from gpu_lab import gpu_variables, written
from harness import PATTERNS, PROGRAM, ROOT, as_ordinary_user, by_rank, ends, mpirun
from verdicts import assert_run_passed

ALL_PATTERNS = [*PATTERNS, "pairs", "permutation", "random_ring", "uniform_random"]

# Counts the datagrams that the kernel hands over, and so has found right, until its input ends.
COUNT = """
import collections, json, select, socket, sys
listener = socket.socket(type=socket.SOCK_DGRAM)
listener.setsockopt(socket.SOL_SOCKET, 33, 64 << 20)  # This is SO_RCVBUFFORCE.
listener.bind(("", 9999))
sizes = collections.Counter()
while listener in select.select([listener, sys.stdin], [], [])[0]:
    sizes[len(listener.recv(2000))] += 1
print(json.dumps(sizes))
"""
# The kernel of node2 gets its own copy of each packet, which this rule turns to that socket.
TO_PLAIN_SOCKET = """
ip netns exec node2 nft 'add table ip spy
  add chain ip spy in { type filter hook prerouting priority -300; }
  add rule ip spy in iifname data0 udp length > 8 udp dport set 9999'
"""


@pytest.fixture
def clos(as_root, tmp_path):
    return lambda script, *options: in_clos(as_root, tmp_path, script, *(options or TWO_HOSTS))


def dropped_by(ruleset):
    (rule,) = (it["rule"] for it in json.loads(ruleset.read_text())["nftables"] if "rule" in it)
    (count,) = (step["counter"]["packets"] for step in rule["expr"] if "counter" in step)
    return count


def assert_whole(workload, count):
    assert workload["flows"]
    for flow in workload["flows"]:
        assert (flow["status"], flow["sent_ops"], flow["lost_ops"]) == ("ok", count, 0), flow
        if workload["settings"]["validate"]:
            assert (flow["coverage"], flow["corrupt_ops"]) == (1, 0)


def test_every_pattern_crosses_the_routers_with_each_byte_checked(clos):
    tests = [
        {"pattern": ALL_PATTERNS},
        {"pattern": "explicit", "flow_list": ["0->3", "2->1"]},
        {
            "pattern": "all_to_all",
            "threads": 2,
            "qps": 2,
            "batch": 7,
            "mix": ["send:16", "send:1472"],
        },
    ]
    script = written(tests, validate=True, iterations=100, blame=False) + f"{RUN} s.json"
    outcome = clos(script, "--leaves", "2").expect()
    assert_run_passed(outcome.json())
    workloads = outcome.workloads()
    assert [it["pattern"] for it in workloads] == [*ALL_PATTERNS, "explicit", "all_to_all"]
    for workload in workloads:
        assert_whole(workload, 100)
        assert workload["effective"]["dpdk_driver"] == "af_packet"
        assert workload["effective"]["qdisc"] == "bypassed"
        if workload["pattern"] in PATTERNS:
            assert ends(workload["flows"]) == PATTERNS[workload["pattern"]]
    assert "DPDK used af_packet" in outcome.out


@pytest.mark.parametrize("driver", ["af_packet", "mlx5"])
def test_a_plain_socket_gets_each_packet_that_was_sent(clos, tmp_path, driver):
    (tmp_path / "count.py").write_text(COUNT)
    variables = mlx5_variables(tmp_path) if driver == "mlx5" else []
    tests = [{"size": [8, 1471]}, {"size": 333, "validate": True, "dscp": 10}]
    run = on_two_hosts(variables, "s.json --transport dpdk -p one_to_one --iterations 1000")
    script = f"""{written(tests)}{TO_PLAIN_SOCKET}
        ({run} >out; :) | ip netns exec node2 {sys.executable} count.py >sizes.json
        ip netns exec node2 nstat -az >kernel"""
    outcome = clos(script).expect()
    assert json.loads((tmp_path / "sizes.json").read_text()) == {
        "8": 1000,
        "1471": 1000,
        "333": 1000,
    }
    counts = dict(line.split()[:2] for line in (tmp_path / "kernel").read_text().splitlines()[1:])
    assert (counts["UdpInCsumErrors"], counts["IpInHdrErrors"]) == ("0", "0")
    for workload in outcome.workloads():
        assert_whole(workload, 1000)
        assert workload["effective"]["checksums"] == ("nic" if driver == "mlx5" else "cpu")


@pytest.mark.shaped
def test_goodput_is_the_shapers_and_loss_is_what_nftables_dropped(clos, tmp_path):
    script = f"""cable leaf1 spine1 lose 2
        {RUN} -p one_to_one --size 1400 --batch 1024 -D 1500ms --warmup 400ms --cooldown 50ms
        ip netns exec spine1 nft -j list ruleset >rules.json"""
    outcome = clos(script, *TWO_HOSTS, "--rate", "20mbit").expect()
    dropped = dropped_by(tmp_path / "rules.json")
    (workload,) = outcome.workloads()
    assert workload["effective"]["qdisc"] == "used"
    assert dropped > 20
    assert (workload["lost_ops"], workload["network_drops"]) == (dropped, dropped)
    assert (workload["queue_drops"], workload["nic_drops"]) == (0, 0)
    assert workload["gbps"] == pytest.approx(0.02 * 1400 / 1442 * (1 - workload["loss"]), rel=0.03)
    assert workload["sent_gbps"] == pytest.approx(0.02 * 1400 / 1442, rel=0.05)


@pytest.mark.shaped
def test_the_search_finds_the_rate_of_a_slow_trunk(clos):
    script = f"""tc -n leaf1 qdisc add dev to-spine1 root tbf rate 10mbit burst 16k limit 16k
        {RUN} -p one_to_one --size 1400 -D 400ms --warmup 100ms --cooldown 0 --rate 20Mbps \\
          --search-loss 5%"""
    (workload,) = clos(script).expect().workloads()
    # A trial may lose 5%, and the bucket and the queue take 5% more.
    assert 0.009 < workload["found_gbps"] < 0.0112


def test_what_a_full_queue_missed_is_told_from_what_a_cable_lost(clos, tmp_path):
    """The receiver stands still to the end of its flows, while strangers' packets pass too."""
    script = f"""cable node2 leaf1 lose 10
        {RUN} -p many_to_one --rate 2kops --iterations 2000 --receive-depth 128 & run=$!
        count() {{ ip netns exec $1 cat /sys/class/net/data0/statistics/$2_packets; }}
        until (($(count node1 rx) > 500)); do sleep 0.02; done
        rank=$(ps -o pid=,comm= $(ip netns pids node1) | awk '$2 == "fabricmark" {{print $1}}')
        kill -STOP $rank
        ip netns exec node3 bash -c 'for n in {{1..99}}; do echo >/dev/udp/198.18.1.1/9; done'
        until (($(count node2 tx) > 2000 && $(count node3 tx) > 2099)); do sleep 0.02; done
        sleep 0.1; kill -CONT $rank; wait $run
        ip netns exec leaf1 nft -j list ruleset >rules.json"""
    outcome = clos(script, "--leaves", "1", "--hosts-per-leaf", "3").expect()
    (workload,) = outcome.workloads()
    assert workload["queue_drops"] == workload["missed_packets"] > 500
    # The cable may also have dropped the few datagrams that made the kernel ask for a MAC address.
    assert 0 <= dropped_by(tmp_path / "rules.json") - workload["network_drops"] <= 10


def test_damage_and_a_silent_router_fail_their_flows_with_the_cause(clos):
    script = f"""ip netns exec leaf1 nft 'add table netdev t
          add chain netdev t c {{ type filter hook ingress device to-node1 priority 0; }}
          add rule netdev t c udp length 1032 @th,128,32 set 7'
        {RUN} -p one_to_one --validate --iterations 20 --retests 0 -o damaged.h5 >damaged
        ip -n leaf1 link set gateway arp off; ip -n node1 neighbour flush all
        {RUN} -p one_to_one --iterations 20 --retests 0 --flow-timeout 300ms"""
    outcome = clos(script.replace("-o run.h5", "", 1)).expect(1)
    assert "message 0, offset 8" in " ".join((outcome.folder / "damaged").read_text().split())
    (error,) = outcome.table("flow_errors")
    assert "the next hop 198.18.1.254 does not answer ARP" in error["cause"]


def test_ranks_of_one_host_and_workloads_of_one_rank_get_only_their_own_packets(clos):
    """Neighbouring ranks and interfaces would get one fanout group from the driver."""
    workloads = [
        {"name": "bulk", "size": 1400},
        {"name": "echo", "measure": "pingpong", "size": 64},
    ]
    tests = [{"workloads": workloads}]
    script = written(tests, pattern="ring", iterations=200, validate=True) + f"{RUN} s.json"
    outcome = clos(script, *TWO_HOSTS, "--rails", "3").expect()
    bulk, echo = outcome.workloads()
    for workload in (bulk, echo):
        assert_whole(workload, 200)
        assert (len(workload["flows"]), workload["duplicate_ops"]) == (6, 0)
    assert (echo["latency_us"]["count"], echo["latency_us"]["unfinished"]) == (1200, 0)


def test_two_ports_of_one_host_send_over_their_cable_and_a_kill_leaves_nothing(clos, tmp_path):
    run = mpirun(2, "--transport dpdk -p one_to_one -d p0,p1")
    script = f"""ip link add p0 type veth peer name p1
        for n in 0 1; do ip address add 192.0.2.1$n/24 dev p$n; ip link set p$n up; done
        state() {{ ip -o link; ls -A /run /dev/hugepages; cat /proc/net/{{packet,udp}}; }} 2>&1
        sleep 1; state >before
        {run} --iterations 300 --validate || exit
        carried() {{ cat /sys/class/net/p1/statistics/rx_packets; }}; carried >carried
        {run.replace("run.h5", "killed.h5")} --rate 1kops -D 60s &
        until (($(carried) > 500)); do sleep 0.05; done
        kill -KILL $(ps -o pid= --ppid $!); wait; state >after
        {run.replace("dpdk", "udp").replace("run.h5", "udp.h5")}
        {run.replace("p0,p1", "p0,p0").replace("run.h5", "shared.h5")}"""
    outcome = clos(script)
    assert_whole(outcome.workloads()[0], 300)
    assert int((tmp_path / "carried").read_text()) >= 300
    assert (tmp_path / "after").read_text() == (tmp_path / "before").read_text()
    assert outcome.status == 3
    assert "run `fabricmark-cabled-ports up`" in outcome.errors[-2]
    assert "two ranks of a flow share p0" in outcome.errors[-1]


def test_each_count_of_mlx5_is_laid_to_its_source(clos, tmp_path):
    knobs = ["STANDIN_BAD_EVERY=100", "STANDIN_NO_BUFFER_EVERY=25", "STANDIN_MISSED_EVERY=10"]
    arguments = "--transport dpdk -p one_to_one --iterations 1000 --qps 2 --threads 2"
    outcome = clos(on_two_hosts(mlx5_variables(tmp_path) + knobs, arguments)).expect()
    (workload,) = outcome.workloads()
    assert workload["effective"]["dpdk_driver"] == "mlx5"
    counts = [workload[it] for it in ("bad_packets", "buffer_shortages", "missed_packets")]
    assert counts == [10, 30, 80]
    sources = [workload[it] for it in ("lost_ops", "queue_drops", "nic_drops", "network_drops")]
    assert sources == [120, 110, 10, 0]
    # The kernel's counters do not see this driver's packets, which must not pass for a detour.
    assert outcome.json()["findings"] == []


def test_mlx5_puts_payloads_into_gpu_memory_and_processes_them_there(clos, tmp_path):
    tests = [
        {"memory": ["gpu", "pinned"], "size": 1001},
        {"memory": "gpu", "size": 64, "measure": "pingpong"},
        {"workloads": [{"name": "a", "dst_memory": "gpu"}, {"name": "b", "size": 16}]},
        {"memory": "gpu", "process": "gemm", "process_size": 32, "size": 1032},
    ]
    variables = mlx5_variables(tmp_path) + gpu_variables(tmp_path)
    shared = {"transport": "dpdk", "pattern": "one_to_one", "validate": True, "iterations": 40}
    outcome = clos(written(tests, **shared) + on_two_hosts(variables, "s.json")).expect()
    assert_run_passed(outcome.json())
    for workload in outcome.workloads():
        assert_whole(workload, 40)
    (row,) = outcome.table("processing")
    assert (row["calls"], row["bytes"], row["error"] < 1e-5) == (10, 40 * 1032, True)


def test_a_wrong_byte_in_gpu_memory_is_found_at_its_offset(clos, tmp_path):
    variables = mlx5_variables(tmp_path) + gpu_variables(tmp_path, damage="stamp", damage_at=3)
    arguments = "--transport dpdk -p one_to_one --memory gpu --validate --iterations 9 --retests 0"
    (error,) = clos(on_two_hosts(variables, arguments)).expect(1).table("flow_errors")
    assert "message 3, offset 45" in error["cause"]


def test_check_explains_what_a_host_lacks(clos, tmp_path):
    (tmp_path / "s.json").write_text(json.dumps({"tests": [{"transport": ["tcp", "dpdk"]}]}))
    lacking = mlx5_variables(tmp_path, huge_pages=0)
    wrapper = by_rank(tmp_path, ["", "env " + " ".join(lacking)])
    one = on_two_hosts([], "s.json", wrapper).replace(" run ", " check ")
    nobody = "setpriv --bounding-set -net_raw"
    both = on_two_hosts(lacking, "s.json", nobody).replace(" run -o run.h5", " check -o all.h5")
    outcome = clos(f"{one}; {both}")
    outcome.refused("CAP_NET_RAW", "none are free", "vm.nr_hugepages", "af_packet", status=3)
    (finding,) = (it for it in outcome.json()["findings"] if it["kind"] == "no_huge_pages")
    assert (finding["host"], finding["device"]) == ("node2", "data0")
    assert "vm.nr_hugepages" in finding["evidence"]


def test_a_host_without_the_libraries_or_the_right_says_so(here, tmp_path):
    arguments = "--transport dpdk -d lo,lo"
    here(as_ordinary_user(mpirun(2, arguments))).refused("CAP_NET_RAW", status=3)
    (name,) = Path("/usr/lib").glob("*/librte_net_af_packet.so.??")
    (tmp_path / name.name).touch()
    outcome = here(mpirun(2, arguments, f"-x LD_LIBRARY_PATH={tmp_path}"))
    outcome.refused(name.name, "install it from DPDK", status=3)
    linked = here(f"ldd {PROGRAM}").out
    assert not [it for it in ("rte_", "fftw", "blas", "cufft") if it in linked]


def test_the_scenario_of_daqiri_puts_the_transports_side_by_side(clos, tmp_path):
    scenario = json.loads((ROOT / "scenarios/daqiri.json").read_text())
    swept = {test["name"]: test for test in scenario["tests"]}
    swept["payload by batch"].update(size=[64, 8000], batch=[32, 4096])
    swept["drop curve"].update(rate=["10Mbps", "50Mbps"], transport="dpdk")
    swept["processing"].update(process_size=64)
    (tmp_path / "s.json").write_text(json.dumps(scenario))
    script = f"""for link in node1:data0 node2:data0 leaf1:to-node1 leaf1:to-node2; do
          ip -n ${{link%:*}} link set ${{link#*:}} mtu 9000
        done
        {RUN.replace(" --transport dpdk", "")} s.json -D 200ms --warmup 50ms --cooldown 0 &&
        PYTHONPATH={ROOT}/analysis {sys.executable} -m fabricmark run.h5 -o page.html"""
    outcome = clos(script, "--leaves", "1").expect()
    cases = outcome.json()["cases"]
    assert {it["workloads"][0]["transport"] for it in cases if it["verdict"] == "skipped"} == {"rc"}
    page = (tmp_path / "page.html").read_text()
    section = page[page.rindex("Transports side by side") :].partition("</section>")[0]
    for words in (
        "dpdk (af_packet)",
        "has no active RDMA device",
        "Batch 4096",
        "FFTW",
        "OpenBLAS",
    ):
        assert words in section
    assert "Drop curve" in page
