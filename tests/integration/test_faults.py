"""Runs that are frozen, interrupted, or out of space or descriptors."""

import os
import signal
import time

import h5py
import pytest
from harness import PROGRAM, as_ordinary_user, mpirun, wait_for
from jobs import MANY_WINDOWS, assert_whole_but_incomplete
from verdicts import assert_run_passed


@pytest.fixture
def start(background):
    return lambda arguments: background(mpirun(4, arguments))


def test_a_reader_keeps_its_view_while_the_run_goes_on(start):
    job = start(MANY_WINDOWS)
    wait_for(lambda: job.rows("windows") >= 2, "two windows")
    with h5py.File(job.folder / "run.h5", "r") as held:
        seen = len(held["windows/window"])
        wait_for(lambda: job.rows("windows") >= seen + 4, "four more windows")
        assert len(held["flows/bytes"][:]) == 4 * seen


def test_a_long_window_is_saved_in_segments_and_a_signal_stops_in_order(start):
    job = start("--duration 10min")
    wait_for(lambda: job.rows("samples") > 0, "a segment")
    job.launcher.send_signal(signal.SIGUSR1)
    outcome = job.finish()
    outcome.refused("stopped by a signal", status=3)
    assert outcome.table("windows") == [] and outcome.table("samples")
    assert outcome.json()["cases"][0]["workloads"][0]["gbps"] is None
    assert not list(job.folder.glob(".*twin*"))


@pytest.mark.parametrize("rank", [0, 2, 3])
def test_a_frozen_rank_is_named(start, rank):
    job = start(f"{MANY_WINDOWS} --rank-timeout 3s")
    wait_for(lambda: job.rows("windows") >= 2, "two windows")
    ranks = job.ranks()
    os.kill(ranks[rank], signal.SIGSTOP)
    outcome = job.finish().expect(3)
    assert f"error: rank {rank} (" in outcome.errors[0] and "silent for 3s" in outcome.errors[0]
    assert_whole_but_incomplete(outcome, 2)


def test_the_head_ends_a_launcher_that_hangs(background):
    flags = f"--transport tcp --devices lo,lo,lo,lo {MANY_WINDOWS} --rank-timeout 2s"
    job = background(f"{PROGRAM} run -o run.h5 {flags}")
    wait_for(lambda: job.rows("windows") >= 2, "two windows")
    (launcher,) = set(job.processes()) - set(job.ranks().values()) - {job.launcher.pid}
    os.kill(launcher, signal.SIGSTOP)
    outcome = job.finish()
    outcome.refused("passed on nothing from rank 0 for 22s", "--resume", status=3)
    assert_whole_but_incomplete(outcome, 2)


def test_a_quiet_window_and_a_slow_reader_are_not_taken_for_a_hang(background):
    run = f"{PROGRAM} run --transport tcp --devices lo,lo --rank-timeout 2s --progress off"
    quiet = f"{run} -o quiet.h5 --duration 25s --rate 1Mb/s"
    # The pipe is full from the start, so mpirun blocks at its first line.
    held_up = f"(head -c 65536 /dev/zero; {run} -o run.h5 --duration 1s) | (sleep 28; tail -n 1)"
    job = background(f"bash -o pipefail -c '{quiet} >/dev/null & {held_up} && wait $!'")
    outcome = job.finish().expect()
    result = outcome.json()
    assert_run_passed(result)
    assert outcome.out.startswith(result["verdict"].upper())


@pytest.mark.serial
def test_a_rank_that_paused_in_the_window_is_named(start):
    job = start("--duration 7s --warmup 0")
    wait_for(lambda: job.rows("samples") > 0, "a segment")
    paused = job.ranks()[1]
    os.kill(paused, signal.SIGSTOP)
    time.sleep(0.8)
    os.kill(paused, signal.SIGCONT)
    (case,) = job.finish().expect().json()["cases"]
    assert case["verdict"] == "warn" and "rank 1 did not run" in case["reason"]


def test_a_full_disk_keeps_what_was_saved(cluster):
    run = mpirun(4, "--duration 100ms --warmup 0 --interval 1ms --repeat 1000")
    script = f"""mkdir disk; mount -t tmpfs -o size=1m none disk
        (cd disk; {run}); status=$?; cp disk/run.h5 .; exit $status"""
    outcome = cluster(script, "--hosts", "1")
    outcome.refused("cannot save run.h5", "No space left", status=3)
    assert "INCOMPLETE: " in outcome.out
    assert_whole_but_incomplete(outcome, 1)


def test_running_out_of_descriptors_names_the_limit(here):
    outcome = here("ulimit -n 200; " + as_ordinary_user(mpirun(2, "--qps 300 --flow-timeout 1s")))
    outcome.refused("rank 0", "200 files", "ulimit -n", status=3)
    assert outcome.json()["verdict"] == "incomplete"


def test_a_folder_that_the_user_cannot_write_is_refused_before_any_traffic(here):
    outcome = here(as_ordinary_user(mpirun(2, "").replace("run.h5", "/usr/run.h5")))
    outcome.refused("cannot write /usr/run.h5", "--output")
    assert "left" not in outcome.err


@pytest.mark.serial
def test_after_a_stall_of_an_open_loop_the_tail_shows_the_backlog(start):
    job = start("-p one_to_one --measure latency --rate 1kops --duration 5s --warmup 0")
    wait_for(lambda: "left" in (job.folder / "err").read_text(), "the window")
    time.sleep(1.5)
    initiator = job.ranks()[0]
    began = time.monotonic()
    os.kill(initiator, signal.SIGSTOP)
    time.sleep(0.5)
    os.kill(initiator, signal.SIGCONT)
    stall_us = (time.monotonic() - began) * 1e6
    outcome = job.finish().expect()
    (workload,) = outcome.workloads()
    due, posted = workload["latency_us"], workload["latency_from_post_us"]
    assert due["count"] == pytest.approx(5000, abs=1)
    # One in a hundred was due in the stall's first 50 ms.
    assert due["p99"] > 0.8 * stall_us and due["max"] == pytest.approx(stall_us, rel=0.15)
    assert posted["p99"] < due["p99"] / 10
    assert (
        max(row["max_us"] for row in outcome.table("latency_samples") if row["count"]) == due["max"]
    )
