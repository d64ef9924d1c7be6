"""Repairs in the labs, and the retests that must tell them from what is still broken."""

import gzip
import json
import re

import pytest
from harness import BRIEF, LAB, PROGRAM, ROOT, fabricmark, shape, shell, table, write_format_3
from reports import report
from test_resume import WAITS

SCENARIO = {
    "acceptance": True,
    "transport": "tcp",
    "pattern": "pairs",
    "schedule": "quick",
    "duration": "400ms",
    "warmup": "300ms",
    "cooldown": "20ms",
    "send_buffer": "128KiB",
}
RUN = f"{PROGRAM} run s.json -o run.h5 --hosts $CLOS_HOSTS -d $CLOS_DEVICES --topology cables.csv"


def repair(as_root, folder, damage, mending):
    """The retest runs in another folder, when the first run's files are gone."""
    (folder / "s.json").write_text(json.dumps(SCENARIO))
    script = f"""cp $CLOS_CABLES cables.csv; {damage}
        {RUN} --labels "rack=it's one" >first; rm s.json cables.csv
        {mending}; mkdir later; cd later
        {PROGRAM} retest ../run.h5 -o ../retest.h5"""
    lab = [*as_root, str(LAB / "clos-cluster"), "--rate", "20mbit", "--"]
    return shell(folder, script, lab)


def hosts_in(path):
    return {each["host"] for each in table(path, "endpoints")}


@pytest.mark.shaped
def test_of_two_faults_the_repaired_one_alone_is_cleared(as_root, tmp_path):
    damage = "cable leaf2 node3 slow 8mbit; cable leaf3 node6 slow 8mbit"
    mending = "cable leaf2 node3 mend; cable leaf3 node6 slow 14mbit"
    outcome = repair(as_root, tmp_path, damage, mending).expect(1)
    first, both = tmp_path / "run.h5", [tmp_path / "run.h5", tmp_path / "retest.h5"]

    def shown(*arguments):
        return fabricmark(*arguments).stdout.strip()

    assert shown("show", first, "--bad-hosts") == "node[3,6]"
    assert shown("show", first, "--good-hosts") == "node[1-2,4-5,7-8]", shown("show", first)
    assert shown("show", *both, "--bad-hosts") == "node6"
    assert shown("show", *both, "--good-hosts") == "node[1-5,7-8]"
    assert re.findall(r"nodename=(\S+) state=(\w+)", outcome.out.lower()) == [
        ("node6", "drain"),
        ("node3", "resume"),
    ]
    assert outcome.out.count("FAIL:") == 1
    assert "fabricmark-report ../run.h5 ../retest.h5" in outcome.out
    assert hosts_in(both[1]) == {f"node{number}" for number in range(1, 7)}
    assert json.loads(table(both[1], "info")[0]["settings"])["labels"] == {"rack": "it's one"}
    # 20 Mb/s carry 19.1 of TCP's payload.
    (rate,) = table(both[1], "retest/earlier_rates")
    assert rate["alone_gbps"] == pytest.approx(0.0191, rel=0.08)
    report(*both, "-o", tmp_path / "page.html").expect()
    assert "7 of 8 hosts cleared, 1 faulty" in (tmp_path / "page.html").read_text()

    def listed(*flags):
        return shown("retest", *flags, "--list-hosts")

    assert listed(first) == "node[1-6]"
    assert listed(*both) == "node[1-2,5-6]"
    assert listed(first, "--only", "node3", "--exclude", "node[1-2]") == "node[3-5,7-8]"
    assert listed(first, "--partners", "node[7-8]") == "node[3,6-8]"
    assert listed(first, "--hosts", "node[3-8]") == "node[3-8]"
    misspelt = fabricmark("retest", first, "--exclude", "nod1", "--list-hosts")
    assert "--exclude: nod1 is not among the hosts" in misspelt.stderr
    (tmp_path / "link.h5").symlink_to(first)
    for flags, phrase in [
        ([first, "-o", tmp_path / "link.h5", "--force"], "is one of the runs to retest"),
        ([first], "a new one"),
        ([both[1], "--list-hosts"], "give both files"),
        ([*both, "--only", "node3", "--list-hosts"], "--only: node3 is neither"),
        ([first, "--partners", "node6", "--list-hosts"], "have not cleared node6"),
        ([first, "--hosts", "node3", "--list-hosts"], "needs two hosts or more"),
        ([first, "--only", "node3", "--exclude", "node3", "--list-hosts"], "leaves out node3"),
        ([first, "--min-gbps", "0.001", "--list-hosts"], "unknown flag"),
    ]:
        refusal = fabricmark("retest", *flags)
        assert (refusal.returncode, refusal.stdout) == (2, ""), flags
        assert phrase in refusal.stderr


