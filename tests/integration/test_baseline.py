"""`fabricmark-report --baseline`, on shaped links and on files with known changes."""

import shutil

import h5py
import numpy as np
import pytest
from harness import LAB, PROGRAM, mpirun, shape, shell
from large_run import append, drop_summaries, make_large
from reports import each_fixture, report, unpack

import fabricmark
from fabricmark import noise
from fabricmark.baseline import compare


def changes(old, new, outcome="regression"):
    with fabricmark.load(old) as before, fabricmark.load(new) as after:
        return [(it.figure, it.part) for it in compare(before, after).with_outcome(outcome)]


@pytest.mark.shaped
def test_a_port_that_got_slower_is_a_regression(cluster):
    def run(name, hosts):
        flags = "--devices data0 -p bisection --duration 2s --warmup 500ms --size 8KiB"
        return f"mpirun --oversubscribe -H {hosts} {PROGRAM} run {flags} -o {name}.h5\n"

    script = "".join(shape(port, 30) for port in (1, 2, 3, 4))
    script += run("old", "node1,node2,node3,node4") + run("fewer", "node1,node3")
    script += "tc qdisc del dev port3 root; ip -n node2 link set data0 mtu 1400\n" + shape(3, 10)
    folder = cluster(script + run("slow", "node2,node1,node4,node3")).folder
    old, fewer, slow = (folder / f"{name}.h5" for name in ("old", "fewer", "slow"))

    assert "0 regressions" in report(fewer, "--baseline", old, "--tolerance", "25%").expect().out
    assert "node[2,4]:data0" in fewer.with_suffix(".html").read_text().partition('id="baseline"')[2]
    outcome = report(slow, "--baseline", old, "--tolerance", "25%").expect(1)
    receivers = [line.split()[2] for line in outcome.out.splitlines() if " rx " in line]
    assert receivers == ["node3:data0"]
    with fabricmark.load(old) as before, fabricmark.load(slow) as after:
        assert ("MTU", "1500", "1400", ["node2:data0"]) in compare(
            before, after
        ).environment_changes
    report(old, "--baseline", slow, "--tolerance", "25%").expect(0)


@pytest.mark.shaped
def test_a_drop_that_collisions_would_explain_is_in_doubt_and_a_nics_own_is_not(as_root, tmp_path):
    def run(name, judging="--expect none"):
        flags = "-p explicit --flow-list '0->4,1->5,6->7' -D 1500ms --warmup 500ms"
        flags += f" --send-buffer 128KiB {judging}"
        return f"{PROGRAM} run {flags} -o {name}.h5 --hosts $CLOS_HOSTS -d data0\n"

    # At a NIC's rate, the uplink gives its two flows what a collision would, and passes retests.
    script = run("old") + "cable leaf1 spine1 slow 20mbit\n" + run("collided", "--blame")
    script += "cable leaf1 spine1 mend; cable leaf2 node8 slow 5mbit\n" + run("slow")
    lab = "--leaves 2 --spines 1 --hosts-per-leaf 4 --rate 20mbit --uplink-rate 50mbit"
    shell(tmp_path, script, [*as_root, LAB / "clos-cluster", *lab.split(), "--"]).expect()
    old, collided, slow = (tmp_path / f"{name}.h5" for name in ("old", "collided", "slow"))
    assert "0 regressions" in report(collided, "--baseline", old).expect(3).out
    nics = {part for figure, part in changes(old, slow) if figure == "NIC"}
    assert nics == {"node7:data0 tx", "node8:data0 rx"}


@each_fixture
@pytest.mark.quick
def test_a_run_equals_itself(packed, tmp_path):
    path = unpack(packed, tmp_path)
    assert "0 regressions and 0 improvements" in report(path, "--baseline", path).expect().out


@pytest.fixture
def made_up(small_run, tmp_path):
    """64 endpoints, one of them slow. Each column that is named is multiplied."""

    def make(name, slow=0, **factors):
        path = tmp_path / f"{name}.h5"
        shutil.copy(small_run, path)
        make_large(path, 64, slow)
        with h5py.File(path, "r+") as file:
            for table, factor in factors.items():
                file[f"{table}/bytes"][:] = file[f"{table}/bytes"][:] * factor
        return path

    return make


