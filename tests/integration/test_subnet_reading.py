"""The reading of a subnet agrees with rdma-core's own programs, and says what it could not read."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from harness import BUILD, Outcome, shell

Fabric = Callable[..., Outcome]
Rows = dict[str, list[tuple[str, ...]]]

READ = BUILD / "tests" / "bench" / "read_subnet"
# The numbers of SubnetObstacle.
NO_LIBRARY, NO_DEVICE, NO_PRIVILEGE, NO_ANSWER = "1", "2", "3", "6"
FUNCTIONS = r"""set -e
on-fabric ibnetdiscover --ports >ports 2>/dev/null
lid() { awk "/\( '$1[ ']/ {print \$2; exit}" ports; }
"""
LINK = re.compile(
    r"(\w+) +(\d+) +(\d+) (\S+) (\d+x) (\w+) - (\w+) +\d+ +(\d+) \S+ \( '(.*)' - '(.*)' \)"
)
# In the order in which read_subnet prints them.
COUNTERS = {
    "SymbolErrorCounter": 65535,
    "PortRcvErrors": 21,
    "PortRcvRemotePhysicalErrors": 22,
    "LinkDownedCounter": 23,
    "LinkErrorRecoveryCounter": 255,
    "LocalLinkIntegrityErrors": 5,
    "ExcessiveBufferOverrunErrors": 15,
    "PortXmitDiscards": 24,
    "PortXmitWait": 25,
}
TRAFFIC = {
    "PortXmitData": 5 * 10**9,
    "PortRcvData": 6 * 10**9,
    "PortXmitPkts": 7 * 10**9,
    "PortRcvPkts": 8 * 10**9,
}


def rows_of(text: str) -> Rows:
    rows: Rows = defaultdict(list)
    for kind, *fields in (line.split("\t") for line in text.splitlines()):
        rows[kind].append(tuple(fields))
    return rows


def lids_in(ranges: str) -> list[int]:
    spans = (part.split("-") for part in ranges.split(","))
    return [lid for span in spans for lid in range(int(span[0]), int(span[-1]) + 1)]


def test_the_map_and_tables_are_those_of_ibnetdiscover_and_ibroute(
    ib_fabric: Fabric, tmp_path: Path
) -> None:
    # With 72 adapters, a table has two blocks.
    shape = "--leaves 2 --hosts-per-leaf 9 --rails 2 --parallel-links 2 --pods 2 --cores 2"
    script = f"""on-fabric node20:1 {READ} ibsim0
        for lid in $(awk '$1 == "SW" {{print $2}}' ports | sort -u); do
          on-fabric ibroute -n $lid
        done >tables"""
    outcome = ib_fabric(FUNCTIONS + script, *shape.split(), "--narrow", "leaf2:11").expect()
    rows = rows_of(outcome.out)

    switches, nics, cables = set(), [], []
    for kind, lid, port, guid, width, speed, far_kind, far_port, near, far in LINK.findall(
        (tmp_path / "ports").read_text()
    ):
        if kind == "CA":
            nics.append((near, guid, lid, far, far_port, width + speed, "4xHDR"))
        else:
            switches.add((near, guid, lid, "by_table"))
        if kind == far_kind:
            cables.append((near, port, far, far_port, width + speed))
    assert (len(switches), len(nics)) == (16, 72)
    assert sorted(rows["switch"]) == sorted(switches)
    assert sorted(rows["nic"]) == sorted(nics)
    assert sorted(row[:5] for row in rows["cable"]) == sorted(cables)
    assert [row[0] for row in rows["cable"] if row[4] == "1xHDR"] == ["leaf2", "spine1"]
    assert rows["guid"] == sorted((nic[1],) for nic in nics)
    assert rows["local"] == [("ibsim0", "1", nic[1]) for nic in nics if nic[0] == "node20 mlx5_1"]

    entries = [
        (name, int(lid, 16), int(port))
        for name, table in re.findall(
            r"\((\w+)\):\n(.*?)dumped", (tmp_path / "tables").read_text(), re.DOTALL
        )
        for lid, port in re.findall(r"^(0x\w+) (\d+)", table, re.MULTILINE)
    ]
    read = [(name, lid, int(port)) for name, port, lids in rows["table"] for lid in lids_in(lids)]
    assert len(entries) > 16 * 72
    assert sorted(read) == sorted(entries)
    assert len(rows["port"]) == len(cables) + 2 * len(nics)
    for gap in ("silent", "inactive", "without_table", "unread", "changed", "unread_table"):
        assert not rows[gap]


def test_the_counters_are_those_of_perfquery_and_are_not_reset(
    ib_fabric: Fabric, tmp_path: Path
) -> None:
    settings = [f"PortCounters.{name}={count}" for name, count in COUNTERS.items()]
    settings += [f"PortCountersExtended.{name}={count}" for name, count in TRAFFIC.items()]
    commands = [f'PerformanceSet "leaf2"[4] {setting}' for setting in settings]
    commands.append('PerformanceSet "node3 mlx5_0"[1] PortCounters.PortRcvErrors=7')
    script = f"""simulate '{"' '".join(commands)}' >/dev/null
        on-fabric {READ} ibsim0
        (on-fabric perfquery $(lid leaf2) 4; on-fabric perfquery -x $(lid leaf2) 4) >after"""
    rows = rows_of(ib_fabric(FUNCTIONS + script, "--leaves", "2").expect().out)

    after = dict(re.findall(r"(\w+):\.+(\d+)", (tmp_path / "after").read_text()))
    assert {name: int(after[name]) for name in COUNTERS} == COUNTERS
    (adapter,) = (row[1] for row in rows["nic"] if row[0] == "node3 mlx5_0")
    with_errors = {row[:2]: row[2:] for row in rows["port"] if set(row[3:12]) != {"0"}}
    assert with_errors.pop((adapter, "1"))[:4] == ("4xHDR", "0", "7", "0")
    (port,) = with_errors.values()
    assert list(with_errors) == [("leaf2", "4")]
    assert port[1:10] == ("65535+", "21", "22", "23", "255+", "5", "15+", "24", "25")
    # The datagrams themselves are counted.
    for read, (name, count), unit in zip(port[10:], TRAFFIC.items(), (4, 4, 1, 1), strict=True):
        assert count * unit <= int(read) <= int(after[name]) * unit


def test_a_cable_that_is_unplugged_after_discovery_is_down_and_changes_tables(
    ib_fabric: Fabric,
) -> None:
    script = f"""cat >unplug <<END
          simulate 'Unlink "leaf2"[3]' >/dev/null
          until on-fabric ibroute -n $(lid leaf2) >table && ! grep -q '^0x.* 003' table; do
            sleep 0.1
          done
