"""Jobs whose times follow from the shapers' arithmetic, over TCP and Soft-RoCE alike."""

import json

import pytest
from harness import shape

# The shapers' buckets are full when a job starts, so this much of each link's time is free.
BUCKET_SECONDS = 0.05
# Each is a list of rows: source, destination, share of the unit, id, and the id to wait for.
JOBS = {
    "chain": [(0, 1, 2, "a", ""), (1, 2, 3, "b", "a"), (0, 3, 1, "", "b")],
    "incast": [(1, 0, 1, "", ""), (2, 0, 2, "", ""), (3, 0, 3, "", "")],
    "skewed": [(a, b, 2 if b == 2 else 0.25, "", "") for a in range(4) for b in range(4) if a != b],
}
# On the critical path each job has six units, and starts so many full buckets.
BUCKETS = {"chain": 3, "incast": 1, "skewed": 1}


def script_of(ports, megabits, unit):
    """Shapes what flows to each of four hosts, and writes the jobs and s.json."""
    script = "".join(shape(port, megabits, BUCKET_SECONDS) for port in ports)
    for name, rows in JOBS.items():
        lines = [f"{a},{b},{int(share * unit)},{own},{after}" for a, b, share, own, after in rows]
        script += f"printf '%s\\n' src,dst,bytes,id,after {' '.join(lines)} >{name}.csv\n"
    scenario = {"tests": [{"name": name, "traffic": f"{name}.csv"} for name in JOBS]}
    return f"{script}echo '{json.dumps(scenario)}' >s.json\n"


def expect_the_arithmetic(outcome, goodput_bits, unit, tolerance):
    errors = {}
    for case, (name, rows) in zip(outcome.json()["cases"], JOBS.items(), strict=True):
        (workload,) = case["workloads"]
        truth = 6 * unit * 8 / goodput_bits - BUCKETS[name] * BUCKET_SECONDS
        errors[name] = workload["job"]["completion_seconds"] / truth - 1
        assert errors[name] == pytest.approx(0, abs=tolerance), name
        moved = {(it["src"], it["dst"]): it["bytes"] for it in workload["flows"]}
        assert moved == {(a, b): int(share * unit) for a, b, share, *_ in rows}
    print(errors)
