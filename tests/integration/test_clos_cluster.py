"""The routed leaf-spine lab does what its header says, by the kernel's own accounts."""

import csv
import json
import os
import sys
from collections import Counter

import pytest
from harness import LAB, PROGRAM, shell, table

CLOS = str(LAB / "clos-cluster")
TWO_HOSTS = ("--leaves", "2", "--hosts-per-leaf", "1")
PORTS = range(20000, 20016)
RUN = f'{PROGRAM} run -o run.h5 --hosts "$CLOS_HOSTS" -d "$CLOS_DEVICES"'

# Sends COUNT datagrams from each port. The pauses keep the kernel's backlog short.
SEND = """
import socket, sys, time
target, count, *ports = sys.argv[1:]
for port in ports:
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.bind(("", int(port)))
        for _ in range(int(count)):
            sender.sendto(bytes(1000), (target, 9))
    time.sleep(0.01)
"""
# `arrivals FROM TO` prints how many of 1,600 datagrams came to the host, where nothing listens.
SHELL_FUNCTIONS = f"""set -e
send() {{ ip netns exec node$1 {sys.executable} -c '{SEND}' 198.18.$2.1 "${{@:3}}"; }}
received() {{ ip netns exec node$1 awk '/^Udp: [0-9]/ {{print $3}}' /proc/net/snmp; }}
arrivals() {{
  local before=$(received $2)
  send $1 $2 100 {{{PORTS[0]}..{PORTS[-1]}}}
  echo $(($(received $2) - before))
}}
trace() {{
  ip netns exec node1 {sys.executable} {LAB}/trace-flow.py $1 198.18.1.1 $2 198.18.2.1 9
}}
"""


@pytest.fixture
def clos(as_root, tmp_path):
    def run(script, *options):
        return shell(tmp_path, SHELL_FUNCTIONS + script, [*as_root, CLOS, *options, "--"])

    return run


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_files_of_cables_and_topology_have_what_the_kernel_has(clos, tmp_path):
    script = """cp $CLOS_CABLES $CLOS_TOPOLOGY .; echo $CLOS_HOSTS $CLOS_DEVICES
        for name in $(ls /run/netns); do
          ip -n $name -j address >$name.links; ip -n $name -j netns list-id >$name.peers
        done"""
    shape = ("--leaves", "3", "--rails", "2", "--parallel-links", "2")
    assert clos(script, *shape).expect().out.split() == ["node[1-6]", "data0,data1"]
    links = {path.stem: json.loads(path.read_text()) for path in tmp_path.glob("*.links")}

    def address_of(name, link):
        # A leaf's ports to its hosts share the address of its bridge.
        (holder,) = (it for it in links[name] if it["ifname"] == link.get("master", link["ifname"]))
        return next(it["local"] for it in holder["addr_info"] if it["family"] == "inet")

    laid = []
    for name, own in links.items():
        peers = json.loads((tmp_path / f"{name}.peers").read_text())
        for link in (it for it in own if it["ifname"].startswith(("to-", "data"))):
            (far,) = (peer["name"] for peer in peers if peer["nsid"] == link["link_netnsid"])
            (end,) = (it for it in links[far] if it["ifindex"] == link["link_index"])
            near = (name, link["ifname"], address_of(name, link))
            laid.append((*near, far, end["ifname"], address_of(far, end), ""))
    assert sorted(tuple(row.values()) for row in rows(tmp_path / "cables.csv")) == sorted(laid)
    tiers = Counter((row[0].rstrip("0123456789"), row[3].rstrip("0123456789")) for row in laid)
    assert (tiers["node", "leaf"], tiers["leaf", "spine"]) == (6 * 2, 6 * 2 * 2)
    assert sorted(tuple(row.values()) for row in rows(tmp_path / "topology.csv")) == sorted(
        (row[0], row[1], row[3], row[4]) for row in laid if row[0].startswith("node")
    )


