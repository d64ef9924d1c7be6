"""What real NICs demand and Soft-RoCE cannot show, against the strict provider's own log."""

from collections import Counter

import pytest
from harness import by_rank
from verdicts import assert_case_passed

COUNTED = "--iterations 400"


@pytest.mark.parametrize("plain", [0, 1])
def test_our_counts_are_the_nics_own(strict, plain):
    sweep = (
        "--op write,read,send --size 8,3000 --depth 1,101 --batch 7,64 --zip depth,batch --qps 2"
    )
    outcome = strict(f"-p one_to_one {sweep}", plain=plain)
    pairs = outcome.expect().queue_pairs()
    flows = outcome.expect().table("flows")
    posted = [pair["bytes_delivered"] for pair in pairs]
    assert [flow["src_total_bytes"] for flow in flows] == [
        a + b for a, b in zip(posted[::2], posted[1::2], strict=True)
    ]
    assert {pair["thread_domain"] for pair in pairs} == {1 - plain}
    assert {each["effective"]["lock_free_polling"] for each in outcome.workloads()} == {not plain}


@pytest.mark.parametrize(
    ("size", "qps", "depth", "signalled_every"),
    [(8, 1, 512, 64), (4096, 1, 512, 16), (65536, 4, 20, 1), (2**23, 4, 1, 1)],
)
def test_the_defaults_on_a_400g_link(strict, size, qps, depth, signalled_every):
    pairs = strict(f"-p one_to_one --size {size}").expect().queue_pairs()
    assert len(pairs) == qps
    pair = pairs[0]
    assert (pair["depth"], pair["longest_unsignalled"]) == (depth, signalled_every)
    assert pair["longest_list"] == min(64, depth)
    assert pair["inlined"] == (pair["posted"] if size == 8 else 0)
    assert size > 2**20 or (
        pair["slots"] >= min(32, depth) and pair["closest_slots"] >= max(size, 128)
    )
    assert (pair["dlid"], pair["global"], pair["mtu"], pair["timeout"]) == (2, 0, 4096, 18)
    assert (pair["pkey_index"], pair["reads"]) == (2, 16)


@pytest.mark.quick
def test_settings_reach_the_queue_pairs(strict):
    outcome = strict(
        "-p one_to_one --qps 4 --threads 2 --sl 5 --mtu 1024 --qp-timeout 20 --batch 1"
    )
    pairs = outcome.expect().queue_pairs()
    assert len(pairs) == 4 and len({pair["poster"] for pair in pairs}) == 2
    assert {(p["sl"], p["mtu"], p["timeout"], p["longest_list"]) for p in pairs} == {
        (5, 1024, 20, 1)
    }


def test_an_incasts_receiver_is_deeper_than_its_senders(strict):
    devices = ",".join(["strict0"] * 9)
    outcome = strict(f"-p many_to_one --op send --size 4KiB --devices {devices}", ranks=9)
    effective = outcome.expect().workloads()[0]["effective"]
    assert (effective["depth"], effective["receive_depth"]) == (512, 1024)


def test_what_the_nic_grants_is_recorded(strict):
    outcome = strict("-p one_to_one --size 64", inline=32, depth=200, timeouts=3)
    (pair,) = outcome.expect().queue_pairs()
    effective = outcome.expect().workloads()[0]["effective"]
    assert (effective["inline"], effective["depth"]) == (0, 128) == (pair["inlined"], pair["depth"])


@pytest.mark.parametrize(
    ("arguments", "status", "phrases"),
    [
        ("--size 64 --inline 64", 3, ["rank 0", "strict0", "64 bytes inline"]),
        ("--depth 300", 3, ["depth 300", "lower depth"]),
        ("--depth 40000", 2, ["--depth", "32768"]),
        ("--size 2GiB", 2, ["--size", "1GiB"]),
        ("--pkey 0x8005", 2, ["--pkey", "0x7fff, 0x8001"]),
        ("--gid-index 3", 2, ["--gid-index", "fe80::"]),
        ("--transport tcp", 3, ["strict0 has no network interface"]),
    ],
)
def test_what_was_asked_for_is_never_clamped(strict, arguments, status, phrases):
    outcome = strict(arguments, inline=32, depth=200)
    outcome.refused(*phrases, status=status)


