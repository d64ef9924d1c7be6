"""Set-ups that tempt blame to accuse a healthy host or to clear a broken one."""

import json
import re

import pytest
from gpu_lab import exported, gpu_variables, strict_variables
from harness import LAB, PROGRAM, ROOT, by_rank, fabricmark, mpirun, shell

from fabricmark import load
from fabricmark.nic_figures import nic_figures

SHORT = "--duration 600ms --warmup 300ms --cooldown 20ms --flow-timeout 1500ms"
TCP = "--send-buffer 128KiB"
PAIRS = f"-p pairs --schedule quick {SHORT}"
# Shell functions. `rate K MEGABITS [QUEUE]` shapes what flows to host K, with a bucket of 250 ms.
# `drop MATCH` drops packets in the switch, and `windows N` waits until the last background job has
# saved so many.
FUNCTIONS = f"""
rate() {{
  ip -n node$1 link set data0 gso_max_segs 1
  tc qdisc replace dev port$1 root tbf rate $2mbit burst $(($2 * 31250)) limit ${{3:-8m}}
}}
drop() {{
  nft "add table bridge lab; add chain bridge lab cut {{ type filter hook forward priority 0; }}
    add rule bridge lab cut $1 drop"
}}
judged() {{
  until [ "$({PROGRAM} show run.h5 --csv window_verdicts 2>&- | wc -l)" -gt "$1" ]; do
    kill -0 $! || exit
    sleep 0.05
  done
}}
windows() {{
  until [ "$({PROGRAM} show run.h5 --json 2>&- | grep -o opened_unix_ns | wc -l)" -ge "$1" ]; do
    kill -0 $! || exit
    sleep 0.1
  done
}}
"""
# With a `device` link, the strict provider's NIC counts as hardware, and so has a ceiling.
PHYSICAL_NIC = """card=$PWD/sys/devices/pci0000:20/0000:23:00.0
    mkdir -p $card sys/class/infiniband/strict0; ln -s $card sys/class/infiniband/strict0/device
    ln -s /sys/devices/system sys/devices; export FABRICMARK_SYSFS=$PWD/sys\n"""


def run(arguments):
    return f"{PROGRAM} run {arguments} -o run.h5 --hosts $HOSTS -d data0 {TCP}"


def nodes(*numbers):
    return {f"node{k}" for k in numbers}


def standing(result, word):
    return {row["host"] for row in result["hosts"] if row["standing"] == word}


def named(result):
    """The findings of the cases. The checks' findings depend on the machine."""
    found = [each for each in result["findings"] if each["case"] is not None]
    return sorted((each["kind"], each["host"] or each["part"]) for each in found)


def case_named(result, name):
    return next(case for case in result["cases"] if case["name"] == name)


def write_acceptance(folder, *names, **changes):
    """Writes s.json: these of the shipped tests, without the preflight."""
    scenario = json.loads((ROOT / "scenarios" / "acceptance.json").read_text())
    del scenario["$schema"]
    tests = {test["name"]: test for test in scenario["tests"]}
    chosen = [{**tests[name], **changes.get(name, {})} for name in names]
    (folder / "s.json").write_text(json.dumps({**scenario, "preflight": False, "tests": chosen}))


@pytest.fixture
def switch(cluster):
    """Runs a script beside hosts on one switch, whose ports carry 20 Mb/s."""

    def start(script, hosts=4, queue="8m"):
        ports = "".join(f"rate {k} 20 {queue}\n" for k in range(1, hosts + 1))
        head = f"{FUNCTIONS}{ports}HOSTS=node[1-{hosts}]\n"
        return cluster(head + script, "--hosts", str(hosts))

    return start


