"""What a run prints by default, and how it looks on a terminal."""

import json
import re
import subprocess

import pytest
from harness import PROGRAM, fabricmark, mpirun, shape, wait_for

QUICK = "--transport tcp --devices lo,lo --duration 50ms --warmup 0 --cooldown 0"
UNITS = {"kb/s": 1e-6, "Mb/s": 1e-3, "Gb/s": 1}


def assert_fits(outcome, most):
    lines = (outcome.out + outcome.err).splitlines()
    assert len(lines) <= most, "\n".join(lines)
    assert [line for line in lines if len(line) > 120 and "scontrol" not in line] == []


def rows_of(text):
    """Each row of the table as a dict. Two or more blanks part the cells."""
    rows = []
    for line in text.splitlines():
        cells = re.split(r"  +", line.strip())
        if cells[0] == "#":
            headings = ["verdict", *cells]
        elif re.match(r"(PASS|WARN|FAIL|SKIP|PART) +\d+  ", line):
            rows.append(dict(zip(headings, cells, strict=False)))
    return rows


@pytest.mark.shaped
def test_acceptance_of_eight_hosts_with_two_faults_takes_fifty_lines(cluster):
    ports = "".join(shape(port, 4 if port == 3 else 20) for port in range(1, 9))
    flags = "-o run.h5 --hosts 'node[1-8]' -d data0 --send-buffer 128KiB --flow-timeout 500ms"
    window = "--duration 200ms --warmup 100ms --cooldown 20ms --set uplinks.size=64KiB"
    window += " --set pairs.size=64KiB --set pairs.duration=500ms --set pairs.warmup=300ms"
    # So short a window would find faults that are not there.
    for test in ("uplinks", "across rails", "full load", "integrity"):
        window += f" --set '{test}.expect=none'"
    faults = f"{ports}ip -n node6 link set data0 mtu 1400\n"
    script = f"{faults}{PROGRAM} run acceptance {flags} {window}"
    outcome = cluster(script, "--hosts", "8").expect(1)
    assert_fits(outcome, 50)
    assert len(rows_of(outcome.out)) == 10
    assert re.search(r"^faulty +node\[3,6\]$", outcome.out, re.MULTILINE), outcome.out
    assert len(re.findall(r"^FAIL  node3:data0 is slow", outcome.out, re.MULTILINE)) == 1
    assert outcome.out.splitlines()[-1].startswith("FAIL: ")
    faulty = [host for host in outcome.json()["hosts"] if host["standing"] == "bad"]
    assert all(host["next_step"].endswith("`fabricmark retest`") for host in faulty)


def test_a_sweep_of_nine_sizes_is_a_table_of_the_stored_figures(here):
    outcome = here(f"{PROGRAM} run -o run.h5 {QUICK} -p ring --size 4KiB..1MiB").expect()
    assert_fits(outcome, 30)
    rows = rows_of(outcome.out)
    assert [row["size"] for row in rows] == [f"{4 << k}KiB" for k in range(8)] + ["1MiB"]
    for row, workload in zip(rows, outcome.workloads(), strict=True):
        number, unit = row["total"].split()
        assert float(number) * UNITS[unit] == pytest.approx(workload["gbps"], rel=0.006)
    assert fabricmark("show", outcome.file).stdout == outcome.out
    # The two ranks share a host, whose line is their sum.
    assert "per host, tx" in outcome.details


def test_long_names_and_many_keys_stay_within_the_width(here, tmp_path):
    workloads = [{"name": "w" * 40, "size": ["8B", "1KiB"]}, {"name": "x", "measure": "latency"}]
    scenario = {"tests": [{"name": "a long name " * 12, "workloads": workloads}]}
    (tmp_path / "s.json").write_text(json.dumps(scenario))
    outcome = here(mpirun(2, f"s.json {QUICK} --progress off")).expect()
    assert_fits(outcome, 40)
    assert outcome.out.count("size=1KiB") == 2
    assert "lat p99" in outcome.out


def test_colour_shows_only_on_a_terminal_that_wants_it(here, tmp_path):
    def is_coloured(command, variables="TERM=xterm"):
        script = f"env -u NO_COLOR {variables} script -qec '{command}' /dev/null"
        return bool(re.search(r"\x1b\[3\dm(PASS|WARN)", here(script).expect().out))

    run = f"{PROGRAM} run -o run.h5 --force {QUICK}"
    assert is_coloured(f"{run} --verbose")
    assert is_coloured(f"{PROGRAM} show run.h5")
    assert not is_coloured(f"{PROGRAM} show run.h5", "TERM=xterm NO_COLOR=1")
    assert not is_coloured(f"{PROGRAM} show run.h5", "TERM=dumb")
    # The ranks have a terminal from mpirun, and standard error is one too.
    is_coloured(f"{run} >own; {mpirun(2, f'--force {QUICK}')} >by-mpirun")
    for name in ("own", "by-mpirun"):
        assert re.fullmatch(r"fabricmark[^\x1b]+", (tmp_path / name).read_text())


def test_a_run_is_resumed_with_verbose_though_it_began_without(background, here):
    run = f"{PROGRAM} run -o run.h5 {QUICK} --repeat 15"
    job = background(run)
    wait_for(lambda: job.rows("windows") > 0, "a window")
    job.launcher.terminate()
    assert rows_of(job.finish().expect(3).out)[0]["verdict"] == "PART"
    outcome = here(f"{run} --resume --verbose").expect()
    assert outcome.out == outcome.details


@pytest.mark.parametrize("hosts", ["gpu[001-512]", "n[1-120],r[1-9]-gpu[01-40].ib,login"])
def test_the_launch_command_of_many_hosts_is_short_and_names_them_all(hosts):
    planned = fabricmark("plan", "--hosts", hosts, "-d", "mlx5_[0-7]").stdout
    assert max(map(len, planned.splitlines())) < 400
    command = planned.partition("\nlaunch: ")[2]
    pasted = subprocess.run(
        ["bash", "-c", f"printf '%s\\n' {command}"], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    names = [f"gpu{k:03}" for k in range(1, 513)]
    if "login" in hosts:
        racks = [f"r{rack}-gpu{k:02}.ib" for rack in range(1, 10) for k in range(1, 41)]
        names = [*(f"n{k}" for k in range(1, 121)), *racks, "login"]
    assert pasted[pasted.index("-H") + 1] == ",".join(f"{name}:8" for name in names)
