"""Orderly stops, resumed runs, soaks, and the batch scripts under a real Slurm."""

import json
import os
import signal
import subprocess
from collections import Counter

import h5py
import pytest
from harness import PROGRAM, ROOT, ends, fabricmark, table, wait_for
from reports import expect_summaries_to_be_the_sums, expect_the_programs_figures
from verdicts import assert_case_passed, assert_run_passed

QUICK = "--duration 200ms --warmup 50ms --cooldown 10ms"
# Only a rate that meets a reference clears a host. Paced flows meet this one on a busy machine too.
LOW_FLOOR = "--rate 20Mbps --min-gbps 1Mbps"
SWEEP = f"{QUICK} --size 1KiB..128KiB --repeat 2"
SIZES = [1024 << shift for shift in range(8)]
SCRIPTS = ROOT / "slurm"
# Shell functions: `windows N` waits until run.h5 has so many, and `drained` until no job is left.
WAITS = f"""
judged() {{
  until [ "$({PROGRAM} show run.h5 --csv window_verdicts 2>&- | wc -l)" -gt "$1" ]; do
    kill -0 $! || exit
    sleep 0.05
  done
}}
windows() {{
  until [ "$({PROGRAM} show run.h5 --json 2>&- | grep -o opened_unix_ns | wc -l)" -ge "$1" ]; do
    sleep 0.1
  done
}}
drained() {{ while [ -n "$(squeue --noheader)" ]; do sleep 0.2; done; }}
restart() {{
  until [ "$(squeue --noheader --format %T)" = PENDING ]; do sleep 0.2; done
  # Slurm fails a job that starts in the second of its kill; its own delay normally prevents that.
  sleep 1.1
  scontrol update jobid=$1 starttime=now
}}
black_hole() {{
  nft "add table bridge lab; add chain bridge lab cut {{ type filter hook forward priority 0; }}
    add rule bridge lab cut oifname $1 drop"
}}
export FABRICMARK={PROGRAM}
"""


def assert_each_case_once(path):
    assert [each["size"] for each in table(path, "workloads")] == SIZES
    assert [each["case"] for each in table(path, "verdicts/cases")] == list(range(8))
    windows = table(path, "windows")
    assert [each["window"] for each in windows] == list(range(16))
    planned = [(case, repeat) for case in range(8) for repeat in range(2)]
    assert [(each["case"], each["repeat"]) for each in windows] == planned
    flows = Counter((each["window"], each["src"], each["dst"]) for each in table(path, "flows"))
    assert set(flows.values()) == {1}
    assert {window for window, _, _ in flows} == set(range(16))
    samples = table(path, "samples")
    keys = [[each[name] for name in ("window", "rank", "peer", "direction")] for each in samples]
    moments = [(*key, each["start_seconds"]) for key, each in zip(keys, samples, strict=True)]
    assert len(set(moments)) == len(moments)
    result = json.loads(fabricmark("show", path, "--json").stdout)
    assert_run_passed(result)
    assert [each["verdict"] for each in table(path, "verdicts/run")] == [result["verdict"]]
    expect_summaries_to_be_the_sums(path)
    expect_the_programs_figures(path)


def soak_windows(outcome):
    """The numbers of a soak's own windows, between which its retests lie."""
    return [each["window"] for each in outcome.table("windows") if not each["retest"]]


def saved_windows(path):
    return len(table(path, "windows")) if path.exists() else 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_sweep_that_was_cut_short_goes_on_where_it_was(here, tmp_path, stop):
    path = tmp_path / "run.h5"
    command = f"{PROGRAM} run -o {path} --devices lo,lo {SWEEP}"
    with subprocess.Popen(command.split(), start_new_session=True, stderr=subprocess.PIPE) as head:
        wait_for(lambda: saved_windows(path) >= 3, "three windows")
        # As a terminal does, to the whole group.
        os.killpg(head.pid, stop)
        errors = head.communicate(timeout=60)[1].decode()
    if stop == signal.SIGINT:
        assert head.returncode == 3
        assert "stopped by a signal" in errors.splitlines()[-1]
    ranks = ["pgrep", "--full", f"output={path}"]
    wait_for(lambda: subprocess.run(ranks, check=False).returncode == 1, "the ranks to end")
    before = table(path, "totals")
    assert 3 <= len(before) < 16

    here(f"{command} --resume --threads 2").refused('had "threads":1', 'now has "threads":2')
    outcome = here(f"{command} --resume").expect()
    assert_each_case_once(path)
    assert [each["gbps"] for each in table(path, "totals")][: len(before)] == [
        each["gbps"] for each in before
    ]
    assert outcome.out == here(f"{PROGRAM} show run.h5").out