@pytest.fixture
def two_rails(as_root, tmp_path):
    def start(shape, damage="", flags=""):
        lab = [*as_root, LAB / "clos-cluster", "--rails", "2", "--rate", "20mbit", *shape.split()]
        flags += f" -o run.h5 --hosts $CLOS_HOSTS -d $CLOS_DEVICES {TCP} {SHORT}"
        return shell(tmp_path, f"{damage}\n{PROGRAM} run s.json {flags}", [*lab, "--"])

    return start


@pytest.mark.shaped
def test_loss_on_every_port_is_the_clusters_and_drains_nobody(switch):
    # A handshake that loses packets takes seconds.
    pairs = run(PAIRS.replace("1500ms", "4s"))
    outcome = switch(f"drop 'numgen random mod 100 < 2'; {pairs}", hosts=3).expect(1)
    result = outcome.json()
    assert named(result) == [("lossy", "cluster")], outcome.out
    assert standing(result, "untested") == nodes(1, 2, 3)
    percent = re.search(r"about ([\d.]+)%", result["findings"][0]["evidence"])[1]
    assert float(percent) == pytest.approx(2, rel=0.4)


@pytest.mark.shaped
def test_another_job_and_a_firewall_drain_nobody_and_are_not_laid_to_a_cable(switch):
    script = f"""ip address add 198.18.0.254/24 dev switch
        ip netns exec node2 iperf3 --server --daemon
        until ip netns exec node2 ss -ltn | grep -q :5201; do sleep 0.1; done
        iperf3 --client 198.18.0.2 --udp --bitrate 10M --time 150 >other-job &
        ip netns exec node4 nft 'add table inet wall
          add chain inet wall in {{ type filter hook input priority 0; }}
          add rule inet wall in iifname data0 tcp flags & (syn|ack) == syn reject with tcp reset'
        {run(PAIRS)}"""
    outcome = switch(script, hosts=5).expect(1)
    result = outcome.json()
    assert named(result) == [("busy", "node2"), ("unreachable", "node4")], outcome.out
    assert (standing(result, "untested"), standing(result, "bad")) == (nodes(2, 4), set())
    steps = {each["host"]: each["next_step"] for each in result["findings"]}
    assert "firewall" in steps["node4"]
    assert not any("cable" in step for step in steps.values())


@pytest.mark.shaped
def test_queues_that_our_own_load_overflows_are_no_ones_fault(switch, tmp_path):
    windows = {"pairs": {"duration": "600ms"}, "full load": {"duration": "2s", "warmup": "500ms"}}
    write_acceptance(tmp_path, "pairs", "full load", **windows)
    dropped = "tc -s -j qdisc show dev port1 >queue"
    outcome = switch(f"{run('s.json')} && {dropped}", queue="100k").expect()
    assert json.loads((outcome.folder / "queue").read_text())[0]["drops"] > 0
    result = outcome.json()
    assert standing(result, "good") == nodes(1, 2, 3, 4), outcome.out
    assert case_named(result, "full load")["retests"] == [], outcome.out


@pytest.mark.shaped
def test_accused_hosts_rest_and_nccl_names_its_own_culprit(switch, tmp_path):
    nccl = {"size": 12000, "flow_timeout": "3s", "duration": "300ms", "warmup": "100ms"}
    short = {"duration": "600ms", "warmup": "300ms"}
    write_acceptance(tmp_path, "pairs", "NCCL", pairs=short, NCCL=nccl)
    # The first host is NCCL's rank 0 in every group that it joins.
    wrapper = by_rank(tmp_path, ["env STANDIN_FAIL=0 STANDIN_HANG_AT=5", *["env"] * 5])
    hosts = ",".join(sorted(nodes(*range(1, 7))))
    launcher = f"-H {hosts} {exported(gpu_variables(tmp_path))} {wrapper}"
    command = mpirun(6, f"s.json -d data0 {TCP}", launcher)
    outcome = switch(f"rate 2 10; rate 5 10; {command}", hosts=6).expect(1)
    result = outcome.json()
    assert named(result) == [("failed", "node1"), ("slow", "node2"), ("slow", "node5")], outcome.out
    assert (standing(result, "bad"), standing(result, "good")) == (nodes(1, 2, 5), nodes(3, 4, 6))
    (collective,) = case_named(result, "NCCL")["workloads"]
    assert [member["rank"] for member in collective["members"]] == [0, 2, 3, 5]