END
        on-fabric {READ} ibsim0 'env -u LD_PRELOAD bash unplug'"""
    rows = rows_of(ib_fabric(FUNCTIONS + script, "--leaves", "2").expect().out)
    assert rows["down"] == [("leaf2", "3"), ("spine1", "2")]
    assert ("leaf2",) in rows["changed"]


def test_what_is_inactive_or_does_not_answer_is_named(ib_fabric: Fabric, tmp_path: Path) -> None:
    # The subnet manager would make the link active again. /proc shows only the lab's processes.
    script = rf"""kill -KILL $(grep -lx opensm /proc/[0-9]*/comm | cut -d/ -f3)
        on-fabric ibportstate $(lid leaf1) 2 down >/dev/null
        on-fabric {READ} ibsim0 >inactive
        echo "simulate 'Error \"leaf3\" 100' >/dev/null" >mute
        on-fabric {READ} ibsim0 'env -u LD_PRELOAD bash mute' >dying
        on-fabric {READ} ibsim0 >dead 2>errors
        on-fabric node5 {READ} ibsim0 >behind 2>>errors"""
    ib_fabric(FUNCTIONS + script, "--leaves", "3").expect()
    inactive, dying, dead, behind = (
        rows_of((tmp_path / name).read_text()) for name in ("inactive", "dying", "dead", "behind")
    )
    assert inactive["inactive"] == [("leaf1", "2")]
    assert (len(inactive["nic"]), inactive["silent"]) == (6, [])

    assert [row[1] for row in dying["unread"] if row[0] == "leaf3"] == ["1", "2", "3", "4"]
    assert {row[0] for row in dying["unread"] if row[0][:2] != "0x"} == {"leaf3"}
    assert dying["unread_table"] == [("leaf3",)]

    assert dead["silent"] == [("spine1", "3"), ("spine2", "3")]
    assert (len(dead["switch"]), len(dead["nic"])) == (4, 4)
    assert behind["refusal"] == [(NO_ANSWER,)]
    # The simulator's own library says where it has attached.
    assert not re.sub(r".*sim_connect.*\n", "", (tmp_path / "errors").read_text())


def test_a_missing_library_device_or_privilege_is_refused_in_silence(
    as_root: list[str], tmp_path: Path
) -> None:
    script = f"""set -e
        mount -t tmpfs none /sys/class
        {READ} mlx5_0
        mad=/sys/class/infiniband_mad; mkdir -p $mad/umad0
        echo 5 >$mad/abi_version; echo mlx5_0 >$mad/umad0/ibdev; echo 1 >$mad/umad0/port
        mount -t tmpfs none /dev; touch /dev/null; mkdir /dev/infiniband
        touch /dev/infiniband/umad0; chmod 0 /dev/infiniband/umad0
        setpriv --bounding-set -all --inh-caps -all {READ} mlx5_0
        touch libibnetdisc.so.5; LD_LIBRARY_PATH=. {READ} mlx5_0"""
    outcome = shell(tmp_path, script, [*as_root, "unshare", "--mount"]).expect()
    assert rows_of(outcome.out)["refusal"] == [(NO_DEVICE,), (NO_PRIVILEGE,), (NO_LIBRARY,)]
    assert not outcome.err