def test_one_nic_of_many_is_found_although_the_total_holds(made_up):
    old, new = made_up("old", slow=0), made_up("new", slow=43)
    assert changes(old, new) == [("NIC", "gpu005:mlx5_3 tx")]
    assert changes(old, new, "improvement") == [("NIC", "gpu000:mlx5_0 tx")]


def test_a_drop_counts_only_beyond_the_tolerance_and_the_noise(made_up):
    old = made_up("old")
    assert changes(old, made_up("slight", flows=0.97)) == []
    assert ("total", "") in changes(old, made_up("steady", flows=0.9))
    swinging = np.repeat([0.6, 1.2, 0.9, 1.2, 0.6], 20 * 64)
    noisy = made_up("noisy", flows=0.9, samples=swinging)
    assert changes(old, noisy) == []
    out = report(noisy, "--baseline", old).expect().out
    assert "unsure: " in out and "worse, but possibly by chance" in out


def test_a_drop_whose_noise_is_unknown_neither_accuses_nor_passes(made_up):
    old, new = made_up("old"), made_up("new", flows=0.5)
    for path in (old, new):
        with h5py.File(path, "r+") as file:
            for column in file["samples"].values():
                column.resize((0,))
    assert "these runs do not show its noise" in report(new, "--baseline", old).expect(3).out
    report(old, "--baseline", new).expect(0)


def scale_senders(path, lasting, by_stretch=1):
    """Multiplies each sender's rate, and its time series in each of five stretches too."""
    with h5py.File(path, "r+") as file:
        file["flows/bytes"][:] = file["flows/bytes"][:] * lasting[file["flows/src"][:]]
        factors = np.repeat(lasting * by_stretch * np.ones((5, 64)), 20, axis=0)
        file["samples/bytes"][:] = file["samples/bytes"][:] * factors.ravel()
    return path


def test_a_nic_is_held_to_the_scatter_of_nics_and_not_of_their_total(made_up):
    # The NICs trade a fifth of their rate from stretch to stretch, while the total holds.
    trading = 1 + 0.2 * np.outer([1, -1, 0, -1, 1], np.resize([1, -1], 64))
    even, uneven = np.ones(64), np.ones(64)
    uneven[9] = 0.8
    old = scale_senders(made_up("old"), even, trading)
    new = scale_senders(made_up("new"), uneven, trading)
    assert changes(old, new) == []
    assert changes(old, new, "unsure") == [("NIC", "gpu001:mlx5_1 tx")]
    steady = scale_senders(made_up("steady"), uneven)
    assert changes(made_up("calm"), steady) == [("NIC", "gpu001:mlx5_1 tx")]


def test_collisions_that_move_to_other_nics_are_no_regression(made_up):
    # In each run, another fifth of the NICs shares an uplink for the whole window.
    def collided(name, first):
        return scale_senders(made_up(name), np.where(np.arange(64) % 5 == first, 0.5, 1))

    assert changes(collided("old", 1), collided("new", 2)) == []


@pytest.mark.parametrize(
    ("degrees", "risk", "printed"),
    [(1, 0.025, 12.706), (2, 0.0005, 31.599), (8, 0.01, 2.896), (30, 0.001, 3.385)],
)
def test_students_t_is_that_of_the_tables(degrees, risk, printed):
    assert noise.students_t(degrees, risk) == pytest.approx(printed, 1e-3)


def test_the_margin_is_welchs():
    # With equal variances and counts it is Student's: t is 2.306 for 8 degrees of freedom.
    values = [98, 99, 100, 101, 102]
    students = 2.306 * (2 * 2.5 / 5) ** 0.5 / 100
    assert noise.margin(values, values, 1, 0.025) == pytest.approx(students, 1e-3)
    # The same scatter around a lower mean gives the same interval, in a cluster of any size.
    for lower in ([18, 19, 20, 21, 22], [180, 190, 200, 210, 220]):
        assert noise.margin(values, lower, 0.2, 0.025) == pytest.approx(students, 1e-3)
    assert noise.margin([100], [], 1, 0.025) is None


def test_a_steep_rise_does_not_pass_for_its_own_noise():
    assert noise.margin([10, 10, 10], [100, 200, 400], 20, 0.025) < 20 - 1


def test_a_collapse_does_not_pass_for_its_own_noise(made_up):
    collapsing = np.repeat([1, 0.05, 0.05, 0.05, 0.05], 20 * 64)
    assert ("total", "") in changes(made_up("old"), made_up("new", flows=0.24, samples=collapsing))


