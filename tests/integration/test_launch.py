"""One command from the head node: self-launch, the expected inventory, and failures to start."""

import json
import shlex

import pytest
from harness import PROGRAM, ends, fabricmark, preload

QUICK = "--duration 100ms --warmup 50ms --cooldown 10ms"
RUN = f"{PROGRAM} run -o run.h5 {QUICK}"
FOUR = "--hosts 'node[1-4]' --devices data0"


def agent(*cases):
    """Puts these arms of a `case` on the host name in front of the lab's stand-in for ssh."""
    script = f'case $1 in\n{" ".join(cases)}\nesac\nexec bash /run/cluster/remote "$@"\n'
    return (
        f"printf %s {shlex.quote(script)} >agent\n"
        'export {OMPI_MCA_plm_rsh,PRTE_MCA_plm_ssh}_agent="bash $PWD/agent"\n'
    )


def hiding(host, path, cover):
    """An arm for `agent`: on this host, `cover` is mounted over `path`."""
    mount = f'mount --bind {cover} {path} && cd / && exec bash /run/cluster/remote "$@"'
    return f'{host}) exec unshare --mount bash -c {shlex.quote(mount)} - "$@";;'


def seats(outcome):
    return [(each["host"], each["device"], each["rail"]) for each in outcome.json()["endpoints"]]


def named_flows(outcome, workload=0):
    names = [f"{host}:{device}" for host, device, _ in seats(outcome)]
    return {(names[src], names[dst]) for src, dst in ends(outcome.workloads()[workload]["flows"])}


def findings(outcome, *kinds):
    found = outcome.json()["findings"]
    return [(each["kind"], each["host"], each["device"]) for each in found if each["kind"] in kinds]


@pytest.mark.quick
def test_a_scenario_runs_from_a_head_node_without_the_nic(cluster, tmp_path):
    scenario = {"hosts": "node[3,1,2]", "devices": "data0", "pattern": "ring"}
    (tmp_path / "s.json").write_text(json.dumps(scenario))
    counted = "cat /sys/class/net/port[1-4]/statistics/rx_bytes >counted"
    outcome = cluster(f"unset OMPI_MCA_btl_tcp_if_include; {RUN} s.json && {counted}").expect()
    ring = [("node3", "node1"), ("node1", "node2"), ("node2", "node3")]
    assert named_flows(outcome) == {(f"{a}:data0", f"{b}:data0") for a, b in ring}
    assert "btl_tcp_if_include=mgmt0" in outcome.json()["launcher"]
    *used, idle = map(int, (tmp_path / "counted").read_text().split())
    assert min(used) > 100 * idle
    assert outcome.err.splitlines()[-1] == "saved run.h5"


def test_plan_prints_the_command_that_run_starts(cluster, tmp_path):
    spy = f'#!/bin/bash\nprintf "%s\\n" "$0" "$@" >{tmp_path}/seen\nexec mpirun "$@"\n'
    (tmp_path / "mpirun").write_text(spy)
    (tmp_path / "mpirun").chmod(0o755)
    odd = "it's $(touch hacked); :"
    flags = f"-o run.h5 {QUICK} {FOUR} --exclude node2 --description {shlex.quote(odd)}"
    flags += " --launcher ./mpirun --launcher-args '--mca btl_tcp_if_include mgmt0'"
    outcome = cluster(f"{PROGRAM} plan {flags} >plan && {PROGRAM} run {flags}").expect()
    (line,) = [each for each in (tmp_path / "plan").read_text().splitlines() if "launch:" in each]
    seen = (tmp_path / "seen").read_text().splitlines()
    assert shlex.split(line)[1:] == seen
    for words in ("--bind-to none", "-H node1:1,node3:1,node4:1", "--mca btl_tcp_if_include mgmt0"):
        assert words in " ".join(seen)
    assert outcome.json()["settings"]["description"] == odd
    assert not (tmp_path / "hacked").exists()
    assert len(seats(cluster("rm run.h5;" + line.split("launch:")[1]).expect())) == 3


def test_dead_hosts_and_nics_are_findings_and_the_rest_are_measured(cluster):
    broken = agent(
        "node2) echo 'ssh: connect to host node2 port 22: No route to host' >&2; exit 255;;",
        "node5) exec sleep 100;;",
    )
    broken += "ip -n node3 link delete data0; ip -n node4 link set data0 down\n"
    flags = "--hosts 'node[1-6]' --devices data0,mgmt0 --from 'node[1-6]' --launch-timeout 8s"
    outcome = cluster(f"{broken} {RUN} {flags}", "--hosts", "6").expect(1)
    assert findings(outcome, "unreachable_host", "missing_nic") == [
        ("unreachable_host", "node2", None),
        ("missing_nic", "node3", "data0"),
        ("missing_nic", "node4", "data0"),
        ("unreachable_host", "node5", None),
    ]
    evidence = " ".join(each["evidence"] for each in outcome.json()["findings"])
    for cause in ("No route to host", "no device", "data0 is down", "did not answer in 8s"):
        assert cause in evidence
    assert {(device, rail) for _, device, rail in seats(outcome)} == {("data0", 0), ("mgmt0", 1)}
    # A ring has a gap on the rail where the next host has no NIC.
    rings = {"data0": [(6, 1)], "mgmt0": [(1, 3), (3, 4), (4, 6), (6, 1)]}
    assert named_flows(outcome) == {
        (f"node{a}:{nic}", f"node{b}:{nic}") for nic, ring in rings.items() for a, b in ring
    }
    assert all(flow["status"] == "ok" for flow in outcome.workloads()[0]["flows"])