def test_a_five_tuple_keeps_to_the_uplink_that_its_trace_shows(clos):
    script = f"""for port in {" ".join(map(str, PORTS))}; do
          trace udp $port
          ip -n leaf1 -j -s link; send 1 2 100 $port; ip -n leaf1 -j -s link
        done"""
    lines = clos(script, *TWO_HOSTS).expect().out.splitlines()
    spines = []
    for route, *snapshots in zip(lines[::3], lines[1::3], lines[2::3], strict=True):
        before, after = (
            {link["ifname"]: link["stats64"]["tx"]["bytes"] for link in json.loads(each)}
            for each in snapshots
        )
        spines.append(spine := route.split()[1].split(".")[2])
        assert route.split() == ["198.18.1.254", f"198.19.{spine}.2", f"198.19.{spine}.5"]
        # The switches' IPv6 announcements add a little.
        for name in ("1", "2"):
            carried = after[f"to-spine{name}"] - before[f"to-spine{name}"]
            assert carried == pytest.approx(100 * 1042 * (name == spine), abs=1000)
    assert len(spines) == len(PORTS) and set(spines) == {"1", "2"}


def test_the_seed_decides_the_routes(clos):
    script = f"for port in {' '.join(map(str, PORTS))}; do trace tcp $port; done"
    first, again, other = (clos(script, *TWO_HOSTS, "--seed", seed).expect().out for seed in "112")
    assert first == again and "None" not in first + other
    # Before Linux 6.11, the hash takes no seed.
    assert (first != other) == os.path.exists("/proc/sys/net/ipv4/fib_multipath_hash_seed")


def test_uplinks_have_their_own_rate_and_a_mended_cable_has_it_again(clos):
    script = """shapers() { tc -n leaf1 -j -raw qdisc; }
        shapers; cable leaf1 spine1.12 slow 1mbit; shapers; cable leaf1 spine1.12 mend; shapers"""
    options = "--spines 1 --parallel-links 12 --rate 8mbit --uplink-rate 16mbit --queue 2m"
    lines = clos(script, *TWO_HOSTS, *options.split()).expect().out.splitlines()
    laid, slowed, mended = (
        {it["dev"]: it["options"] for it in json.loads(line) if it["kind"] == "tbf"}
        for line in lines
    )
    # tc gives bytes a second.
    assert Counter(it["rate"] for it in laid.values()) == {1e6: 1, 2e6: 12}
    assert {it["limit"] for it in laid.values()} == {2 << 20}
    assert {dev: it["rate"] for dev, it in slowed.items() if it != laid[dev]} == {
        "to-spine1.12": 125e3
    }
    assert mended == laid


def test_damage_hits_one_direction_of_one_cable_until_it_is_mended(clos):
    script = """arrivals 1 2
        cable leaf1 spine1 lose 25; arrivals 1 2; arrivals 2 1
        cable leaf1 spine1 cut; arrivals 1 2; arrivals 2 1
        ip netns exec leaf1 cat /sys/class/net/to-spine1/carrier
        cable leaf1 spine1 mend; arrivals 1 2"""
    outcome = clos(script, *TWO_HOSTS, "--spines", "1").expect()
    healthy, lossy, *others = map(int, outcome.out.split())
    # This is five standard deviations.
    assert (healthy, lossy) == (1600, pytest.approx(1200, abs=87))
    assert others == [1600, 0, 1600, 1, 1600]


def test_the_routes_avoid_an_unplugged_cable_but_not_a_cut_one(clos):
    script = """cable leaf1 spine1.2 cut; arrivals 1 2
        cable leaf1 spine1.2 unplug; arrivals 1 2; arrivals 2 1
        cable leaf1 spine1.2 plug; arrivals 1 2
        cable leaf1 spine1.2 mend; cable node2 leaf2 unplug; arrivals 1 2"""
    outcome = clos(script, *TWO_HOSTS, "--spines", "1", "--parallel-links", "2").expect()
    cut, there, back, plugged, host_unplugged = map(int, outcome.out.split())
    assert 0 < cut < 1600 and cut % 100 == 0
    assert (there, back, plugged, host_unplugged) == (1600, 1600, cut, 0)