def test_a_search_and_a_comparison_go_on_in_the_middle(here, tmp_path):
    path = tmp_path / "run.h5"
    flags = "--transport udp --search-loss 50% --rate 1Gbps --numa auto,off --repeat 3"
    run = f"{PROGRAM} run -o run.h5 -d lo,lo -p one_to_one {QUICK} {flags}"
    here(f"{WAITS}\n{run} & windows 1; kill $!; wait")
    trials = table(path, "trials")
    assert not table(path, "verdicts/cases")
    here(f"{run} --resume").expect()
    assert [each["window"] for each in table(path, "trials")] == [each["window"] for each in trials]
    planned = [each for each in table(path, "windows") if not each["trial"] and not each["retest"]]
    in_turns = [(case, repeat) for repeat in range(3) for case in range(2)]
    assert [(each["case"], each["repeat"]) for each in planned] == in_turns


def test_a_failure_before_the_stop_still_fails_the_resumed_run(cluster):
    run = f"{PROGRAM} run -o run.h5 --hosts 'node[1-4]' -d data0 {SWEEP} --flow-timeout 300ms"
    outcome = cluster(
        f"""{WAITS}
        black_hole port3
        {run} & windows 3; kill $!; wait
        nft delete table bridge lab
        {run} --resume"""
    ).expect(1)
    first, *_, last = outcome.json()["cases"]
    assert first["verdict"] == "fail"
    assert_case_passed(last)


def test_a_sweep_goes_on_with_other_hosts_and_keeps_each_flows_ends(cluster):
    run = f"{PROGRAM} run -o run.h5 -d data0 -p one_to_one {SWEEP}"
    script = (
        f"{run} --hosts node1,node2 & windows 3; kill $!; wait; {run} --hosts node2,node4 --resume"
    )
    outcome = cluster(WAITS + script).expect()
    assert_each_case_once(outcome.file)
    hosts = [each["host"] for each in outcome.table("endpoints")]
    _, resumed = outcome.table("launches")
    assert resumed["first_window"] % 2 == 0
    for flow in outcome.table("flows"):
        later = flow["window"] >= resumed["first_window"]
        expected = ("node2", "node4") if later else ("node1", "node2")
        assert (hosts[flow["src"]], hosts[flow["dst"]]) == expected


def test_a_resumed_case_is_judged_by_the_nics_of_its_own_launch(cluster):
    run = f"{PROGRAM} run -o run.h5 -d data0 {SWEEP} --expect works"
    outcome = cluster(
        f"""{WAITS}
        {run} --hosts 'node[1-3]' & windows 3; kill $!; wait
        for k in 1 2; do ip -n node$k link set data0 mtu 1400; done
        {run} --hosts 'node[1-2]' --resume"""
    ).expect()
    assert "untested" not in [each["kind"] for each in outcome.json()["findings"]]
    mtus = [each["interface_mtu"] for each in outcome.table("endpoints")]
    assert mtus == [1500, 1500, 1500, 1400, 1400]


@pytest.mark.serial
def test_a_soak_whose_file_is_lost_with_its_host_does_not_begin_again(cluster):
    run = f"{PROGRAM} run -o run.h5 --hosts 'node[1-3]' -d data0 {QUICK} --soak 3s"
    crash = "pids=$(ip netns pids node1); ip netns delete node1; kill -KILL $pids; rm run.h5"
    outcome = cluster(f"{WAITS}\n{run} & windows 3; {crash}; wait $!").expect(3)
    assert "node2 does not see" in outcome.errors[-1]
    assert not (outcome.folder / "run.h5").exists()


def test_a_soak_that_has_lost_its_root_keeps_its_windows(cluster, tmp_path):
    tests = '[{"pattern": "many_to_one", "root": "node3:data0"}, {"pattern": "ring"}]'
    (tmp_path / "s.json").write_text(f'{{"soak": "4s", "tests": {tests}}}')
    run = f"{PROGRAM} run s.json -o run.h5 --hosts 'node[1-3]' -d data0 {QUICK}"
    outcome = cluster(
        f"{WAITS}{run} & windows 2; kill $!; wait; ip -n node3 link del data0; {run} --resume"
    ).expect(3)
    assert "cannot go on" in outcome.errors[-1]
    assert saved_windows(outcome.file) >= 2


