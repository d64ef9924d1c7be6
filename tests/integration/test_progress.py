"""What a run says while it runs, and the samples' wall time."""

import csv
import io
import re
import time
from datetime import datetime

import pytest
from harness import BRIEF, fabricmark, mpirun

GBPS = {"kb/s": 1e-6, "Mb/s": 1e-3, "Gb/s": 1, "Tb/s": 1e3}
LOOPBACK = "--transport tcp --devices lo,lo"


def live_rates(outcome):
    found = re.findall(r"([\d.]+) (.b/s) in all", outcome.err)
    return [float(figure) * GBPS[unit] for figure, unit in found]


@pytest.mark.parametrize("op", ["write", "read", "send"])
def test_the_live_rate_counts_each_byte_once(strict, op):
    outcome = strict(f"-p ring --op {op} --size 4KiB --repeat 2 --progress lines").expect()
    assert live_rates(outcome) == [pytest.approx(outcome.table("totals")[0]["gbps"], rel=0.05)]


def test_a_log_gets_one_line_for_many_short_windows(here):
    outcome = here(mpirun(2, f"{LOOPBACK} -D 20ms --warmup 0 --repeat 5")).expect()
    assert outcome.err.count(" left: ") == 1


def test_samples_as_csv_have_their_host_and_wall_time(here):
    began = time.time()
    outcome = here(mpirun(2, f"{LOOPBACK} {BRIEF}")).expect()
    ended = time.time()
    printed = fabricmark("show", outcome.file, "--csv", "samples").stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    starts = [datetime.strptime(row["start_utc"], "%Y-%m-%dT%H:%M:%S.%f%z") for row in rows]
    openings = [
        start.timestamp() - float(row["start_seconds"])
        for start, row in zip(starts, rows, strict=True)
    ]
    assert began < min(openings) and max(openings) < ended
    assert max(openings) - min(openings) < 1e-4
    assert {row["host"] for row in rows} == {outcome.table("endpoints")[0]["host"]}
