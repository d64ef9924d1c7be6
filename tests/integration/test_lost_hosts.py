"""Hosts that cannot be reached, and hosts that die, freeze or are cut off in mid-run."""

import pytest
from harness import PROGRAM, fabricmark
from test_launch import agent
from test_resume import LOW_FLOOR, QUICK, SCRIPTS, WAITS

# What is lost is noticed in seconds, and yet a busy test machine loses nothing.
BASE = f"{PROGRAM} run -o run.h5 -d data0 {QUICK} {LOW_FLOOR} --rank-timeout 4s"
RUN = f"{BASE} --hosts 'node[1-5]' --size 1KiB,2KiB --repeat 3"
FIVE = ("--hosts", "5")
# `die` is for good, while a host that has had `restart_host` answers again at once.
FAULTS = f"""{WAITS}
die() {{
  local pids=$(for host; do ip netns pids $host; done)
  for host; do ip netns delete $host; done
  kill -KILL $pids
}}
restart_host() {{ kill -KILL $(ip netns pids $1); }}
ranks_on() {{ for host; do ip netns pids $host; done | grep -Fx "$(pgrep -x fabricmark)"; }}
"""
NO_ROUTE = "echo ssh: connect to host $1 port 22: No route to host >&2; exit 255"


def lost(outcome):
    found = outcome.json()["findings"]
    return sorted(
        (each["host"], each["severity"], each["proof"])
        for each in found
        if each["kind"] == "lost_host"
    )


def listed(outcome, which):
    return fabricmark("show", outcome.file, f"--{which}-hosts").stdout.strip()


def test_only_signs_of_a_dead_host_drain_it(cluster):
    said = {
        "node3": "Received disconnect from 198.19.0.3 port 22:2: Too many authentication failures",
        "node4": "Your account has expired; please contact your system administrator.",
        "node5": "This account is currently not available.",
        "node6": "kex_exchange_identification: read: Connection reset by peer",
        "node7": "bash: fork: retry: Resource temporarily unavailable",
        "node8": "ssh: connect to host node8 port 22: Connection timed out",
    }
    arms = [f"{host}) echo '{text}' >&2; exit 255;;" for host, text in said.items()]
    flags = "--hosts 'node[1-9]' --absent node9='no power'"
    outcome = cluster(f"{agent(*arms, 'node9) exit 255;;')} {BASE} {flags}").expect(1)
    assert listed(outcome, "bad") == "node[8-9]"
    found = {each["host"]: each for each in outcome.json()["findings"]}
    for host, text in said.items():
        assert found[host]["evidence"] == text
        assert found[host]["proof"] == ("direct" if host == "node8" else "none")


def test_launchers_that_fail_side_by_side_cost_no_host(cluster, tmp_path):
    launcher = tmp_path / "mpirun"
    launcher.write_text(
        "#!/bin/bash\nexec 9>lock\n"
        'flock -n 9 || { touch crowded; echo "no session folder" >&2; exit 1; }\n'
        'rm -f crowded; sleep 0.2; [ -e crowded ] && exit 1; mpirun "$@" 9>&-\n'
    )
    launcher.chmod(0o755)
    outcome = cluster(f"{BASE} --hosts 'node[1-3,9]' --launcher ./mpirun").expect(1)
    assert outcome.table("launches")[0]["hosts"] == "node[1-3]"


def test_a_launch_that_hangs_once_costs_no_host(cluster):
    # The first is the launch on all hosts, and the second the one on node2 alone.
    hangs = agent('node2) echo >>asked; [ "$(wc -l <asked)" -le 2 ] && exec sleep 100;;')
    outcome = cluster(f"{hangs} {BASE} --hosts 'node[1-3]' --launch-timeout 6s").expect()
    assert outcome.table("launches")[0]["hosts"] == "node[1-3]"


def test_an_acceptance_run_goes_on_without_two_hosts_that_die_before_any_window(cluster):
    run = f"{BASE} --hosts 'node[1-5]' --acceptance".replace("200ms", "2s")
    script = (
        f"{run} 2>err & until grep -qs left: err; do sleep 0.05; done; die node1 node4; wait $!"
    )
    outcome = cluster(FAULTS + script, *FIVE).expect(1)
    assert [each["first_window"] for each in outcome.table("launches")] == [0, 0]
    assert lost(outcome) == [("node1", "fail", "direct"), ("node4", "fail", "direct")]
    assert (listed(outcome, "bad"), listed(outcome, "good")) == ("node[1,4]", "node[2-3,5]")


@pytest.mark.serial
def test_a_host_that_freezes_is_faulty_and_its_neighbours_are_cleared(cluster):
    frozen = agent("node3) [ -e frozen ] && exec sleep 100;;")
    freeze = "touch frozen; kill -STOP $(ip netns pids node3)"
    script = f"{RUN} --acceptance --launch-timeout 4s & windows 1; {freeze}; wait $!"
    outcome = cluster(FAULTS + frozen + script, *FIVE).expect(1)
    assert lost(outcome) == [("node3", "fail", "direct")]
    assert listed(outcome, "good") == "node[1-2,4-5]"


