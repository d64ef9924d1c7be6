"""The ports' counters name a link that still carries its rate."""

import csv

import pytest
from harness import BRIEF, PROGRAM, fabricmark, mpirun, preload
from made_up_runs import UNFINISH

SHAPE = ("--leaves", "3", "--spines", "3", "--hosts-per-leaf", "1", "--routing", "minhop", "--nics")
# `during COMMAND...` has the simulator do these once the first window has begun.
RUN = rf"""during() {{
      until grep -qs '\[1/' err; do sleep 0.02; done; simulate "$@" >/dev/null
    }}
    run() {{
      {PROGRAM} run -o run.h5 --hosts $IB_HOSTS --discover -p all_to_all --size 16KiB -D 1s \
        --warmup 100ms --expect works --progress lines "$@" 2>err; status=$?; cat err >&2
      return $status
    }}
"""


def count(switch: str, port: int, counter: str, value: int) -> str:
    return f"""'PerformanceSet "{switch}"[{port}] PortCounters.{counter}={value}'"""


def ends_of(row: dict) -> tuple[str, str]:
    return f"{row['switch']}:{row['port']}", f"{row['peer_switch']}:{row['peer_port']}"


def test_a_narrow_an_unplugged_and_an_erring_trunk_are_named_and_nothing_else(ib_fabric):
    rising = count("spine3", 3, "SymbolErrorCounter", 900)
    passed_on = count("leaf1", 4, "PortRcvRemotePhysicalErrors", 900)
    script = RUN + f"cable leaf2 spine2 unplug; during {rising} {passed_on} & run"
    outcome = ib_fabric(script, *SHAPE, "--narrow", "leaf1:2").expect(1)
    result = outcome.json()
    named = {each["kind"]: ends_of(each) for each in result["findings"]}
    assert len(result["findings"]) == 3, outcome.out
    assert named["link_errors"] == ("leaf3:4", "spine3:3")
    assert set(named["narrow_link"]) == {"leaf1:2", "spine1:1"}
    assert set(named["missing_cable"]) == {"leaf2:3", "spine2:2"}
    assert [each for each in result["hosts"] if each["standing"] == "bad"] == []
    standings = {ends_of(each): each["standing"] for each in result["links"]}
    assert standings["leaf3:4", "spine3:3"] == "bad"
    assert standings["spine3:3", "leaf3:4"] != "bad"
    assert fabricmark("show", outcome.file).stdout == outcome.out


def test_old_errors_accuse_nobody_and_counters_clear_only_what_they_saw(ib_fabric):
    old = count("spine1", 1, "SymbolErrorCounter", 900) + " "
    old += count("leaf2", 1, "LinkDownedCounter", 255)
    outcome = ib_fabric(RUN + f"simulate {old} >/dev/null; run", *SHAPE).expect()
    result = outcome.json()
    # The saturated counter would hide new errors on node2's cable.
    named = [(each["host"], each["kind"], each["severity"]) for each in result["findings"]]
    assert named == [("node2", "link_errors", "warn")]
    assert "perfquery -R" in result["findings"][0]["next_step"]
    (host,) = (each for each in result["hosts"] if each["host"] == "node2")
    assert (host["standing"], "link errors" in host["reason"]) == ("untested", True)
    ports = result["ports"]
    assert (ports["clean"], ports["saturated"], ports["unread"]) == (23, 1, 0)
    assert ports["ber_bound"] * 200e9 * ports["seconds"] == pytest.approx(3)
    assert "24 of 24 read: 23 clean" in outcome.out
    rows = list(
        csv.DictReader(fabricmark("show", outcome.file, "--csv", "ports").stdout.splitlines())
    )
    assert {each["symbol_errors"] for each in rows} == {"0"}
    # Each of the six flows crosses two trunks.
    links = result["links"]
    cleared = [each for each in links if each["standing"] == "good"]
    assert len(links) == 18
    assert 6 <= len(cleared) <= 12
    assert cleared == [each for each in links if each["crossed"]]
    sent = sum(flow["bytes"] for flow in outcome.table("flows"))
    assert 2 * sent < sum(each["bytes"] for each in cleared) < 4 * sent


def test_a_nic_is_named_for_its_fec_counts_or_its_light_and_only_once_after_a_resume(cluster):
    faults = "-x OPTICAL_NIC_ERRING=node2 -x OPTICAL_NIC_DIM=node3"
    launcher = f"-H node1,node2,node3 -x {preload('optical_nic')} -x FABRICMARK_SYSFS {faults}"
    flags = f"--transport tcp -d data0 -p ring --expect works --discover --resume {BRIEF}"
    script = f"""mkdir -p sys/class/net/data0/device sys/devices; export FABRICMARK_SYSFS=$PWD/sys
        ln -s /sys/devices/system sys/devices; echo 100000 >sys/class/net/data0/speed
        {mpirun(3, flags, launcher)}; {UNFINISH}; {mpirun(3, flags, launcher)}"""
    outcome = cluster(script, "--hosts", "3").expect(1)
    result = outcome.json()
    assert [
        (it["kind"], it["host"], it["direction"], it["severity"]) for it in result["findings"]
    ] == [
        ("link_errors", "node2", "rx", "fail"),
        ("weak_signal", "node3", "rx", "warn"),
    ]
    assert "10000 uncorrectable FEC blocks" in result["findings"][0]["evidence"]
    assert "receives -11.0 dBm on lane 2" in result["findings"][1]["evidence"]
    assert fabricmark("show", outcome.file, "--bad-hosts").stdout == "node2\n"
    assert [each["fec_histogram"] for each in outcome.table("fabric/ports")] == ["1=70"] * 6
    assert len(outcome.table("fabric/modules")) == 15
    assert fabricmark("show", outcome.file, "--min-gbps", "0.001").stdout.count("3 of 3 read") == 1
