"""The project's own checks fail where they should."""

import shutil
import sys

import pytest
from harness import ROOT, cannot_run
from verdicts import assert_case_passed, assert_run_passed

PAUSED = "a worker of rank 1 did not run for 31.50 ms of the window; see that host's load"
LATE = "rank 0 started 2.904 ms late, after the window had opened; raise iterations"
STARVED = "1 flow of ring completed nothing inside the window"


def case(reason, crowded=0, verdict="warn"):
    return {"verdict": verdict, "reason": reason, "ranks_that_yielded": crowded}


def test_a_pause_is_excused_and_a_late_start_only_on_crowded_cores(monkeypatch):
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)
    assert_case_passed(case(PAUSED))
    assert_case_passed(case(f"{LATE}; {PAUSED}", crowded=2))
    for other in (case(LATE), case(f"{PAUSED}; {STARVED}", 2), case(PAUSED, verdict="fail")):
        with pytest.raises(AssertionError):
            assert_case_passed(other)


@pytest.mark.parametrize(("findings", "reason"), [([{"kind": "untested"}], PAUSED), ([], "")])
def test_a_run_that_warns_for_another_cause_does_not_pass(findings, reason):
    cases = [case(reason, verdict="warn" if reason else "pass")]
    with pytest.raises(AssertionError):
        assert_run_passed({"verdict": "warn", "reason": "", "findings": findings, "cases": cases})


@pytest.fixture
def tidy(here, tmp_path):
    """Runs tools/tidy.py in a project of two sources, which are one unit, and a header."""
    if not shutil.which("clang-tidy"):
        cannot_run("clang-tidy is missing; run ./dev lint")
    for folder in ("src", "tools"):
        (tmp_path / folder).mkdir()
    for name in ("tools/tidy.py", ".clang-tidy"):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "src/shared.hpp").write_text("#pragma once\n")
    for name in "ab":
        (tmp_path / f"src/{name}.cpp").write_text(f'#include "shared.hpp"\nvoid {name}() {{}}\n')
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(two CXX)\n"
        "add_library(two src/a.cpp src/b.cpp)\n"
    )
    here("cmake -B build -DCMAKE_UNITY_BUILD=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON").expect()
    return lambda files: here(f"{sys.executable} tools/tidy.py build passed {files}")


def test_tidy_names_a_fault_in_a_joined_source_by_its_own_line(tidy, tmp_path):
    tidy("src/*").expect()
    # clang-tidy 14 makes this check only in the file that it is given, and not in included ones.
    with (tmp_path / "src/b.cpp").open("a") as source:
        source.write("bool is_set(bool flag) { return flag == true; }\n")
    reported = tidy("src/*").expect(1).out
    assert f"{tmp_path}/src/b.cpp:3:" in reported and "simplify-boolean-expr" in reported
    tidy("src/a.cpp").expect()


@pytest.mark.parametrize("files", ["src/a.cpp", "src/shared.hpp"])
def test_tidy_remembers_no_pass_beyond_a_change_to_a_header(tidy, tmp_path, files):
    tidy(files).expect()
    (tmp_path / "src/shared.hpp").write_text("#pragma once\ninline int* none() { return 0; }\n")
    assert "shared.hpp:2:" in tidy(files).expect(1).out