@pytest.mark.shaped
def test_two_dead_links_of_five_are_not_the_clusters(switch):
    outcome = switch(f"drop 'oifname {{ port2, port4 }}'; {run(PAIRS)}", hosts=5).expect(1)
    result = outcome.json()
    assert named(result) == [("unreachable", "node2"), ("unreachable", "node4")], outcome.out
    assert (standing(result, "bad"), standing(result, "good")) == (nodes(2, 4), nodes(1, 3, 5))


@pytest.mark.shaped
def test_nics_that_drop_datagrams_under_full_load_are_not_cleared(switch):
    load = "-p all_to_all --transport udp --size 1000 --rate 2Mb/s --duration 2s --warmup 300ms"
    lose = "drop 'oifname { port2, port4 } meta l4proto udp numgen random mod 100 < 10'"
    outcome = switch(f"{lose}; {run(load)} --min-rx-gbps 0.005", hosts=6).expect()
    result = outcome.json()
    assert named(result) == [("lossy", "node2"), ("lossy", "node4")], outcome.out
    assert standing(result, "untested") >= nodes(2, 4)


# Class 1:2 is the way from all hosts but the first.
SLOW_DOWNLINK = """tc qdisc del dev port3 root; tc -batch - <<'END'
qdisc add dev port3 root handle 1: htb default 2
class add dev port3 parent 1: classid 1:9 htb rate 20mbit burst 625000 cburst 625000
class add dev port3 parent 1:9 classid 1:1 htb rate 10mbit ceil 20mbit burst 312500 cburst 625000
class add dev port3 parent 1:9 classid 1:2 htb rate 5mbit burst 156250 cburst 156250
filter add dev port3 parent 1: protocol ip u32 match ip src 198.18.0.1 flowid 1:1
END
"""


@pytest.mark.shaped
@pytest.mark.parametrize(
    "damage",
    [SLOW_DOWNLINK, "drop 'oifname port3 iifname != port1 numgen random mod 100 < 3'\n"],
    ids=["slow", "lossy"],
)
def test_a_host_behind_a_bad_link_between_bridges_is_not_drained(switch, damage):
    # Only the first host shares the third's bridge, and the schedule does not pair them.
    outcome = switch(damage + run(PAIRS), hosts=6).expect(1)
    assert standing(outcome.json(), "bad") == set(), outcome.out
    assert "fan" in {row["probe"] for row in outcome.table("verdicts/retests")}, outcome.out


@pytest.mark.shaped
def test_a_slow_nic_is_cleared_by_neither_check_nor_all_to_all_and_a_soak_drains_it(switch):
    script = f"""rate 3 2
        {PROGRAM} check -o check.h5 --hosts $HOSTS -d data0
        {run("-p all_to_all --duration 1s --warmup 300ms")}; mv run.h5 load.h5
        {run("soak --soak 2s --duration 1s --warmup 300ms")}"""
    outcome = switch(script).expect(1)
    check, loaded = (
        json.loads(fabricmark("show", outcome.folder / name, "--json").stdout)
        for name in ("check.h5", "load.h5")
    )
    assert (check["verdict"], standing(check, "untested")) == ("pass", nodes(1, 2, 3, 4))
    assert (loaded["verdict"], named(loaded)) == ("warn", [("slow", "node3")]), outcome.out
    # TCP's unfairness can leave a healthy host behind the others, but never under suspicion.
    doubted = [
        (each["host"], each["standing"])
        for each in loaded["hosts"]
        if "is slow" in (each["reason"] or "") or each["standing"] == "bad"
    ]
    assert doubted == [("node3", "untested")]
    soak = outcome.json()
    assert (standing(soak, "bad"), standing(soak, "good")) == (nodes(3), nodes(1, 2, 4))
    # What it sends is slow only because the acknowledgements queue on their way back.
    assert [(each["host"], each["direction"]) for each in soak["findings"]] == [("node3", "rx")]


