"""Holds a result to a pass, but for the warnings that a busy test machine rightly causes."""

import os
import re

PAUSE = r"a worker of rank \d+ did not run for [\d.]+ [mu]?s of the window; see that host's load"
# Ranks that wait for a core start late, and are slow to answer when clocks are compared.
CROWDING = (
    r"rank \d+ started [\d.]+ [mu]?s late, after the window had opened; raise (warmup|iterations)"
    r"|the clocks agree only within [\d.]+ [mu]?s; raise (warmup and cooldown|iterations)"
)


def assert_case_passed(case):
    """Takes a case of `show --json`."""
    if case["verdict"] == "pass":
        return
    # The run's own workers may crowd the cores, or else the tests that run beside it.
    crowded = case["ranks_that_yielded"] or "PYTEST_XDIST_WORKER" in os.environ
    excuse = f"{PAUSE}|{CROWDING}" if crowded else PAUSE
    assert case["verdict"] == "warn", case["reason"]
    assert re.fullmatch(f"({excuse})(; ({excuse}))*", case["reason"]), case["reason"]


def assert_run_passed(result):
    """Takes all of `show --json`."""
    assert result["findings"] == []
    for case in result["cases"]:
        assert_case_passed(case)
    warned = any(case["verdict"] == "warn" for case in result["cases"])
    assert result["verdict"] == ("warn" if warned else "pass"), result["reason"]
