"""Damage to the cables between switches, against what is named. tests/bench/blame.py has more."""

import re
import shlex

import pytest
from blame import (
    FLAGS,
    SOFTROCE_SHAPE,
    TCP_FLAGS,
    Shape,
    judge,
    make_case,
    prepare,
    read_result,
    run_case,
)
from harness import LAB, PROGRAM, shell, table
from metrics import metrics_of

PLAIN = Shape("plain", 3, 2, 2)
OVERSUBSCRIBED = Shape("oversubscribed", 2, 2, 3, uplink_kbit=15_000)
PARALLEL = Shape("parallel", 3, 2, 2, parallel_links=2)


def assert_right(case, result):
    judgement = judge(case, result)
    assert judgement.errors == [], result.output
    assert judgement.is_right, result.output
    assert result.status == (1 if case.faults else 0), result.output


def assert_counts_are_the_rows(path):
    """Holds the words of the only finding to the file, which h5py reads."""
    (finding,) = table(path, "verdicts/findings")
    observations = table(path, "verdicts/observations")
    through = [row for row in observations if row["through"]]

    def key(row):
        return (row["transmitter"], row["receiver"], row["src_port"], row["dst_port"])

    def count(pattern):
        return int(re.search(pattern, finding["evidence"])[1])

    assert count(r"on (\d+) path") == len({key(it) for it in through if it["symptom"] != "none"})
    retested = [row for row in through if row["retest"]]
    assert count(r"of (\d+) retests? showed") == len(retested)
    showed = [row for row in retested if row["symptom"] == finding["kind"]]
    assert count(r"(\d+) of \d+ retests? showed") == len(showed) > 0
    retests = {(it["window"], key(it)): it["symptom"] for it in table(path, "verdicts/retests")}
    for row in observations:
        assert retests.get((row["window"], key(row))) == (row["symptom"] if row["retest"] else None)
    # An accusation needs the symptom twice on one key alone, and the same NICs fine around it.
    alone = [key(row) for row in through if row["alone"] and row["symptom"] == finding["kind"]]
    assert len(alone) > len(set(alone))
    around = {key(it)[:2] for it in observations if not it["through"] and it["symptom"] == "none"}
    assert around & {each[:2] for each in alone}


@pytest.mark.shaped
@pytest.mark.usefixtures("as_root")
def test_a_healthy_oversubscribed_fabric_passes(tmp_path):
    case = make_case(OVERSUBSCRIBED, "healthy", "none")
    assert_right(case, run_case(case, tmp_path))


@pytest.mark.shaped
@pytest.mark.usefixtures("as_root")
def test_a_lossy_trunk_is_named_without_a_topology_in_words_that_the_rows_bear_out(tmp_path):
    case = make_case(PLAIN, "trunk-lossy", "none")
    assert_right(case, run_case(case, tmp_path))
    assert_counts_are_the_rows(tmp_path / "run.h5")


@pytest.mark.shaped
@pytest.mark.usefixtures("as_root")
def test_a_cut_trunk_is_told_from_the_cable_beside_it(tmp_path):
    case = make_case(PARALLEL, "trunk-cut", "cables")
    assert_right(case, run_case(case, tmp_path))


@pytest.mark.shaped
def test_the_lines_that_reproduce_a_slow_trunk_show_it_with_iperf3(as_root, tmp_path):
    script = f"""cable leaf1 spine2 slow 5mbit
        {PROGRAM} run -o run.h5 --hosts $CLOS_HOSTS -d data0 {FLAGS} {TCP_FLAGS} --verbose >report
        mapfile -t lines < <(grep -o 'iperf3 .*' report); cat report
        on_its_host() {{ ip netns exec "${{1##*# on }}" bash -c "${{1%#*}} $2"; }}
        on_its_host "${{lines[0]}}" >server &
        until on_its_host "ss -ltn # ${{lines[0]#*# }}" | grep -q 198.18; do sleep 0.1; done
        on_its_host "${{lines[1]}}" '--time 3 --omit 1 --format m --window 128K'"""
    lab = [*as_root, LAB / "clos-cluster", "--leaves", "3", "--rate", "20mbit", "--"]
    printed = shell(tmp_path, script, lab).expect().out
    megabits = re.search(r"([\d.]+) Mbits/sec +receiver", printed)[1]
    assert float(megabits) == pytest.approx(5 * 1448 / 1514, rel=0.2), printed
    metrics, ends = metrics_of(tmp_path / "run.h5"), ("switch", "peer_switch")
    rates = metrics.of("link_goodput_bytes_per_second", *ends)
    (faulty,) = (
        it for it, is_so in metrics.of("link_state", *ends, state="faulty").items() if is_so
    )
    assert rates.pop(faulty) == pytest.approx(5e6 / 8, rel=0.25)
    assert max(rates.values()) == pytest.approx(20e6 / 8, rel=0.25)


@pytest.mark.shaped
def test_a_soak_finds_loss_that_begins_after_its_first_window(as_root, tmp_path):
    script = f"""{PROGRAM} run soak -o run.h5 --hosts $CLOS_HOSTS -d data0 {TCP_FLAGS} \\
            --size 64KiB --soak 2s -D 1s --warmup 300ms --topology $CLOS_CABLES \\
            --progress lines 2>progress &
        until grep -q 'window 2 of' progress; do kill -0 $! || exit; sleep 0.05; done
        date +%s%N >damaged; cable leaf1 spine2 lose 3; cable leaf2 node3 lose 3; wait $!"""
    lab = [*as_root, LAB / "clos-cluster", "--leaves", "3", "--rate", "20mbit", "--"]
    printed = shell(tmp_path, script, lab).expect(1).out
    findings = table(tmp_path / "run.h5", "verdicts/findings")
    named = {(it["part"], it["host"] or (it["switch"], it["peer_switch"])) for it in findings}
    assert named == {("nic", "node3"), ("link", ("leaf1", "spine2"))}, printed
    for outage in table(tmp_path / "run.h5", "verdicts/outages"):
        assert not outage["recovered"]
        assert outage["ended_unix_ns"] > int((tmp_path / "damaged").read_text())


@pytest.mark.shaped
def test_a_soak_does_not_end_the_outage_of_a_link_that_stays_slow(as_root, tmp_path):
    script = f"""cable leaf1 spine2 slow 5mbit
        {PROGRAM} run -p ring -o run.h5 --hosts $CLOS_HOSTS -d data0 {TCP_FLAGS} \\
            --soak 1200ms -D 600ms --warmup 300ms --topology $CLOS_CABLES"""
    lab = [*as_root, LAB / "clos-cluster", "--leaves", "3", "--rate", "20mbit", "--"]
    printed = shell(tmp_path, script, lab).expect(1).out
    (outage,) = table(tmp_path / "run.h5", "verdicts/outages")
    assert (outage["part"], outage["recovered"]) == ("link", False), printed


def test_a_slow_trunk_is_named_over_verbs(guest, tmp_path):
    case = make_case(SOFTROCE_SHAPE, "trunk-quarter", "cables")
    # The guest writes only to its own folder.
    script = shlex.quote(prepare(case, tmp_path).read_text())
    outcome = guest(f"printf %s {script} >case.sh; bash case.sh", nics=0).expect()
    assert_right(case, read_result(outcome.folder))