def test_a_case_that_needs_the_dead_host_does_not_stop_the_others(cluster):
    flags = "--hosts 'node[1-2,9]' -d data0 -p ring,many_to_one --root node9"
    result = cluster(f"{RUN} {flags}").expect(1).json()
    assert result["cases"][0]["workloads"][0]["gbps"] > 0
    assert result["cases"][1]["verdict"] == "skipped"
    assert "node9" in result["cases"][1]["reason"]


def test_an_excluded_host_is_no_finding_and_an_address_names_a_host(cluster, tmp_path):
    (tmp_path / "hosts").write_bytes(
        b"\xef\xbb\xbf# rack 1\r\nnode1 slots=8\r\n198.19.0.2\r\nnode9\r\n"
    )
    by_address = agent('198.19.0.2) shift; set -- node2 "$@";;')
    outcome = cluster(f"{by_address} {RUN} --host-file hosts --exclude node9 -d data0").expect()
    assert [host for host, _, _ in seats(outcome)] == ["node1", "node2"]
    assert "excluded on purpose: node9" in outcome.out


def test_hosts_get_a_rank_for_each_rdma_nic_that_they_have(cluster):
    nics = agent("node1) export STRICT_DEVICES=3;;", "node2) export STRICT_DEVICES=2;;")
    exports = f"-x {preload('strict_nic')} -x STRICT_FABRIC=fabric"
    outcome = cluster(
        f"{nics} {RUN} --hosts node1,node2 --launcher-args '{exports}' --counters=off"
    )
    rails = [(host, rail) for host, _, rail in seats(outcome.expect())]
    assert rails == [("node1", 0), ("node1", 1), ("node1", 2), ("node2", 0), ("node2", 1)]


def test_the_scenario_need_only_be_on_the_head_node(cluster, tmp_path):
    for folder in ("private", "empty"):
        (tmp_path / folder).mkdir()
    (tmp_path / "private/s.json").write_text('{"pattern": "one_to_one", "size": 777}')
    hidden = agent(hiding("node*", tmp_path / "private", tmp_path / "empty"))
    outcome = cluster(f"{hidden} {RUN} private/s.json {FOUR}").expect()
    assert outcome.workloads()[0]["size"] == 777


@pytest.mark.quick
def test_without_hosts_it_runs_here_even_on_one_nic(here):
    assert len(seats(here(RUN).expect())) == 4
    alone = here(f"{RUN} --force --devices lo --json").expect()
    assert [each["device"] for each in json.loads(alone.out)["endpoints"]] == ["lo", "lo"]
    assert "no cable is tested" in alone.err


def test_a_missing_binary_and_another_version_are_explained(cluster, tmp_path):
    answer = json.dumps({"host": "node3", "build": "0.0.1, elsewhere"})
    (tmp_path / "other").write_text(f"#!/bin/sh\necho '@fabricmark-answer {answer}'\n")
    (tmp_path / "other").chmod(0o755)
    (tmp_path / "empty").mkdir()
    uneven = agent(
        hiding("node2", PROGRAM.rsplit("/", 1)[0], tmp_path / "empty"),
        hiding("node3", PROGRAM, tmp_path / "other"),
    )
    outcome = cluster(f"{uneven} {RUN} {FOUR}")
    outcome.refused(f"on node2, {PROGRAM} is missing", "on node3, fabricmark is 0.0.1", status=3)
    assert not outcome.file.exists()


@pytest.mark.parametrize(
    ("instead", "phrases"),
    [
        ("exec sleep 100", ["have not started together after 15s", "--launch-timeout"]),
        ("exit 1", ["ended with status 1 before the ranks had started"]),
        (f"exec {PROGRAM} run", ["did not find each other"]),
    ],
)
def test_a_launch_that_fails_is_explained_and_is_not_a_verdict(here, tmp_path, instead, phrases):
    launcher = tmp_path / "mpirun"
    launcher.write_text(f'#!/bin/bash\n[[ $* = *" survey "* ]] && exec mpirun "$@"\n{instead}\n')
    launcher.chmod(0o755)
    here(f"{RUN} --launcher ./mpirun --launch-timeout 3s").refused(*phrases, status=3)


def test_mistakes_that_only_the_hosts_reveal(cluster):
    cluster(f"{RUN} --hosts 'node[1-2]' -d dta0").refused("no host has dta0", '"data0"?')
    cluster(f"{RUN} --hosts 'node[8-9]'").refused("without node[8-9]", "ssh", status=3)
    cluster(f"{RUN} --hosts 'node[1-2]'").refused("several interfaces")


@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        (["--hosts", "a;id"], ["--hosts", "not a host name"]),
        (["--hosts=-oProxyCommand=x"], ["not a host name"]),
        (["--hosts", "a", "--exclude", "a"], ["--exclude", "leaves no host"]),
        (["--hosts", "a", "--host-file", "b"], ["--host-file", "keep one"]),
        (["--host-file", "absent"], ["--host-file", "absent", "No such file"]),
        (["--launcher", "ssh"], ["--launcher", "mpirun, srun"]),
        (["--launcher", "srun"], ["--launcher", "salloc"]),
        (["--launcher-args", "-x 'A"], ["--launcher-args", "not closed"]),
        (["--resume"], ["--resume", "--output"]),
        (["--soak", "1h", "--repeat", "2"], ["--soak", "repeat"]),
    ],
)
def test_bad_launch_settings_are_refused(arguments, phrases):
    refusal = fabricmark("plan", *arguments)
    assert refusal.returncode == 2
    assert all(phrase in refusal.stderr for phrase in phrases), refusal.stderr
