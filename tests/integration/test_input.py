"""Scenarios, flags and the documents that come from the settings table."""

import json
import re

import jsonschema
import pytest
from harness import BRIEF, PATTERNS, PROGRAM, ROOT, by_rank, fabricmark, mpirun
from verdicts import assert_run_passed

SCENARIOS = sorted((ROOT / "scenarios").glob("*.json"))
VERBS_SCENARIOS = [ROOT / "scenarios/validate.json", *sorted(ROOT.glob("scenarios/verbsmarks/*"))]
SCHEMA = ROOT / "scenarios/schema/scenario.schema.json"


@pytest.mark.parametrize(
    ("ranks", "arguments", "phrases"),
    [
        (4, "--patern ring", ["--patern", "did you mean --pattern?"]),
        (4, "--pattern rnig", ["--pattern", '"rnig"', 'did you mean "ring"?']),
        (4, "--size 0", ["--size", "0 is out of range", "1B to 1024GiB"]),
        (4, "--size 3GiB", ["--size", "3GiB is out of range", "1B to 2GiB", "set job"]),
        (4, "--size", ["--size"]),
        (4, "--description --force", ["--description", "no value"]),
        (4, "--bidirectional false", ["--bidirectional=false"]),
        (2, "--devices lo,lp", ["rank 1", "--devices", '"lp"', 'did you mean "lo"?']),
        (3, "--devices lo,lo", ["3 ranks", "only 2 NICs", "2 other ranks"]),
        (1, "", ["1 rank", "mpirun -np 2"]),
        (4, "-p many_to_one --root 4", ["--root", "no rank 4", "0 to 3"]),
        (4, "-p many_to_one --senders 4", ["--senders", "4 is more than the 3"]),
        (4, "--from 1 --to 1", ["--from", "no flow"]),
        (4, "absent.json", ["absent.json", "No such file"]),
    ],
)
def test_bad_input_gets_one_message_and_no_file(here, ranks, arguments, phrases):
    outcome = here(mpirun(ranks, arguments))
    outcome.refused(*phrases)
    assert not list(outcome.folder.iterdir())


def test_an_output_is_checked_before_any_traffic(here, tmp_path):
    (tmp_path / "run.h5").write_text("precious")
    here(mpirun(2, "")).refused("run.h5 exists", "--force")
    assert (tmp_path / "run.h5").read_text() == "precious"
    here(mpirun(2, "").replace("run.h5", "no/run.h5")).refused("cannot write no/run.h5")
    assert_run_passed(here(mpirun(2, f"--force {BRIEF}")).expect().json())


def test_a_named_nic_without_a_rank_does_not_pass(here):
    result = here(mpirun(2, f"--devices lo,lo,lo {BRIEF}")).expect().json()
    assert (result["verdict"], result["findings"][0]["kind"]) == ("warn", "untested")


def test_only_rank_0_needs_the_scenario_and_env_reaches_the_rest(here, tmp_path):
    (tmp_path / "s.json").write_text('{"env": {"FABRICMARK_HOST_NAME": "renamed"}}')
    elsewhere = by_rank(tmp_path, ["", "env -C /"])
    outcome = here(mpirun(2, f"s.json {BRIEF}", elsewhere)).expect()
    assert [each["host"] for each in outcome.json()["endpoints"]] == ["renamed"] * 2


@pytest.mark.quick
def test_unknown_commands_get_a_suggestion(here):
    here(f"{PROGRAM} plna").refused('did you mean "plan"?')
    here(f"{PROGRAM} plan --devices lo,lp").refused('did you mean "lo"?')
    here(f"{PROGRAM} show x.h5 --csv flow").refused('did you mean "flows"?')


def planned_cases(*arguments):
    """Without the launch command, which repeats the arguments."""
    cases, found, _ = fabricmark("plan", *arguments).stdout.partition("\nlaunch: ")
    assert found
    return cases


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_scenario_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = (ROOT / "scenarios/tour.json").read_text()
    (tmp_path / "s.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert planned_cases(tmp_path / "s.json") == planned_cases(ROOT / "scenarios/tour.json")


def test_a_switch_does_not_swallow_the_scenario():
    ring = ROOT / "scenarios/ring.json"
    assert "bidirectional ring" in planned_cases("--bidirectional", ring)
    assert "bidirectional" not in planned_cases("--bidirectional=false", ring)


def test_plan_also_states_the_time_without_the_optional_cases(tmp_path):
    def times(optional):
        tests = [{"duration": "10s"}, {"duration": "30s", "memory": "gpu", "optional": optional}]
        (tmp_path / "s.json").write_text(json.dumps({"warmup": 0, "cooldown": 0, "tests": tests}))
        cases = planned_cases(tmp_path / "s.json", "--hosts", "a,b", "--devices", "mlx5_0")
        return re.findall(r"about (\d+) s", cases)

    assert times(optional=True) == ["40", "10"]
    assert times(optional=False) == ["40"]


def test_plan_counts_the_flows_of_16384_endpoints():
    cluster = ["--hosts", "gpu[0001-2048]", "--devices", "mlx5_[0-7]"]
    planned = fabricmark("plan", *cluster, "--pattern", ",".join(PATTERNS))
    flows = [int(count) for count in re.findall(r"64KiB +(\d+)", planned.stdout)]
    assert flows == [8, 16384, 8192, 16384 * 16376, 16376, 16376]


@pytest.mark.parametrize("path", sorted({*SCENARIOS, *VERBS_SCENARIOS}), ids=lambda path: path.name)
def test_every_shipped_scenario_is_valid_and_runs(here, strict, path):
    scenario = json.loads(path.read_text())
    jsonschema.validate(scenario, json.loads(SCHEMA.read_text()))
    if path in VERBS_SCENARIOS:
        # A count suits the slowest rate as well as the fastest.
        pace = "--rate 1kops" if "rate" in scenario else ""
        ranks = 6 if path.stem in ("incast", "outcast") else 3
        outcome = strict(f"{path} {pace}", ranks, window="--iterations 40")
    else:
        soak = "--soak 400ms" if "soak" in scenario else ""
        outcome = here(mpirun(4, f"{path} --duration 200ms --warmup 50ms --cooldown 0 {soak}"))
    # One host on loopback has no reference for its rates, so acceptance cannot clear it.
    outcome.expect(3 if path.stem == "acceptance" else 0)
    assert all(workload["gbps"] > 0 for workload in outcome.measured())


def test_each_pattern_has_a_scenario():
    patterns = json.loads(SCHEMA.read_text())["definitions"]["pattern"]["anyOf"][0]["enum"]
    assert set(patterns) <= {path.stem for path in SCENARIOS}


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("settings", ROOT / "docs/settings.md"),
        ("settings --schema", SCHEMA),
        ("tables", ROOT / "docs/tables.md"),
    ],
)
@pytest.mark.quick
def test_generated_documents_are_current(command, path):
    assert fabricmark(*command.split()).stdout == path.read_text(), (
        f"run: build/fabricmark {command} >{path}"
    )
