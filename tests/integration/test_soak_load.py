"""A soak keeps its connections and its traffic from one window to the next."""

import pytest
from harness import PROGRAM, mpirun, preload, shape, strict_launcher

WINDOWS = "--duration 400ms --warmup 50ms --cooldown 10ms --blame=false"
# The switch's own count of what it gave node2, with the time, every few milliseconds.
SAMPLER = """python3 -c '
import os, time
while not os.path.exists("end"):
    print(time.time_ns(), open("/proc/net/dev").read().split("port2:")[1].split()[8])
    time.sleep(0.005)' >counts &"""


def kept(outcome):
    rows = outcome.table("effective")
    return sorted({row["window"] for row in rows if row["name"] == "kept_load"})


def soak_on_two_hosts(length, launcher=""):
    flags = "-p one_to_one --size 16KiB -d data0 --send-buffer 128KiB --flow-timeout 600ms"
    return mpirun(2, f"{flags} --soak {length} {WINDOWS}", f"-H node1,node2 {launcher}")


@pytest.mark.shaped
def test_the_switch_sees_no_pause_between_a_soaks_windows(cluster):
    # Saving a window then takes longer than the shapers' buckets could make up for.
    slow_storage = f"-x {preload('failing_storage')} -x STORAGE_DELAY_MS=200"
    script = f"""{shape(2, 40)}
        ip -n node1 link set data0 gso_max_segs 1
        {SAMPLER}
        {soak_on_two_hosts("2400ms", slow_storage)}; status=$?; touch end; wait; exit $status"""
    outcome = cluster(script, "--hosts", "2").expect()
    assert kept(outcome) == [1, 2, 3, 4, 5]
    assert len({(row["src"], row["src_port"]) for row in outcome.table("paths")}) == 1

    windows = outcome.table("windows")
    counts = [
        tuple(map(int, line.split()))
        for line in (outcome.folder / "counts").read_text().splitlines()
    ]
    first, *_, last = (
        each
        for each in counts
        if windows[1]["opened_unix_ns"] <= each[0] <= windows[-1]["opened_unix_ns"]
    )
    assert last[0] - first[0] > 4 * 0.7e9
    assert (last[1] - first[1]) * 8 / (last[0] - first[0]) == pytest.approx(0.040, rel=0.03)
    # Nothing from between the windows is counted inside them.
    inside = [row["gbps"] for row in outcome.table("flows") if row["window"] > 0]
    assert sum(inside) / len(inside) == pytest.approx(0.040 * 1448 / 1514, rel=0.05)


def test_a_flow_fails_the_window_that_it_dies_in_though_its_timeout_ends_later(cluster):
    script = f"""{shape(2, 40)}
        judged() {{
          until [ "$({PROGRAM} show run.h5 --csv window_verdicts 2>&- | wc -l)" -gt $1 ]; do
            kill -0 $! || exit; sleep 0.02
          done
        }}
        {soak_on_two_hosts("4s")} & judged 2
        nft "add table bridge lab
          add chain bridge lab cut {{ type filter hook forward priority 0; }}
          add rule bridge lab cut oifname port2 drop"
        date +%s%N >cut; sleep 1.5; nft delete table bridge lab; wait $!"""
    outcome = cluster(script, "--hosts", "2").expect(1)
    cut = int((outcome.folder / "cut").read_text())
    failed = {row["window"] for row in outcome.table("flows") if row["status"] != "ok"}
    closes = {
        row["window"]: row["opened_unix_ns"] + row["seconds"] * 1e9
        for row in outcome.table("windows")
    }
    assert min(window for window, closed in closes.items() if closed > cut) in failed
    assert all(
        "it died after" in row["cause"]
        for row in outcome.table("flow_errors")
        if row["window"] == min(failed)
    )
    # The next window connects afresh, and the load is held again once that has worked.
    assert not {window + 1 for window in failed} & set(kept(outcome))
    assert max(failed) < 8 and 9 in kept(outcome)


@pytest.mark.parametrize(
    ("flags", "held"),
    [("--op write", True), ("--op send", True), ("--transport ud --op send", False)],
)
def test_verbs_hold_their_load_unless_loss_needs_a_drain(here, flags, held):
    arguments = f"-p ring --size 1KiB --soak 1200ms {WINDOWS} {flags}"
    outcome = here(mpirun(2, arguments, strict_launcher())).expect()
    assert kept(outcome) == ([1, 2] if held else [])
    assert [row["status"] for row in outcome.table("flows")] == ["ok"] * 6
