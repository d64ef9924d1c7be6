"""Nothing leaks from a run on loopback, nothing is lost, and text stays text."""

import json
import os
import re
import shutil
import signal
import sys
from xml.etree import ElementTree

import h5py
from harness import (
    BRIEF,
    PROGRAM,
    ROOT,
    fabricmark,
    mpirun,
    preload,
    shell,
    table,
    wait_for,
    write_format_3,
)
from jobs import MANY_WINDOWS
from made_up_runs import UNFINISH

SECRET = "s3same"
FORGERY = "x\nPASS\r\x1b[2K\x9b\uffff"
REPORT = f"PYTHONPATH={ROOT / 'analysis'} {sys.executable} -m fabricmark"


def assert_plain(text):
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\uffff]", text)
    assert not re.search(r"^PASS\\", text, re.MULTILINE)


def test_no_secret_is_stored_or_printed_and_the_run_can_be_resumed(here, tmp_path):
    scenario = {"env": {"HF_TOKEN": SECRET, "NCCL_DEBUG": "WARN"}, "labels": {"api_key": SECRET}}
    (tmp_path / "s.json").write_text(f"// was OLD_TOKEN={SECRET}\n{json.dumps(scenario)}")
    flags = f"s.json {BRIEF} --devices lo,lo --transport tcp -o run.h5"
    flags += f" --launcher-args '-x NGC_KEY={SECRET}' --env proxy=http://me:{SECRET}@127.0.0.1"
    outcome = here(f"""set -e; {PROGRAM} plan {flags}; {PROGRAM} run {flags}
        {UNFINISH}; {PROGRAM} run {flags} --resume --json; {REPORT} run.h5
        {PROGRAM} perftest write_bw -d mlx5_0 node2 --dry-run -- --env HF_TOKEN={SECRET}""")
    outcome.expect()
    assert SECRET not in outcome.out + outcome.err + (tmp_path / "run.html").read_text()
    assert SECRET.encode() not in outcome.file.read_bytes()

    def holds_secret(name, column):
        return (
            name
            if isinstance(column, h5py.Dataset) and SECRET.encode() in column[:].tobytes()
            else None
        )

    with h5py.File(outcome.file) as file:
        assert file.visititems(holds_secret) is None
    stored = json.loads(outcome.json()["scenario"].partition("\n")[2])
    assert stored["env"] == {"HF_TOKEN": "***", "NCCL_DEBUG": "WARN"}


def test_an_earlier_result_stays_until_a_window_has_carried_data(here, background, tmp_path):
    earlier = write_format_3(tmp_path / "run.h5").read_bytes()
    (tmp_path / "run.h5").chmod(0o600)
    job = background(mpirun(2, "--force --duration 10min"))
    wait_for(lambda: "left" in (tmp_path / "err").read_text(), "the window")
    job.launcher.send_signal(signal.SIGUSR1)
    stopped = job.finish().expect(3)
    assert stopped.file.read_bytes() == earlier
    assert "stays in run.h5" in stopped.err and "saved run.h5.partial" in stopped.err
    here(mpirun(2, "--resume --duration 10min")).refused("before a run with --force")
    replaced = here(mpirun(2, f"--force {BRIEF}")).expect()
    assert replaced.json()["format_version"] > 3 and replaced.file.stat().st_mode & 0o777 == 0o600
    assert [path.name for path in tmp_path.glob("*run.h5*")] == ["run.h5"]


def test_a_verdict_without_data_takes_the_name_and_keeps_the_earlier_result(here, tmp_path):
    earlier = write_format_3(tmp_path / "run.h5").read_bytes()
    skipped = here(mpirun(2, "--force --transport rc --devices lo,lo --optional"))
    (kept,) = tmp_path.glob("run.*.h5")
    assert kept.read_bytes() == earlier and f"is kept in {kept.name}" in skipped.err
    assert skipped.json()["cases"][0]["verdict"] == "skipped"