@pytest.mark.shaped
def test_a_link_carries_its_rate_and_a_slow_cable_less_in_one_direction(clos):
    flags = "--transport tcp -p pairs --blame=false --send-buffer 128KiB -D 2s --warmup 1s"
    options = (*TWO_HOSTS, "--spines", "1", "--rate", "40mbit")
    outcome = clos(f"cable leaf1 spine1 slow 20mbit; {RUN} {flags} --expect works", *options)
    rates = [flow["gbps"] for flow in outcome.expect().workloads()[0]["flows"]]
    # Of a 1514-byte frame, TCP with timestamps leaves 1448.
    assert rates == pytest.approx([0.020 * 1448 / 1514, 0.040 * 1448 / 1514], rel=0.03)


def test_real_verbs_cross_the_spines_and_stop_at_a_cut(guest):
    script = f"""{RUN} -p one_to_one --qps 16 -n 160 -s 16KiB --validate --launch-timeout 5min >&2
        for spine in spine1 spine2; do
          ip netns exec $spine cat /sys/class/net/to-leaf2/statistics/tx_bytes
        done
        cable leaf1 spine1 cut; cable leaf1 spine2 cut; mv run.h5 whole.h5
        {RUN} -p one_to_one -n 10 --flow-timeout 1s --blame=false --launch-timeout 5min >&2"""
    lab = f"{CLOS} --softroce {' '.join(TWO_HOSTS)}"
    outcome = guest(f"cat >script <<'END'\n{script}\nEND\n{lab} -- bash -e script", nics=0)
    assert [flow["status"] for flow in outcome.expect(1).table("flows")] == ["stalled"]
    whole = outcome.folder / "whole.h5"
    (flow,) = table(whole, "flows")
    assert (flow["status"], flow["checked_bytes"]) == ("ok", 160 * 16384)
    names = [(each["host"], each["rdma_device"]) for each in table(whole, "endpoints")]
    assert names == [("node1", "rxe0"), ("node2", "rxe1")]
    carried = [int(count) for count in outcome.out.split()]
    assert min(carried) > 10 * 16384 and 1 < sum(carried) / flow["checked_bytes"] < 1.5


def test_the_lab_has_no_way_out_and_ends_with_its_command(clos, tmp_path):
    script = """ip -o link | grep -v 'master mgmt0' | cut -d: -f2 >interfaces
        ip route show default >routes
        exec 3>held; flock 3; sleep 1000 >/dev/null 2>&1 & exit 7"""
    clos(script).expect(7)
    assert (tmp_path / "interfaces").read_text().split() == ["lo", "mgmt0"]
    assert (tmp_path / "routes").read_text() == ""
    shell(tmp_path, "flock --nonblock held true").expect()


@pytest.mark.parametrize(
    ("options", "script", "phrase"),
    [
        (["--leaves", "0"], "", "'0' is not a number"),
        (["--leaves", "200"], "", "253 hosts"),
        (["--rate", "fast"], "", "'fast' is not a rate"),
        (["--softroce"], "", "only in softroce-vm"),
        (["--tiers", "3"], "", "[--spines 2]"),
        ([], "cable leaf1 leaf2 cut", "no cable joins leaf1 and leaf2"),
        ([], "cable leaf1 spine1 lose 200", "not a percentage"),
    ],
)
def test_a_mistake_is_refused(clos, options, script, phrase):
    assert phrase in clos(script, *options).expect(2).err


def test_the_guests_nics_are_never_laid_on_a_real_machine(here):
    assert "only in softroce-vm" in here(f"{LAB}/bridge-nics 1").expect(2).err