@pytest.mark.parametrize(("status", "figure"), [("stalled", "failed"), ("starved", "starved")])
def test_a_flow_that_no_longer_has_a_rate_is_a_regression(made_up, status, figure):
    old, new = made_up("old"), made_up("new")
    with h5py.File(new, "r+") as file:
        file["flows/status"][5] = h5py.check_enum_dtype(file["flows/status"].dtype)[status]
    assert changes(old, new) == [(f"{figure} flows", "")]


def test_the_preflights_messages_only_have_to_arrive(here):
    flags = "--transport tcp --devices lo,lo -o run.h5"
    old = here(f"{PROGRAM} check {flags}").file
    new = old.with_name("new.h5")
    shutil.copy(old, new)
    with h5py.File(new, "r+") as file:
        drop_summaries(file)
        file["flows/seconds"][:] = file["flows/seconds"][:] * 3
    assert "0 regressions" in report(new, "--baseline", old).expect().out
    with h5py.File(new, "r+") as file:
        file["flows/status"][0] = h5py.check_enum_dtype(file["flows/status"].dtype)["stalled"]
    assert changes(old, new) == [("failed flows", "")]


@pytest.fixture(scope="module")
def latency_run(tmp_path_factory):
    flags = "--transport tcp --devices lo,lo -p all_to_all --measure latency --duration 100ms"
    return shell(
        tmp_path_factory.mktemp("latency"), mpirun(2, f"{flags} --warmup 0 --repeat 3")
    ).file


@pytest.fixture
def timed(latency_run, tmp_path):
    """Each of two NICs has these numbers of samples by microseconds, in each repeat."""

    def make(name, first, second=None, repeats=1):
        path = tmp_path / f"{name}.h5"
        shutil.copy(latency_run, path)
        with h5py.File(path, "r+") as file:
            drop_summaries(file)
            file["windows/repeat"][:] = np.arange(3) % repeats
            for table in ("latencies", "histograms"):
                for column in file[table].values():
                    column.resize((0,))
            for window in range(3):
                for rank, samples in enumerate((first, second or first)):
                    ns, counts = np.array(list(samples)) * 1000, list(samples.values())
                    row = {"window": window, "rank": rank, "timed": "due"}
                    ends = {"min_us": min(samples), "max_us": max(samples)}
                    append(file, "latencies", 1, **row, **ends, count=sum(counts))
                    buckets = {"from_ns": ns, "below_ns": ns + 1, "count": counts}
                    append(file, "histograms", len(ns), **row, **buckets)
        return path

    return make


QUIET = {20: 100, 22: 890, 30: 10}


def test_a_longer_latency_is_a_regression(timed):
    old, new = timed("old", QUIET), timed("new", {2 * us: count for us, count in QUIET.items()})
    assert {("latency p50", ""), ("latency p99", "")} <= set(changes(old, new))
    assert changes(new, old) == []


def test_one_nics_longer_latency_is_found_although_the_median_holds(timed):
    new = timed("new", QUIET, {1000: 5})
    ((figure, part),) = changes(timed("old", QUIET), new)
    assert (figure, part.partition(":")[2]) == ("latency of a NIC", "lo #2 latency p50")


def test_a_busy_hosts_latency_is_in_doubt_until_repeats_agree(timed):
    busy = {21: 100, 60: 800, 2000: 100}
    figures = {("latency p50", ""), ("latency p99", "")}
    old, new = timed("old", QUIET), timed("new", busy)
    assert changes(old, new) == []
    assert figures <= set(changes(old, new, "unsure"))
    repeated = timed("before", QUIET, repeats=3), timed("after", busy, repeats=3)
    assert set(changes(*repeated)) == figures


def test_other_traffic_is_not_compared_and_does_not_pass(made_up):
    old, new = made_up("old"), made_up("new", flows=0.1)
    with h5py.File(new, "r+") as file:
        file["workloads/settings"][0] = file["workloads/settings"][0].replace(b'"write"', b'"read"')
    assert "nothing could be compared" in report(new, "--baseline", old).expect(3).out
    assert "not the same traffic: op write → read" in new.with_suffix(".html").read_text()


def test_an_incomplete_run_does_not_pass(made_up):
    old, new = made_up("old"), made_up("new")
    with h5py.File(new, "r+") as file:
        for column in file["verdicts/run"].values():
            column.resize((0,))
    assert "incomplete" in report(new, "--baseline", old).expect(3).out
