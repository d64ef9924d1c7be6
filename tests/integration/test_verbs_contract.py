"""What real NICs demand and Soft-RoCE cannot show, on stand-ins that keep their own counts."""

import json

import pytest
from harness import BRIEF, mpirun, preload


@pytest.fixture
def picky(here, tmp_path):
    def run(arguments, ranks=2, **settings):
        exports = [preload("picky_nic", "ideal_nic"), "PICKY_LOG=log", "IDEAL_NIC_LOG=counts"]
        exports += [f"PICKY_{name.upper()}={value}" for name, value in settings.items()]
        launcher = " ".join(f"-x {each}" for each in exports)
        outcome = here(mpirun(ranks, f"{BRIEF} {arguments}", launcher))
        log = tmp_path / "log"
        pairs = map(json.loads, log.read_text().splitlines()) if log.exists() else []
        return outcome, [pair for pair in pairs if pair["posted"]]

    return run


@pytest.mark.parametrize("plain", [0, 1])
def test_our_counts_are_the_nics_own(picky, plain):
    sweep = (
        "--op write,read,send --size 8,3000 --depth 1,101 --batch 7,64 --zip depth,batch --qps 2"
    )
    outcome, pairs = picky(f"-p one_to_one {sweep}", plain=plain)
    flows = outcome.expect().table("flows")
    lines = [line.split() for line in (outcome.folder / "counts").read_text().splitlines()]
    posted = [int(size) for operations, size in lines if operations != "0"]
    assert [flow["src_total_bytes"] for flow in flows] == [
        a + b for a, b in zip(posted[::2], posted[1::2], strict=True)
    ]
    assert {pair["thread_domain"] for pair in pairs} == {1 - plain}
    assert {each["effective"]["lock_free_polling"] for each in outcome.workloads()} == {not plain}


@pytest.mark.parametrize(
    ("size", "depth", "signalled_every"),
    [(8, 512, 64), (4096, 512, 16), (65536, 77, 1), (2**23, 2, 1)],
)
def test_the_defaults_on_a_400g_link(picky, size, depth, signalled_every):
    outcome, (pair,) = picky(f"-p one_to_one --size {size}")
    outcome.expect()
    assert (pair["depth"], pair["longest_unsignalled"]) == (depth, signalled_every)
    assert pair["longest_list"] == min(64, depth)
    assert pair["inlined"] == (pair["posted"] if size == 8 else 0)
    assert size > 2**20 or (pair["slots"] >= 32 and pair["closest_slots"] >= max(size, 128))
    assert (pair["dlid"], pair["global"], pair["mtu"], pair["timeout"]) == (2, 0, 4096, 18)
    assert (pair["pkey_index"], pair["reads"]) == (2, 16)


def test_settings_reach_the_queue_pairs(picky):
    outcome, pairs = picky(
        "-p one_to_one --qps 4 --threads 2 --sl 5 --mtu 1024 --qp-timeout 20 --batch 1"
    )
    outcome.expect()
    assert len(pairs) == 4 and len({pair["poster"] for pair in pairs}) == 2
    assert {(p["sl"], p["mtu"], p["timeout"], p["longest_list"]) for p in pairs} == {
        (5, 1024, 20, 1)
    }


def test_an_incasts_receiver_is_deeper_than_its_senders(picky):
    devices = ",".join(["ideal0"] * 9)
    outcome, _ = picky(f"-p many_to_one --op send --size 4KiB --devices {devices}", ranks=9)
    effective = outcome.expect().workloads()[0]["effective"]
    assert (effective["depth"], effective["receive_depth"]) == (512, 1024)


def test_what_the_nic_grants_is_recorded(picky):
    outcome, (pair,) = picky("-p one_to_one --size 64", inline=32, depth=200, timeouts=3)
    effective = outcome.expect().workloads()[0]["effective"]
    assert (effective["inline"], effective["depth"]) == (0, 128) == (pair["inlined"], pair["depth"])


@pytest.mark.parametrize(
    ("arguments", "status", "phrases"),
    [
        ("--size 64 --inline 64", 3, ["rank 0", "ideal0", "64 bytes inline"]),
        ("--depth 300", 3, ["depth 300", "lower depth"]),
        ("--depth 40000", 2, ["--depth", "32768"]),
        ("--size 2GiB", 2, ["--size", "1GiB"]),
        ("--pkey 0x8005", 2, ["--pkey", "0x7fff, 0x8001"]),
        ("--gid-index 3", 2, ["--gid-index", "fe80::1"]),
        ("--transport tcp", 3, ["ideal0 has no network interface"]),
    ],
)
def test_what_was_asked_for_is_never_clamped(picky, arguments, status, phrases):
    outcome, _ = picky(arguments, inline=32, depth=200)
    outcome.refused(*phrases, status=status)


@pytest.mark.parametrize("plain", [0, 1])
def test_exhausted_retries_fail_one_flow_with_the_status(picky, plain):
    arguments = "-p one_to_many --devices ideal0,ideal0,ideal1"
    outcome, _ = picky(arguments, ranks=3, fail_lid=2, plain=plain)
    spared, failed = outcome.expect(1).workloads()[0]["flows"]
    assert (spared["status"], failed["status"]) == ("ok", "transport_error")
    assert "status 12" in failed["cause"] and "LID 1 -> LID 2" in failed["cause"]
    assert "catastrophic" in outcome.table("events")[0]["event"]


def test_a_peer_that_never_resolves_fails_its_flow(picky):
    outcome, _ = picky("-p one_to_one", timeouts=1000)
    assert outcome.expect(1).workloads()[0]["flows"][0]["status"] == "connect_failed"


def test_a_repeated_completion_never_becomes_a_figure(picky):
    outcome, _ = picky("-p one_to_one --depth 4", plain=1, repeat=1)
    (flow,) = outcome.expect(1).workloads()[0]["flows"]
    assert (flow["status"], flow["gbps"]) == ("transport_error", None)
