"""kill -9 at a random moment, from a run's start on. KILLS says how many moments to try."""

import os
import random
import signal
import time

import pytest
from harness import PROGRAM, mpirun, wait_for
from jobs import MANY_WINDOWS, assert_whole_but_incomplete

VICTIMS = ["rank 0", "another rank", "mpirun", "the head"]
MOMENTS = [(VICTIMS[seed % len(VICTIMS)], seed) for seed in range(int(os.getenv("KILLS", "8")))]


@pytest.mark.parametrize(("victim", "seed"), MOMENTS)
def test_a_kill_loses_no_finished_window_and_leaves_no_process(background, victim, seed):
    dice = random.Random(seed)
    head = f"{PROGRAM} run -o run.h5 --transport tcp --devices lo,lo,lo,lo {MANY_WINDOWS}"
    command = head if victim == "the head" else mpirun(4, MANY_WINDOWS)
    job = background(f"{command} --progress lines")
    pid = job.launcher.pid
    if "rank" in victim:
        rank = 0 if victim == "rank 0" else dice.randint(1, 3)
        pid = wait_for(lambda: job.ranks().get(rank), victim)
    time.sleep(dice.uniform(0, 2))
    os.kill(pid, signal.SIGKILL)
    killed = time.monotonic()
    outcome = job.finish()
    print(f"all ended {time.monotonic() - killed:.1f} s after the kill")
    assert outcome.status != 0
    # A window's progress line comes only after the one before it was saved.
    begun = outcome.err.count(" left: ")
    if begun > 0 or outcome.file.exists():
        assert_whole_but_incomplete(outcome, begun - 1)


def test_a_kill_costs_a_long_window_at_most_ten_seconds_of_samples(background):
    job = background(mpirun(2, "--duration 10min --warmup 0"))
    wait_for(lambda: job.rows("samples") > 0, "a segment")
    time.sleep(4.5)
    os.kill(job.ranks()[0], signal.SIGKILL)
    samples = job.finish().table("samples")
    # The first segment ends at 5 s, so the kill came at about 9.5 s.
    assert max(row["start_seconds"] + row["seconds"] for row in samples) > 4.5