def test_a_host_that_joins_late_is_not_cleared(cluster):
    run = f"{PROGRAM} run -o run.h5 -d data0 {SWEEP} {LOW_FLOOR}"
    script = f"{run} --hosts node[1-2] & windows 3; kill $!; wait; {run} --hosts node[1-3] --resume"
    hosts = cluster(WAITS + script).expect().json()["hosts"]
    assert [each["standing"] for each in hosts] == ["good", "good", "untested"]


@pytest.mark.serial
def test_a_soak_records_a_link_that_dies_and_comes_back(cluster):
    run = f"{PROGRAM} run -o run.h5 --hosts 'node[1-4]' -d data0 {QUICK} --flow-timeout 300ms"
    outcome = cluster(
        f"""{WAITS}
        {run} -p all_to_all --soak 4s & judged 2
        date +%s%N >cut; black_hole port3; judged 7
        nft delete table bridge lab; date +%s%N >mended; wait $!"""
    ).expect(1)
    cut, mended = (int((outcome.folder / name).read_text()) for name in ("cut", "mended"))
    verdicts = [each["verdict"] for each in outcome.table("verdicts/windows")]
    assert len(verdicts) == 20
    assert "fail" not in verdicts[:2] + verdicts[-5:]
    (outage,) = [each for each in outcome.table("verdicts/outages") if each["host"] == "node3"]
    assert (outage["device"], outage["recovered"]) == ("data0", True)
    first, last = (
        soak_windows(outcome).index(outage[f"{end}_window"]) for end in ("first", "last")
    )
    assert first <= 4
    assert last >= 6
    assert cut - 1e9 < outage["began_unix_ns"] < mended
    assert cut < outage["ended_unix_ns"]
    assert set(verdicts[first : last + 1]) == {"fail"}
    found = [(each["kind"], each["host"]) for each in outcome.json()["findings"]]
    assert found.count(("outage", "node3")) == 1


@pytest.mark.parametrize("launcher", ["mpirun", "./mpirun-that-hangs"])
@pytest.mark.serial
def test_a_soak_goes_on_by_itself_without_a_host_that_dies(cluster, tmp_path, launcher):
    # The real one hangs only now and then, after it has lost a daemon.
    hanging = tmp_path / "mpirun-that-hangs"
    hanging.write_text(
        '#!/bin/bash\n[[ $* = *" survey "* ]] && exec mpirun "$@"\nmpirun "$@" || exec sleep 1000\n'
    )
    hanging.chmod(0o755)
    run = f"{PROGRAM} run -o run.h5 --hosts 'node[1-4]' -d data0 {QUICK} --soak 3s"
    run += f" --launcher {launcher}"
    # The host of rank 0, with all that runs on it.
    crash = "pids=$(ip netns pids node1); ip netns delete node1; kill -KILL $pids"
    outcome = cluster(f"{WAITS}\n{run} & windows 3; {crash}; wait $!").expect(1)
    windows = soak_windows(outcome)
    assert len(windows) == 15
    first, second = outcome.table("launches")
    assert (first["hosts"], second["hosts"]) == ("node[1-4]", "node[2-4]")
    (outage,) = [each for each in outcome.table("verdicts/outages") if each["host"]]
    assert (outage["host"], outage["part"], outage["recovered"]) == ("node1", "host", False)
    assert (outage["first_window"], outage["last_window"]) == (second["first_window"], windows[-1])
    last = [each for each in outcome.table("flows") if each["window"] == windows[-1]]
    assert ends(last) == [(1, 2), (2, 3), (3, 1)]
    found = {(each["kind"], each["host"]) for each in outcome.json()["findings"]}
    assert {("unreachable_host", "node1"), ("outage", "node1")} <= found


