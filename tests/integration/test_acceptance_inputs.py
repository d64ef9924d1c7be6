"""What `acceptance` makes of its flags and of the hosts' hardware."""

import json

import pytest
from harness import PROGRAM, fabricmark, mpirun

BRIEFLY = "acceptance -d lo,lo --duration 50ms --warmup 0"
DRIVERLESS = """card=sys/bus/pci/devices/0000:18:00.0; mkdir -p $card
    echo 0x15b3 >$card/vendor; echo 0x020700 >$card/class; export FABRICMARK_SYSFS=$PWD/sys\n"""


@pytest.mark.parametrize(
    "command", [f"{PROGRAM} run {BRIEFLY}", mpirun(2, BRIEFLY)], ids=["alone", "mpirun"]
)
def test_acceptance_refuses_tcp_for_want_of_a_driver(here, command):
    here(DRIVERLESS + command).refused("0000:18:00.0", "--transport tcp", status=3)


def test_acceptance_runs_over_tcp_on_purpose_and_one_test_takes_a_new_limit(here):
    outcome = here(f"{DRIVERLESS}{PROGRAM} run {BRIEFLY} -o run.h5 --transport tcp")
    skipped = {case["name"] for case in outcome.json()["cases"] if case["verdict"] == "skipped"}
    assert skipped == {"GPUDirect", "NCCL"}

    again = fabricmark("show", outcome.file, "--json", "--set", "pairs.min_gbps=38000")
    cases = json.loads(again.stdout)["cases"]
    assert [case["name"] for case in cases if case["verdict"] == "fail"] == ["pairs"]