@pytest.mark.parametrize("plain", [0, 1])
@pytest.mark.serial
def test_exhausted_retries_fail_one_flow_with_the_status(strict, plain):
    arguments = "-p one_to_many --devices strict0,strict0,strict1"
    outcome = strict(arguments, ranks=3, fail_lid=2, plain=plain)
    spared, failed = outcome.expect(1).workloads()[0]["flows"]
    assert (spared["status"], failed["status"]) == ("ok", "transport_error")
    assert "status 12" in failed["cause"] and "LID 1 -> LID 2" in failed["cause"]
    assert "catastrophic" in outcome.table("events")[0]["event"]


def test_a_peer_that_never_resolves_fails_its_flow(strict):
    outcome = strict("-p one_to_one", timeouts=1000)
    assert outcome.expect(1).workloads()[0]["flows"][0]["status"] == "connect_failed"


@pytest.mark.serial
def test_a_repeated_completion_never_becomes_a_figure(strict):
    outcome = strict("-p one_to_one --depth 4", plain=1, repeat=1)
    (flow,) = outcome.expect(1).workloads()[0]["flows"]
    assert (flow["status"], flow["gbps"]) == ("transport_error", None)


def test_tuning_reaches_both_ends(strict):
    outcome = strict(
        "-p one_to_one --op send --measure pingpong --qps 3 --dscp 26 --ecn 2 --retries 3 "
        "--rnr-retries 6 --outstanding-reads 4 --receive-depth 50 --region-per-qp --ece "
        "--relaxed-ordering=false --completions event",
        link="roce",
    )
    pairs = outcome.expect().queue_pairs()
    wanted = {"traffic_class": 106, "retries": 3, "rnr_retries": 6, "reads": 4, "ece": 1}
    wanted |= {"receive_depth": 50, "relaxed_ordering": 0, "hop_limit": 255, "local_keys": 1}
    assert [{key: pair[key] for key in wanted} for pair in pairs] == [wanted] * 6
    assert len({(pair["process"], pair["first_local_key"]) for pair in pairs}) == 6
    assert all(pair["cq_events"] > 0 for pair in pairs)


def test_ece_is_done_without_and_said_so_where_the_nic_has_none(strict):
    outcome = strict("--ece", flavour="broadcom")
    assert outcome.expect().workloads()[0]["effective"]["ece"] == "unsupported"


def test_flow_labels_differ_by_queue_pair_and_follow_the_seed(strict):
    sweep = "-p one_to_one --qps 50 --seed 1,2 --size 8,16"
    pairs = strict(sweep, window=COUNTED, link="roce").expect().queue_pairs()
    first, again, other, _ = (
        {p["flow_label"] for p in pairs[i : i + 50]} for i in range(0, 200, 50)
    )
    assert len(first) == 50 and first <= set(range(1, 16384))
    assert first == again != other


def test_a_working_set_is_walked_through(strict):
    (pair,) = strict("-p one_to_one --working-set 24MiB", window=COUNTED).expect().queue_pairs()
    assert (pair["slots"], pair["remote_span"]) == (384, 383 * 65536)


def test_iterations_and_own_regions_keep_to_the_plain_loop(strict):
    sweep = "--op write,send,read,fetch_add --size 8 --qps 3 --region-per-qp --working-set 3840"
    outcome = strict(f"-p one_to_one {sweep}", window="--iterations 2000").expect()
    pairs = outcome.queue_pairs()
    assert sorted(pair["posted"] for pair in pairs) == [666] * 4 + [667] * 8
    # A send has no remote address.
    assert sorted(pair["slots"] for pair in pairs) == [0] * 3 + [10] * 9
    assert {pair["local_keys"] for pair in pairs} == {1}
    assert not any("loop" in each["effective"] for each in outcome.workloads())
    flows = outcome.table("flows")
    assert [(flow["ops"], flow["seconds"] > 0) for flow in flows] == [(2000, True)] * 4
    assert flows[1]["dst_bytes"] == 16000


def test_signal_interval(strict):
    (pair,) = strict("-p one_to_one --size 8 --signal-interval 5").expect().queue_pairs()
    assert pair["longest_unsignalled"] == 5


def test_iterations_are_exact_and_a_mix_keeps_its_weights(strict):
    mix = "--mix write:8:6,read:300:3,fetch_add:8,send:20@1"
    outcome = strict(f"{mix} --qps 3", window="--iterations 10000").expect()
    seen = sum((Counter(pair["operations"]) for pair in outcome.queue_pairs()), Counter())
    (workload,) = outcome.workloads()
    assert {each["op"]: each["ops"] for each in workload["operations"]} == seen
    assert seen == pytest.approx(
        {"write": 6000, "read": 3000, "fetch_add": 1000, "send": 10000}, rel=0.1
    )
    assert [flow["ops"] for flow in workload["flows"]] == [10000, 10000]
    assert [flow["reverse_bytes"] for flow in outcome.table("flows")] == [300 * seen["read"], 0]


