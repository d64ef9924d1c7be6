"""The simulator's shares of a link, against what TCP gets on the same routes in the lab."""

import csv
from collections import defaultdict
from statistics import median

import pytest
from harness import BUILD, LAB, PROGRAM, shell, table

LEAVES, SPINES, HOSTS_PER_LEAF = 3, 2, 2
# TCP's goodput on a link that is shaped to 20 Mb/s.
FULL_GBPS = 0.020 * 1448 / 1514


@pytest.mark.shaped
def test_the_simulator_shares_links_as_the_lab_does(as_root, tmp_path):
    script = f"""cable leaf1 spine2 slow 5mbit; cp $CLOS_CABLES cables.csv
        {PROGRAM} run -o run.h5 --hosts $CLOS_HOSTS -d data0 --topology cables.csv --retests 1 \\
            --pattern pairs --schedule uplinks -D 2s --warmup 500ms --send-buffer 64KiB \\
            --congestion-control reno"""
    shape = f"--leaves {LEAVES} --spines {SPINES} --hosts-per-leaf {HOSTS_PER_LEAF} --rate 20mbit"
    shell(tmp_path, script, [*as_root, LAB / "clos-cluster", *shape.split(), "--"])

    def key(row):
        return row["src"], row["dst"], row["src_port"], row["dst_port"]

    run = tmp_path / "run.h5"
    with (tmp_path / "cables.csv").open() as cables:
        owners = {row["to_address"]: row["to"] for row in csv.DictReader(cables)}
    spines = {key(row): owners[row["hops"].split()[1]] for row in table(run, "traces")}
    seconds = {row["window"]: row["seconds"] for row in table(run, "windows") if not row["retest"]}
    windows = defaultdict(list)
    for row in table(run, "paths"):
        if row["window"] in seconds:
            windows[row["window"]].append(row)

    simulator = f"{BUILD}/tests/bench/blame_simulation shares {LEAVES * HOSTS_PER_LEAF}"
    predicted, measured = [], []
    for window, rows in windows.items():
        routes = " ".join(f"{row['src']} {row['dst']} {spines[key(row)]}" for row in rows)
        command = f"echo {routes} | {simulator} {HOSTS_PER_LEAF} {SPINES} leaf1 spine2 0.25"
        predicted += map(float, shell(tmp_path, command).out.split())
        measured += [row["bytes"] * 8e-9 / seconds[window] / FULL_GBPS for row in rows]

    both = list(zip(predicted, measured, strict=True))
    errors = [abs(one - other) for one, other in both]
    print(f"{len(errors)} flows: median error {median(errors):.3f}, largest {max(errors):.3f}")
    assert len(both) == 18
    assert min(predicted) < 1
    assert all(real < 0.3 for simulated, real in both if simulated <= 0.25), both
    # The simulator has no acknowledgements, which slow a few flows by queueing on the slow trunk.
    assert median(errors) < 0.1, both
