"""The table `paths` has the ports that were on the wire, by a switch's and a NIC's own accounts."""

import json

import pytest
from harness import LAB, PROGRAM, shell

CLOS = (str(LAB / "clos-cluster"), "--leaves", "2", "--hosts-per-leaf", "1", "--")
RUN = f'{PROGRAM} run -o run.h5 --hosts "$CLOS_HOSTS" -d data0 -p one_to_one --blame=false'
# Notes the ports of what node1 sends, and drops the keys whose source port has `lost` in `mask`.
WATCH = """ip netns exec leaf1 nft -f - <<'END'
table ip watch {{
  set seen {{ typeof th sport . th dport; flags dynamic; size 1000; }}
  set dropped {{ typeof th sport . th dport; flags dynamic; size 1000; }}
  chain passing {{
    type filter hook forward priority 0;
    ip saddr != 198.18.1.1 accept
    meta l4proto != {transport} accept
    add @seen {{ th sport . th dport }}
    th sport & 2 == {lost} add @dropped {{ th sport . th dport }} drop
  }}
}}
END
{run} --transport {transport} {flags} >&2; status=$?
for name in seen dropped; do ip netns exec leaf1 nft -j list set watch $name; done
exit $status"""


@pytest.fixture
def watched(as_root, tmp_path):
    """The outcome, the keys that the first leaf saw, and those that it dropped."""

    def run(transport, flags, drops=False):
        script = WATCH.format(run=RUN, transport=transport, flags=flags, lost=2 if drops else 1)
        outcome = shell(tmp_path, script, [*as_root, *CLOS])
        sets = (json.loads(line)["nftables"][1]["set"] for line in outcome.out.splitlines())
        return outcome, *({tuple(it["concat"]) for it in each.get("elem", [])} for each in sets)

    return run


def keys(paths, status=None):
    return {(it["src_port"], it["dst_port"]) for it in paths if status in (None, it["status"])}


def test_the_streams_of_a_flow_have_the_real_ports_and_add_up_to_it(watched):
    outcome, seen, _ = watched("tcp", "--qps 5 --threads 2 -D 200ms --warmup 100ms")
    (flow,), paths = outcome.expect().table("flows"), outcome.table("paths")
    assert [path["stream"] for path in paths] == list(range(5))
    assert keys(paths, "ok") == seen
    assert sum(path["bytes"] for path in paths) == flow["bytes"]


@pytest.mark.parametrize("flags", ["", "--op read", "--validate", "--measure pingpong"])
def test_a_run_leaves_the_ports_of_its_keys_free(as_root, tmp_path, flags):
    script = f"""{RUN} --transport tcp --qps 2 -D 200ms --warmup 100ms {flags} >&2 || exit
        for host in node1 node2; do ip netns exec $host ss -Htan src 198.18.0.0/16; done"""
    outcome = shell(tmp_path, script, [*as_root, *CLOS]).expect()
    assert len(keys(outcome.table("paths"), "ok")) == 2
    assert outcome.out == ""


def test_only_the_streams_that_a_switch_dropped_failed_to_connect(watched):
    outcome, seen, dropped = watched("tcp", "--qps 32 -D 100ms --flow-timeout 1s", drops=True)
    (flow,), paths = outcome.expect(1).table("flows"), outcome.table("paths")
    assert flow["status"] == "connect_failed" and len(seen) == 32
    assert (keys(paths, "connect_failed"), keys(paths, "unconfirmed")) == (dropped, seen - dropped)


def test_only_the_udp_sockets_that_a_switch_dropped_stalled(watched):
    flags = "--qps 32 --size 1000 --rate 20Mb/s -D 300ms --warmup 100ms --expect none"
    outcome, seen, dropped = watched("udp", flags, drops=True)
    (flow,), paths = outcome.table("flows"), outcome.table("paths")
    assert (keys(paths, "stalled"), keys(paths, "ok")) == (dropped, seen - dropped)
    assert sum(path["bytes"] for path in paths) == flow["bytes"] > 0


@pytest.mark.parametrize("flags", ["", "--flow-label 74565"])
def test_a_roce_key_follows_from_the_label_that_the_nic_was_given(strict, flags):
    outcome = strict(f"-p one_to_one --qps 4 {flags}", link="roce").expect()
    labels = [pair["flow_label"] for pair in outcome.queue_pairs()]
    (flow,), paths = outcome.table("flows"), outcome.table("paths")
    assert keys(paths) == {(0xC000 | (label & 0x3FFF) ^ (label >> 14), 4791) for label in labels}
    assert sum(path["bytes"] for path in paths) == flow["bytes"]


def test_infiniband_has_no_ports_and_too_many_queue_pairs_have_no_rows(strict):
    paths = strict("-p one_to_one --qps 2,3 --flow-paths 2").expect().table("paths")
    assert [(it["window"], it["src_port"], it["dst_port"]) for it in paths] == [(0, 0, 0)] * 2
