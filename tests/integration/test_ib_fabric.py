"""The InfiniBand lab does what its header says, as the standard diagnostics see it."""

import csv
import re
from collections import Counter

import pytest
from harness import PROGRAM

TWO_HOSTS = ("--leaves", "2", "--hosts-per-leaf", "1")
# A line of `ibnetdiscover --ports`: near port, width, far port, and both names.
LINK = re.compile(r"\w+ +\d+ +(\d+) \S+ (\d+)x HDR - \w+ +\d+ +(\d+) \S+ \( '(.*)' - '(.*)' \)")
# `lid NAME` prints a node's LID, and `route` the nodes after node1 on its way to node2.
SHELL_FUNCTIONS = r"""set -e
lid() { on-fabric ibnetdiscover --ports | awk "/\( '$1[ ']/ {print \$2; exit}"; }
route() { on-fabric ibtracert $(lid node1) $(lid node2) | grep -Po -- '->.*"\K\w+(?=.*")' | xargs; }
"""


@pytest.fixture
def fabric(ib_fabric):
    return lambda script, *options: ib_fabric(SHELL_FUNCTIONS + script, *options)


def test_discovery_finds_the_cables_of_three_tiers_and_the_narrow_link(fabric, tmp_path):
    shape = "--leaves 2 --rails 2 --parallel-links 2 --pods 2 --cores 2 --narrow leaf2:4"
    outcome = fabric("cp $IB_CABLES .; on-fabric ibnetdiscover --ports", *shape.split()).expect()
    found = [
        (near, port, far, far_port, width)
        for port, width, far_port, near, far in LINK.findall(outcome.out)
    ]
    _, *stated = csv.reader((tmp_path / "cables.csv").read_text().splitlines())
    assert sorted(found) == sorted(map(tuple, stated))
    tiers = Counter((near[:4], far[:4]) for near, _, far, *_ in found)
    assert (tiers["node", "leaf"], tiers["leaf", "spin"], tiers["spin", "core"]) == (16, 32, 8)
    assert sorted(link for link in found if link[4] != "4") == [
        ("leaf2", "4", "spine1", "4", "1"),
        ("spine1", "4", "leaf2", "4", "1"),
    ]


def test_the_subnet_manager_routes_around_an_unlinked_cable_and_takes_it_back(fabric):
    script = r"""first=$(route); echo $first
        # On a leaf, the port after the host's goes to spine1.
        port=$((${first//[^0-9]/} / 100 % 10 + 1))
        simulate "Unlink \"leaf1\"[$port]" >&2
        until now=$(route) && [[ $now = *node2 && $now != "$first" ]]; do sleep 0.2; done
        echo $now
        simulate "ReLink \"leaf1\"[$port]" >&2
        until on-fabric smpquery portinfo $(lid leaf1) $port | grep -q LinkState.*Active; do
          sleep 0.2
        done"""
    routes = fabric(script, *TWO_HOSTS).expect().out.splitlines()
    assert sorted(routes) == ["leaf1 spine1 leaf2 node2", "leaf1 spine2 leaf2 node2"]


def test_a_counter_that_is_set_is_read_on_that_port_alone(fabric):
    script = """simulate 'PerformanceSet "leaf1"[3] PortCounters.SymbolErrorCounter=99'
        for port in 2 3; do on-fabric node2 perfquery $(lid leaf1) $port; done"""
    outcome = fabric(script, *TWO_HOSTS).expect()
    assert re.findall(r"SymbolErrorCounter:\.+(\d+)", outcome.out) == ["0", "99"]


def test_a_program_runs_on_the_adapter_that_is_named(fabric):
    script = "for place in '' node2 node2:1; do on-fabric $place smpquery -D nodedesc 0; done"
    outcome = fabric(script, *TWO_HOSTS, "--rails", "2").expect()
    assert re.findall(r"node\d \w+", outcome.out) == [
        "node1 mlx5_0",
        "node2 mlx5_0",
        "node2 mlx5_1",
    ]


def test_a_port_with_errors_drops_datagrams_and_the_status_comes_back(fabric):
    script = """query="on-fabric smpquery nodedesc $(lid leaf2)"; $query
        simulate 'Error "leaf1"[1] 100' >&2; $query || exit 7"""
    assert fabric(script, *TWO_HOSTS).expect(7).out.count("leaf2") == 1


@pytest.mark.shaped
def test_data_takes_the_route_of_ibtracert_at_its_rate_and_is_counted(fabric):
    script = rf"""spine=$(route | cut -d' ' -f2); cable leaf1 $spine slow 40mbit
        {PROGRAM} run -o run.h5 --hosts $IB_HOSTS -p one_to_one --size 16KiB -D 1s --warmup 200ms
        for port in $((${{spine#spine}} + 1)) $((4 - ${{spine#spine}})); do
          on-fabric perfquery -x $(lid leaf1) $port
        done"""
    outcome = fabric(script, *TWO_HOSTS, "--nics").expect()
    (flow,) = outcome.table("flows")
    assert flow["bytes"] * 8 == pytest.approx(40e6, rel=0.15)
    used, idle = (4 * int(it) for it in re.findall(r"PortXmitData:\.+(\d+)", outcome.out))
    assert used > flow["bytes"] > 10 * idle


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        ("--pods 2", "need --cores"),
        ("--hosts-per-leaf 300", "at most 254 ports"),
        ("--leaves 1", "cannot route this fabric with 'ftree'"),
        ("--narrow leaf9:1", "no cable at leaf9:1"),
    ],
)
def test_a_mistake_is_refused(fabric, options, phrase):
    assert phrase in fabric("", *options.split()).expect(2).err