@pytest.mark.shaped
def test_full_load_does_not_clear_a_nic_that_it_cannot_accuse(switch):
    full_load = run("-p all_to_all --duration 1s --warmup 500ms --acceptance")
    # Acknowledgements that waited behind the slow port's data would slow node3's sending too.
    acks_first = """for k in 1 2 3 4; do
          tc qdisc add dev port$k parent $(tc qdisc show dev port$k | cut -d' ' -f3)1 pfifo_fast
        done
        nft 'add table bridge lab
          add chain bridge lab acks { type filter hook forward priority 0; }
          add rule bridge lab acks meta length < 100 meta priority set 0:6'
        """
    outcome = switch(f"set -e; rate 3 14; {acks_first}{full_load}").expect(3)
    (host,) = (each for each in outcome.json()["hosts"] if each["host"] == "node3")
    assert host["standing"] == "untested", outcome.out
    # Its port carries 14 Mb/s, and the others 20.
    percent = re.search(r"was at best (\d+)% of a healthy NIC's", host["reason"])[1]
    assert int(percent) == pytest.approx(70, abs=12)
    assert re.search(r"^not cleared ", outcome.out, re.MULTILINE), outcome.out
    with load(outcome.file) as result:
        figures = nic_figures(result).query("host == 'node3' and direction == 'rx'")
    assert figures["met"].isna().tolist() == [True]


@pytest.mark.shaped
def test_a_soak_counts_each_time_that_a_link_goes_down_also_between_windows(switch):
    # The link goes down every few milliseconds until two more windows have been saved.
    script = f"""downs() {{ ip netns exec node3 cat /sys/class/net/data0/carrier_down_count; }}
        downs >downs
        (until [ -e begin ]; do sleep 0.05; done
         until [ -e end ]; do ip link set port3 down; ip link set port3 up; sleep 0.01; done) &
        {run("soak --soak 2s --duration 250ms --warmup 100ms --size 64KiB --blame=false")} &
        windows 1; touch begin; windows 3; touch end
        wait $!; status=$?; downs >>downs; exit $status"""
    outcome = switch(script).expect(1)
    assert standing(outcome.json(), "bad") == nodes(3), outcome.out
    before, after = map(int, (outcome.folder / "downs").read_text().split())
    counted = [row for row in outcome.table("counters") if row["name"] == "carrier_down_count"]
    assert sum(row["change"] for row in counted) == after - before
    assert len([row for row in counted if row["change"]]) > 1


@pytest.mark.shaped
def test_a_black_hole_in_a_soak_is_a_stall_and_its_host_is_not_cleared(switch):
    script = f"""{run("soak --soak 8s --duration 4s --warmup 300ms --retests 2")} &
        judged 1; sleep 0.5; drop 'oifname port3'; sleep 2.5; nft delete table bridge lab
        wait $!"""
    outcome = switch(script)
    result = outcome.json()
    assert result["verdict"] == "warn", outcome.out
    assert standing(result, "good") == nodes(1, 2, 4), outcome.out
    assert named(result) == [("intermittent", "node3")], outcome.out
    assert re.search(r"^not cleared +node3$", outcome.out, re.MULTILINE), outcome.out


@pytest.mark.shaped
def test_a_soak_that_ran_without_limits_is_judged_again(switch):
    outcome = switch(run("soak --soak 2s --duration 1s --warmup 300ms"), hosts=3).expect()

    def judged(floor):
        return json.loads(fabricmark("show", outcome.file, "--json", "--min-gbps", floor).stdout)

    met, missed = judged("0.01"), judged("0.03")
    assert (standing(met, "good"), "stated limits" in met["basis"]) == (nodes(1, 2, 3), True)
    assert (missed["verdict"], standing(missed, "untested")) == ("fail", nodes(1, 2, 3))