@pytest.mark.serial
@pytest.mark.parametrize(("host", "others"), [("node2", "node[1,3-5]"), ("node3", "node[1-2,4-5]")])
def test_ranks_that_freeze_cast_no_doubt_on_their_neighbours(cluster, host, others):
    script = f"{RUN} --acceptance & windows 1; kill -STOP $(ranks_on {host}); wait $!"
    outcome = cluster(FAULTS + script, *FIVE).expect(3)
    assert lost(outcome) == [(host, "warn", "none")]
    assert listed(outcome, "good") == others


def test_rank_0_that_loses_its_management_link_does_not_take_a_neighbour_with_it(cluster):
    cut_off = agent(f"node1) [ -e cut ] && {{ {NO_ROUTE}; }};;")
    script = f"{RUN} --acceptance & windows 1; touch cut; ip link set admin1 down; wait $!"
    outcome = cluster(FAULTS + cut_off + script, *FIVE).expect(1)
    assert lost(outcome) == [("node1", "fail", "direct")]
    assert listed(outcome, "good") == "node[2-5]"


def test_without_a_survey_both_ends_of_a_silence_stay_in_doubt_through_resumes(cluster):
    flags = f"{BASE} --size 1KiB,2KiB --repeat 4"
    run = f"mpirun --bind-to none -H node1,node2 {flags}"
    outcome = cluster(
        f"""{FAULTS}
        {run} & windows 1; kill -STOP $(ranks_on node2); wait
        {run} --resume & windows 4; kill -USR1 $!; wait
        {run} --resume"""
    ).expect()
    assert len(outcome.table("launches")) == 3
    assert lost(outcome) == [("node1", "warn", "none"), ("node2", "warn", "none")]
    assert (listed(outcome, "bad"), listed(outcome, "good")) == ("", "")


def test_another_run_ends_and_its_dead_host_is_still_faulty_when_it_is_back(cluster):
    away = agent(f"node3) [ -e away ] && {{ {NO_ROUTE}; }};;")
    outcome = cluster(
        f"""{FAULTS}{away}
        {RUN} 2>first & windows 1; touch away; restart_host node3; wait $!; echo $? >status
        rm away; {RUN} --resume""",
        *FIVE,
    ).expect(1)
    assert (outcome.folder / "status").read_text() == "3\n"
    assert "--output run.h5 --resume" in (outcome.folder / "first").read_text()
    assert [each["hosts"] for each in outcome.table("launches")] == ["node[1-5]"] * 2
    assert lost(outcome) == [("node3", "fail", "direct")]
    assert listed(outcome, "good") == "node[1-2,4-5]"


def test_a_host_that_is_back_before_the_survey_is_not_cleared(cluster):
    outcome = cluster(f"{FAULTS}{RUN} --acceptance & windows 1; restart_host node1; wait", *FIVE)
    assert lost(outcome) == [("node1", "warn", "none")]
    assert (listed(outcome, "bad"), listed(outcome, "good")) == ("", "node[2-5]")


def test_ranks_that_are_killed_name_no_host(cluster):
    script = f"{RUN} --acceptance & windows 1; kill -KILL $(ranks_on node{{1..5}}); wait"
    outcome = cluster(FAULTS + script, *FIVE)
    assert [(each["kind"], each["part"]) for each in outcome.json()["findings"]] == [
        ("outage", "cluster")
    ]
    assert outcome.json()["verdict"] == "warn"


def test_relaunches_that_get_no_further_are_bounded(cluster):
    run = f"{BASE} --hosts 'node[1-3]' --acceptance".replace("200ms", "10min")
    outcome = cluster(
        f"""{FAULTS}
        {run} 2>err &
        for launch in 1 2 3; do
          until [ "$(grep -cs left: err)" = $launch ]; do sleep 0.05; done; restart_host node2
        done
        wait $!"""
    ).expect(3)
    assert len(outcome.table("launches")) == 3
    assert {host for host, _, _ in lost(outcome)} == {"node2"}
    assert outcome.json()["verdict"] == "incomplete"


@pytest.mark.parametrize("finished", [True, False])
def test_the_acceptance_job_tells_a_finished_run_from_a_stopped_one(here, tmp_path, finished):
    # Stand-ins: a run that has the time limit's warning and status 3, and an scontrol that logs.
    stop = "" if finished else "--repeat 999 & until [ -e run.h5 ]; do sleep 0.1; done; kill $!"
    stand_ins = {
        "program": f'[ $1 = run ] || exec {PROGRAM} "$@"\ntrap "" USR1\n'
        f'{PROGRAM} "$@" {stop}\nwait; kill -USR1 $PPID; sleep 0.5; exit 3',
        "scontrol": f"echo $1 >>asked; echo Command={SCRIPTS}/acceptance.sbatch",
    }
    for name, text in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "s.json").write_text("{}")
    job = "PATH=$PWD:$PATH FABRICMARK=program FABRICMARK_REQUEUES=1 SLURM_JOB_ID=7"
    here(f"{job} bash {SCRIPTS}/acceptance.sbatch s.json -o run.h5 -d lo,lo {QUICK}").expect(3)
    assert ("requeue" in (tmp_path / "asked").read_text()) != finished
    assert (tmp_path / "run.good-hosts").exists() == finished