@pytest.mark.shaped
def test_a_drained_node_is_retested_in_a_reservation_and_returns_to_service(cluster, tmp_path):
    ring = {key: value for key, value in SCENARIO.items() if key != "schedule"}
    (tmp_path / "s.json").write_text(json.dumps({**ring, "pattern": "ring", "duration": "2s"}))
    script = f"""{WAITS} {"".join(shape(port, 20) for port in range(1, 6))}
        states() {{ sinfo --noheader --Node --format '%N=%T' | xargs >>states; }}
        ip -n node2 link set data0 down; ip -n node4 link set data0 down
        salloc -N5 {PROGRAM} run s.json -d data0 -o run.h5
        {PROGRAM} show run.h5 --drain | sh; states
        ip -n node2 link set data0 up

        hosts=$({PROGRAM} retest run.h5 --list-hosts)
        drained=$({PROGRAM} show run.h5 --bad-hosts)
        scontrol create reservation ReservationName=retest Nodes="$hosts" Users=root \\
          StartTime=now Duration=infinite Flags=maint,ignore_jobs
        scontrol update NodeName="$drained" State=RESUME
        sbatch --reservation retest -w "$hosts" {ROOT}/slurm/retest.sbatch run.h5 -o retest.h5
        drained
        scontrol update NodeName="$drained" State=DRAIN Reason=retested
        cat retest.drain retest.undrain | sh -e || exit
        scontrol delete ReservationName=retest; states
        cat slurm-*"""
    outcome = cluster(script, "--hosts", "5", "--slurm").expect()
    before, after = (tmp_path / "states").read_text().splitlines()
    assert re.findall(r"(\w+)=drain", before) == ["node2", "node4"]
    assert re.findall(r"(\w+)=drain", after) == ["node4"], outcome.out
    assert (tmp_path / "retest.good-hosts").read_text() == "node[1-3,5]\n"
    assert "node2" in hosts_in(tmp_path / "retest.h5")


def test_a_limit_on_the_total_needs_all_the_hosts_again(cluster, tmp_path):
    run = f"{PROGRAM} run -o run.h5 --hosts node[1-3] -d data0 --transport tcp -p ring {BRIEF}"
    cluster(f"{run} --min-total-gbps 9999", "--hosts", "3").expect(1)
    listed = fabricmark("retest", tmp_path / "run.h5", "--only", "node2", "--list-hosts")
    assert listed.stdout == "node[1-3]\n"
    assert "states a total" in listed.stderr


def test_an_old_file_has_nothing_to_retest_or_gets_one_error(tmp_path):
    old = write_format_3(tmp_path / "old.h5")
    outcome = fabricmark("retest", old, "-o", tmp_path / "new.h5")
    assert (outcome.returncode, outcome.stdout[:17]) == (0, "nothing to retest")
    old.write_bytes(gzip.decompress((ROOT / "tests/data/format-2.h5.gz").read_bytes()))
    refusal = fabricmark("retest", old, "-o", tmp_path / "new.h5")
    assert refusal.returncode == 2
    assert "old.h5: has format 2" in refusal.stderr
    assert not (tmp_path / "new.h5").exists()