def test_a_run_that_is_still_going_is_not_resumed_and_a_killed_one_is(here, background, tmp_path):
    flags = MANY_WINDOWS.replace("1000", "8")
    job = background(mpirun(2, f"{flags} --rank-timeout 10min"))
    wait_for(lambda: job.rows("windows") >= 1, "a window")
    writer = job.ranks()[0]
    os.kill(writer, signal.SIGSTOP)
    here(mpirun(2, f"{flags} --resume")).refused("run.h5 is being written by a run")
    os.kill(writer, signal.SIGKILL)
    job.finish()
    assert list(tmp_path.glob(".run.h5.*"))
    assert len(here(mpirun(2, f"{flags} --resume")).expect().table("windows")) == 8
    assert not list(tmp_path.glob(".run.h5.*"))


def test_a_run_goes_on_when_its_working_folder_is_deleted(background, tmp_path):
    folder = tmp_path / "results"
    folder.mkdir()
    job = background(mpirun(2, "--duration 10min", f"--wdir {folder}"))
    wait_for(lambda: "left" in (tmp_path / "err").read_text(), "the window")
    shutil.rmtree(folder)
    job.launcher.send_signal(signal.SIGUSR1)
    assert f"saved {folder}/run.h5" in job.finish().expect(3).err
    assert table(folder / "run.h5", "verdicts/run")[0]["verdict"] == "incomplete"


def test_a_file_system_that_stalls_and_has_no_locks_costs_nothing(here):
    no_locks = f"{preload('failing_storage')} STORAGE_LOCK_ERRNO=524"
    run = mpirun(2, f"{BRIEF} --rank-timeout 2s")
    outcome = here(f"""set -e; {no_locks} STORAGE_STALL=4 {run}
        {no_locks} {PROGRAM} show run.h5 --json >shown; {no_locks} {REPORT} run.h5""").expect()
    assert json.loads((outcome.folder / "shown").read_text()) == outcome.json()


def test_names_stay_text_in_a_plan_a_run_and_an_error(here, tmp_path):
    workloads = [{"name": FORGERY}, {"name": "other"}]
    scenario = {"tests": [{"name": FORGERY, "workloads": workloads}], "absent": {"gone": FORGERY}}
    (tmp_path / "s.json").write_text(json.dumps(scenario))
    (tmp_path / "bad.json").write_text(json.dumps({"pattern": FORGERY}))
    outcome = here(f"""{PROGRAM} plan s.json --ranks 2 --flows; {PROGRAM} plan bad.json
        {PROGRAM} plan s.json --ranks 2 --transport rc --size 2GiB --depth 64
        {mpirun(2, f"s.json {BRIEF}")}""")
    assert_plain(outcome.out + outcome.err)
    assert r"x\nPASS\r\x1b[2K\u009b\uffff" in outcome.out
    assert "to finish the messages in flight" in outcome.out
    assert outcome.json()["cases"][0]["test"] == FORGERY


def test_any_text_of_a_file_stays_text(tmp_path):
    parsed = (
        "settings",
        "ranks",
        "cores",
        "hosts",
        "node_list",
        "findings/kind",
        "probe",
        "symptom",
    )

    def forge(name, column):
        is_text = isinstance(column, h5py.Dataset) and h5py.check_string_dtype(column.dtype)
        if is_text and len(column) > 0 and not name.endswith(parsed):
            column[:] = [text + FORGERY for text in column.asstr()[:]]

    with h5py.File(write_format_3(tmp_path / "run.h5"), "r+") as file:
        file.visititems(forge)
    for form in ("", "--json", "--drain", "--good-hosts", "--bad-hosts"):
        assert_plain(shell(tmp_path, f"{PROGRAM} show run.h5 {form}").expect().out)
    on_terminal = shell(tmp_path, f"script -qec '{PROGRAM} show run.h5 --csv flows' /dev/null")
    assert_plain(on_terminal.expect().out)
    ElementTree.fromstring(fabricmark("show", tmp_path / "run.h5", "--junit").stdout)