@pytest.mark.parametrize("load", ["--depth 1", "--rate 5kops"])
@pytest.mark.serial
def test_uniform_random_spreads_single_operations_evenly(strict, load):
    outcome = strict(f"-p uniform_random --from 0 --size 8 {load}", 5)
    posted = [pair["posted"] for pair in outcome.expect().queue_pairs()]
    mean = sum(posted) / 4
    assert posted == pytest.approx([mean] * 4, abs=5 * mean**0.5)
    assert max(posted) - min(posted) > 2


@pytest.mark.serial
def test_a_slow_peer_does_not_hold_back_the_others_in_uniform_random(strict):
    arguments = "-p uniform_random --from 0 --size 4KiB --force"
    knobs = {"delay_us": 100_000, "delay_lid": 4}
    *healthy, slow = strict(arguments, 4, **knobs).expect().workloads()[0]["flows"]
    assert all(flow["ops"] > 4 * slow["ops"] for flow in healthy)
    paced = strict(f"{arguments} --measure latency --rate 300ops", 4, **knobs).expect()
    *healthy, slow = (flow["latency_us"]["p50"] for flow in paced.workloads()[0]["flows"])
    assert max(healthy) < 100_000 < slow


def test_a_rate_is_not_held_by_running_on_into_the_pauses(strict):
    load = "--size 64 --depth 1 --rate 4kops --burst-on 10ms --burst-off 90ms"
    (case,) = strict(f"-p one_to_one {load}", delay_us=1000).expect().json()["cases"]
    assert "could not hold the rate" in case["reason"]


def test_paced_iterations_take_as_many_gaps(strict):
    outcome = strict("-p one_to_one --rate 10ops,100Mops", window="-n 5", delay_us=1000).expect()
    slow, rushed = outcome.workloads()
    # The gaps count from the agreed start, which a worker may miss.
    flow = outcome.table("flows")[0]
    assert flow["start_seconds"] + flow["seconds"] > 0.5
    assert slow["due_ops"] == rushed["due_ops"] == 5


def test_each_initiator_of_a_mix_has_the_depth_of_its_own_messages(strict):
    small, large = sorted(
        strict("--mix write:8@0,write:1MiB@1").expect().queue_pairs(), key=lambda p: p["device"]
    )
    assert (small["depth"], small["longest_unsignalled"], large["depth"]) == (512, 64, 5)


@pytest.mark.serial
def test_a_dead_way_back_fails_a_lossy_pingpong(strict):
    arguments = "-p one_to_one --transport ud --measure pingpong --reply-timeout 20ms"
    window = "--duration 900ms --warmup 0 --flow-timeout 300ms"
    (flow,) = strict(arguments, window=window, fail_lid=1).expect(1).workloads()[0]["flows"]
    assert flow["status"] == "stalled" and "reply came back" in flow["cause"]


def test_lockstep_ends_though_a_release_never_comes(strict, tmp_path):
    lone = by_rank(tmp_path, ["env", "env", "env STRICT_FAIL_LID=1"])
    window = "--iterations 1500 --flow-timeout 1s"
    outcome = strict("-p one_to_many --lockstep --size 64", 3, window, wrapper=lone).expect(1)
    assert [flow["status"] == "ok" for flow in outcome.workloads()[0]["flows"]] == [True, False]


def test_ten_thousand_queue_pairs_share_one_receive_queue(strict):
    outcome = strict("-p one_to_one --op send --size 64 --qps 10000 --validate", window="-n 30000")
    pairs = outcome.expect().queue_pairs()
    assert len(pairs) == 10000 and {pair["posted"] for pair in pairs} == {3}
    (workload,) = outcome.workloads()
    assert workload["effective"]["srq"] and workload["effective"]["receive_depth"] <= 16384
    assert workload["checked_bytes"] == 30000 * 64