def test_a_job_that_is_cancelled_and_then_requeued_gives_each_case_once(cluster):
    submit = f"sbatch -N3 {SCRIPTS}/run.sbatch -o run.h5 -d data0 {SWEEP}"
    outcome = cluster(
        f"""{WAITS}
        {submit}; windows 3; scancel 1; drained; cp run.h5 cancelled.h5
        {submit} --resume; windows 8; scontrol requeue 2; restart 2; drained; cat slurm-*""",
        "--slurm",
    ).expect()
    (ending,) = table(outcome.folder / "cancelled.h5", "verdicts/run")
    assert "stopped by a signal" in ending["reason"]
    assert_each_case_once(outcome.file)
    assert [each["job_id"] for each in outcome.table("launches")] == ["1", "2", "2"]
    with h5py.File(outcome.file) as file:
        assert (file.attrs["job_id"], file.attrs["node_list"]) == (b"1", b"node[1-3]")


def test_a_soak_job_requeues_itself_at_the_warning_and_goes_on_with_fewer_nodes(cluster):
    outcome = cluster(
        f"""{WAITS}
        sbatch -N3-4 {SCRIPTS}/soak.sbatch -o run.h5 -d data0 {QUICK} --size 64KiB --soak 3s
        windows 3; scontrol update nodename=node2 state=drain reason=test
        scancel --batch --signal USR1 1; restart 1; drained; cat slurm-1.out""",
        "--slurm",
    ).expect()
    assert [each["node_list"] for each in outcome.table("launches")] == ["node[1-4]", "node[1,3-4]"]
    assert len(outcome.table("verdicts/windows")) == 15
    outages = [each for each in outcome.json()["findings"] if each["kind"] == "outage"]
    assert "node2" in [each["host"] for each in outages]
    assert not any("broke off" in each["evidence"] for each in outages)


def test_either_launcher_gives_uneven_hosts_their_ranks_in_an_allocation(cluster):
    run = f"{PROGRAM} run -d data0,mgmt0 {QUICK} --hosts node3,node1,node2"
    outcome = cluster(
        f"""ip -n node1 link delete data0
        for launcher in srun mpirun; do salloc -N4 {run} --launcher $launcher -o $launcher.h5; done
        salloc -N4 {run.replace(" run ", " plan ", 1)} --survey >plan
        salloc -N2 {run} -o run.h5""",
        "--slurm",
    )
    outcome.refused("has node[1-2], and not node3", "--exclude")
    # Newer releases of Slurm than the lab's refuse the two together.
    planned = (outcome.folder / "plan").read_text()
    assert "--distribution=arbitrary" in planned
    assert "--nodes=" not in planned
    for launcher in ("srun", "mpirun"):
        endpoints = table(outcome.folder / f"{launcher}.h5", "endpoints")
        assert Counter(each["host"] for each in endpoints) == {"node3": 2, "node1": 1, "node2": 2}


def test_the_acceptance_congestion_and_prolog_scripts_run_as_jobs(cluster):
    brief = "-d data0 --duration 200ms --warmup 50ms --cooldown 10ms"
    floor = (
        "--expect works --set pairs.expect=auto --set pairs.rate=80Mbps --set pairs.min_gbps=1Mbps"
    )
    outcome = cluster(
        f"""{WAITS}
        ip -n node5 link set data0 down
        sbatch --wait -N5 {SCRIPTS}/acceptance.sbatch {brief} {floor}; echo $? >statuses
        sbatch --wait -N4 {SCRIPTS}/congestion.sbatch {brief} -o run.h5; echo $? >>statuses
        export TMPDIR=$PWD
        prolog() {{ sbatch --wait -w $1 {SCRIPTS}/prolog.sh ${{@:2}}; echo $? >>statuses; }}
        prolog node1 -d data0
        prolog node5 -d data0,mgmt0
        prolog node1 -d data0,mgmt0 --flow-timeout 200ms
        cat slurm-*""",
        "--slurm",
        "--hosts",
        "5",
    ).expect()
    folder = outcome.folder
    assert (folder / "statuses").read_text().split() == ["1", "0", "0", "1", "0"], outcome.out
    assert (folder / "fabricmark-1.bad-hosts").read_text() == "node5\n"
    assert (folder / "fabricmark-1.good-hosts").read_text() == "node[1-4]\n"
    assert "node5" in (folder / "fabricmark-1.drain").read_text()
    assert outcome.table("verdicts/impacts")
    assert "does not accuse this node" in (folder / "slurm-5.out").read_text()
    (kept,) = folder.glob("fabricmark-prolog-*/check.h5")
    assert {each["host"] for each in table(kept, "endpoints")} == {"node5"}