@pytest.mark.shaped
def test_two_hosts_that_are_equally_slow_do_not_clear_each_other(switch):
    brief = "--duration 400ms --warmup 300ms --cooldown 20ms"
    outcome = switch(f"rate 1 10; rate 2 10; {run(f'acceptance {brief}')}", hosts=2).expect(3)
    assert standing(outcome.json(), "untested") == nodes(1, 2)
    assert "no reference" in outcome.out.splitlines()[-1]


def test_acceptance_clears_no_host_at_a_fiftieth_of_the_ceiling(cluster, tmp_path):
    names = ("pairs", "latency", "full load", "NCCL")
    write_acceptance(tmp_path, *names, NCCL={"size": 12000})
    strict, library = strict_variables()
    variables = [*strict, *gpu_variables(tmp_path, preloads=[library], slow=2)]
    launcher = f"-H node1,node2,node3 {exported(variables)} -x STRICT_DELAY_US=5000"
    flags = "s.json -d strict0 --duration 200ms --warmup 50ms --cooldown 20ms"
    outcome = cluster(PHYSICAL_NIC + mpirun(3, flags, f"{launcher} -x FABRICMARK_SYSFS"))
    # Where workers outnumber the cores, the CPU may be the cause, and the cluster does not fail.
    result = outcome.json()
    outcome.expect(3 if result["cases"][0]["ranks_that_yielded"] else 1)
    assert standing(result, "untested") == nodes(1, 2, 3)
    found = {(each["case"], each["kind"], each["host"]) for each in result["findings"]}
    assert {(0, "slow", None), (1, "slow", None), (2, "slow", None), (3, "slow", "node3")} <= found


@pytest.mark.serial
def test_a_slow_nic_is_drained_though_the_cpu_sets_the_rate_of_its_peers(cluster):
    pairs = run("-p pairs --schedule quick --duration 300ms --warmup 300ms --cooldown 20ms")
    outcome = cluster(f"{FUNCTIONS}HOSTS=node[1-4]; rate 3 20; {pairs}").expect(1)
    assert standing(outcome.json(), "bad") == nodes(3), outcome.out


@pytest.mark.shaped
def test_acceptance_crosses_the_rails_and_every_uplink_of_a_healthy_fabric(two_rails, tmp_path):
    write_acceptance(tmp_path, "pairs", "uplinks", "across rails")
    outcome = two_rails("--leaves 2", flags="--topology $CLOS_CABLES").expect()
    result = outcome.json()
    assert (named(result), standing(result, "good")) == ([], nodes(1, 2, 3, 4)), outcome.out
    rails = [endpoint["rail"] for endpoint in result["endpoints"]]
    (across,) = case_named(result, "across rails")["workloads"]
    assert any(rails[flow["src"]] != rails[flow["dst"]] for flow in across["flows"])
    assert case_named(result, "uplinks")["workloads"][0]["leaving_switch"] == 1
    # Four leaves have a cable to each of two spines, and each cable has two directions.
    assert re.search(r"^links +16 between switches: 16 cleared", outcome.out, re.MULTILINE)


@pytest.mark.shaped
def test_acceptance_skips_the_test_across_rails_that_are_not_joined(two_rails, tmp_path):
    write_acceptance(tmp_path, "pairs", "across rails")
    apart = "cable leaf1 spine1 unplug"
    outcome = two_rails("--leaves 1 --spines 1 --hosts-per-leaf 3", apart).expect()
    result = outcome.json()
    assert case_named(result, "across rails")["verdict"] == "skipped"
    assert standing(result, "good") == nodes(1, 2, 3)