@pytest.mark.parametrize("transport", ["uc", "ud"])
def test_loss_is_the_providers_own_count_and_never_taken_for_corruption(strict, transport):
    sweep = "--op send,write,write_imm --validate --measure bandwidth,pingpong --size 1000"
    arguments = f"-p one_to_one --transport {transport} {sweep} --reply-timeout 20ms"
    outcome = strict(arguments, window="--iterations 300", loss=50).expect()
    dropped = [pair["dropped"] for pair in outcome.queue_pairs() if pair["device"] == "strict0"]
    workloads = outcome.measured()
    for workload, count in zip(workloads, dropped, strict=True):
        # The provider also counts a probe that it drops.
        assert 0 <= count - workload["lost_ops"] <= (0 if workload["op"] == "send" else 1)
        assert workload["lost_ops"] >= 5 and workload["corrupt_ops"] == 0
        if workload["measure"] == "pingpong":
            assert workload["latency_us"]["count"] == 300
            assert workload["latency_us"]["unfinished"] > workload["lost_ops"]


@pytest.mark.serial
def test_a_lossy_flow_that_dies_fails_although_its_sends_succeed(strict):
    window = "--duration 900ms --warmup 0 --flow-timeout 300ms"
    outcome = strict("-p one_to_one --transport ud", window=window, fail_lid=2)
    (flow,) = outcome.expect(1).workloads()[0]["flows"]
    assert flow["status"] == "stalled" and "died after" in flow["cause"]


def test_a_plain_uc_write_has_no_goodput(strict):
    (case,) = strict("-p one_to_one --transport uc").expect().json()["cases"]
    (workload,) = case["workloads"]
    assert case["verdict"] == "warn" and workload["sent_gbps"] > 0
    assert (workload["gbps"], workload["flows"][0]["bytes"]) == (None, None)


def test_atomics_in_either_byte_order_and_one_applied_twice(strict):
    arguments = "--op fetch_add,compare_swap --validate --force"
    swapped = strict(arguments, window=COUNTED, big_endian_atomics=1).expect()
    assert {workload["checked_bytes"] for workload in swapped.workloads()} == {2 * 400 * 8}
    # The last one's own result is right, so only the final value shows it.
    arguments = "--op fetch_add --validate --force"
    for at, cause in ((20, "message 21, an atomic"), (399, "shows 401 atomics, but 400")):
        outcome = strict(arguments, window=COUNTED, corrupt="atomic", corrupt_at=at).expect(1)
        assert cause in outcome.workloads()[0]["flows"][0]["cause"]


@pytest.mark.quick
def test_a_misdelivered_message_is_caught(strict):
    outcome = strict("-p one_to_many --validate", 3, COUNTED, corrupt="foreign").expect(1)
    assert all("no message of this flow" in f["cause"] for f in outcome.workloads()[0]["flows"])


@pytest.mark.parametrize("pattern", ["all_to_all", "many_to_one"])
@pytest.mark.serial
def test_lockstep_goes_at_the_pace_of_its_straggler_and_names_it(strict, pattern):
    outcome = strict(f"-p {pattern} --lockstep --size 1k", 4, "-n 30", delay_us=10000, delay_lid=3)
    (workload,) = outcome.expect().workloads()
    assert workload["straggler"] == 2
    assert workload["iteration_us"]["count"] == 4 * 30 and workload["iteration_us"]["mean"] > 9000
    assert all(flow["ops"] == 30 and flow["seconds"] > 0.28 for flow in workload["flows"])


def test_lockstep_goes_on_without_a_dead_peer(strict):
    window = "--iterations 1500 --flow-timeout 2s"
    outcome = strict("-p all_to_all --lockstep --size 8", 4, window, fail_lid=3).expect(1)
    for flow in outcome.workloads()[0]["flows"]:
        assert (flow["status"] == "ok") == (flow["dst"] != 2)


def test_an_unsupported_cell_is_skipped_in_a_sweep_and_an_error_alone(strict):
    result = strict("--op write,fetch_add", flavour="intel").expect().json()
    worked, skipped = result["cases"]
    assert_case_passed(worked)
    assert (skipped["verdict"], result["verdict"]) == ("skipped", "warn")
    assert "strict0 has no atomics" in skipped["reason"]
    strict("--force --transport uc", flavour="intel").refused("--transport", "no uc", status=3)


@pytest.mark.parametrize(("flags", "keys"), [("", 1), ("--qps 4", 4)])
def test_a_flow_at_400g_has_four_queue_pairs_and_by_default_one_route(strict, flags, keys):
    outcome = strict(f"-p one_to_one --size 64KiB {flags}", link="roce").expect()
    paths = outcome.table("paths")
    assert len(paths) == 4 and all(path["bytes"] > 0 for path in paths)
    assert len({path["src_port"] for path in paths}) == keys
