"""One contract, on the strict provider's three flavours and on Soft-RoCE."""

import json
import re
from dataclasses import dataclass

import pytest
from harness import BRIEF, mpirun, preload

OPERATIONS = {
    "rc": ["write", "write_imm", "read", "send", "send_imm", "fetch_add", "compare_swap"],
    "uc": ["write", "write_imm", "send", "send_imm"],
    "ud": ["send", "send_imm"],
}
EVERY_CELL = f"--transport rc,uc,ud --op {','.join(OPERATIONS['rc'])}"
LACKS = {"broadcom": {"uc"}, "intel": {"uc", "fetch_add", "compare_swap", "srq"}}
CONNECTX = pytest.param("connectx", marks=pytest.mark.quick)
SOFTROCE = pytest.param("softroce", marks=pytest.mark.guest)


@dataclass
class Provider:
    name: str
    run: callable

    def has(self, *features):
        return not LACKS.get(self.name, set()) & set(features)


@pytest.fixture(params=[CONNECTX, "broadcom", "intel", SOFTROCE])
def provider(request, strict, tmp_path):
    def run(arguments, ranks=2, damage=None):
        if request.param != "softroce":
            knobs = {"corrupt": damage} if damage else {}
            return strict(arguments, ranks, "", flavour=request.param, **knobs)
        launcher = f"-x {preload('tamper')} -x TAMPER={damage} -x TAMPER_AT=20" if damage else ""
        return request.getfixturevalue("guest")(mpirun(ranks, arguments, launcher))

    return Provider(request.param, run)


def test_every_legal_operation_and_transport_passes_validation(provider):
    outcome = provider.run(f"-p one_to_one {EVERY_CELL} --validate --iterations 60").expect()
    workloads = outcome.measured()
    assert [(each["transport"], each["op"]) for each in workloads] == [
        (transport, op)
        for transport, operations in OPERATIONS.items()
        for op in operations
        if provider.has(transport, op)
    ]
    for workload in workloads:
        (flow,) = workload["flows"]
        assert (flow["status"], flow["coverage"], flow["corrupt_ops"]) == ("ok", 1, 0)
        assert flow["checked_bytes"] == (60 - (flow["lost_ops"] or 0)) * workload["size"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("flip", r"message 20, offset 37: flipped bits"),
        ("stale", r"message 20, offset [01]: stale bytes"),
        ("swap", r"message 20, offset 1[67]: misplaced bytes, which belong at offset 4[89]"),
    ],
    ids=["flip", "stale", "swap"],
)
def test_damage_is_caught_and_named(provider, damage, cause):
    # On Soft-RoCE the damage is done at the post, which a read's data never passes.
    operations = "write,write_imm,send" + ("" if provider.name == "softroce" else ",read")
    arguments = f"-p one_to_one --transport rc,uc,ud --op {operations} --size 1000 --validate"
    outcome = provider.run(f"{arguments} --qps 1 --iterations 40", damage=damage).expect(1)
    assert len(outcome.measured()) >= 5
    for workload in outcome.measured():
        (flow,) = workload["flows"]
        assert (flow["status"], flow["gbps"], flow["corrupt_ops"]) == ("corrupt", None, 1)
        assert re.search(cause, flow["cause"])
    assert re.search(r"0 -> \S+1 corrupt: message 20", outcome.details)


def test_every_measure_and_load(provider):
    counted = {"iterations": 40, "validate": True, "size": 600}
    shared = {"srq": provider.has("srq"), "pattern": "many_to_one", "op": "send", "qps": 2}
    tests = [
        {"name": "plain", "transport": "rc", "op": ["write_imm", "send_imm", "fetch_add"]},
        {"name": "shared", "transport": ["rc", "ud"], "completions": "event", **shared},
        {"name": "shared, checked", "transport": ["rc", "ud"], **shared, **counted},
        {
            "name": "timed",
            "transport": ["rc", "uc", "ud"],
            "op": ["write", "send"],
            "measure": ["latency", "pingpong"],
            "pattern": "one_to_one",
            **counted,
        },
        {"name": "lockstep", "pattern": ["ring", "all_to_all"], "lockstep": True, **counted},
        {
            "name": "mix",
            "pattern": "uniform_random",
            "mix": ["write:5000", "read:70", "send:1", "send_imm:300", "write_imm:9"],
            "iterations": 40,
            "validate": True,
            "rate": "200ops",
            "arrivals": "poisson",
        },
    ]
    if provider.name == "softroce":
        tests.append({"name": "rdma_cm", "connect": "rdma_cm", "op": "read", "qps": 4, **counted})
    scenario = json.dumps({"duration": "300ms", "warmup": "100ms", "tests": tests})
    outcome = provider.run(f"/dev/stdin <<<'{scenario}'", ranks=3).expect()
    ran = {case["test"] for case in outcome.json()["cases"] if case["verdict"] != "skipped"}
    assert ran == {test["name"] for test in tests}
    for workload in outcome.measured():
        assert workload["gbps"] > 0 and workload["coverage"] in (None, 1)
        if workload["measure"] != "bandwidth":
            assert workload["latency_us"]["count"] == 40


def test_the_default_settings_run_on_the_ideal_nic(here):
    """The benchmarks run it so. It has only the calls that the program was known to make."""
    launcher = f"-x {preload('ideal_nic')} -x IDEAL_NIC_LOG=log"
    outcome = here(mpirun(2, f"{BRIEF} -p one_to_one", launcher)).expect()
    (workload,) = outcome.workloads()
    assert (workload["transport"], workload["effective"]["ece"]) == ("rc", "unsupported")
    posted = sum(int(line.split()[0]) for line in (outcome.folder / "log").open())
    assert 0 < workload["flows"][0]["ops"] <= posted
