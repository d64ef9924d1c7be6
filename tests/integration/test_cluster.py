"""Several hosts, as network namespaces, over TCP."""

import pytest
from harness import BRIEF, PATTERNS, PROGRAM, by_rank, ends, mpirun, preload, shape

FOUR_HOSTS = "-H node1,node2,node3,node4 --map-by node"
# Of a 1514-byte frame, TCP with timestamps leaves 1448.
TCP_SHARE = 1448 / 1514


def on_four_hosts(arguments):
    return mpirun(4, f"--devices data0 {arguments}", FOUR_HOSTS)


@pytest.mark.shaped
@pytest.mark.quick
def test_an_incast_gets_the_shaped_rate_with_default_settings(cluster):
    (workload,) = (
        cluster(shape(1, 30) + on_four_hosts("--pattern many_to_one")).expect().workloads()
    )
    assert workload["transport"] == "tcp"
    assert workload["gbps"] == pytest.approx(0.030 * TCP_SHARE, rel=0.03)


@pytest.mark.shaped
def test_a_slow_destination_does_not_slow_the_others(cluster):
    shapers = shape(2, 100) + shape(3, 10) + shape(4, 100)
    run = on_four_hosts("--pattern one_to_many --duration 8s")
    (workload,) = cluster(shapers + run).expect().workloads()
    expected = [gbps * TCP_SHARE for gbps in (0.1, 0.01, 0.1)]
    assert [flow["gbps"] for flow in workload["flows"]] == pytest.approx(expected, rel=0.03)


def test_bytes_agree_with_the_switch_and_a_read_goes_the_other_way(cluster):
    counters = "cat /sys/class/net/port[12]/statistics/rx_bytes >counters"
    outcome = cluster(f"{on_four_hosts(f'-p one_to_one --op read {BRIEF}')} && {counters}").expect()
    (flow,) = outcome.table("flows")
    from_node1, from_node2 = map(int, (outcome.folder / "counters").read_text().split())
    assert flow["src_total_bytes"] == flow["dst_total_bytes"]
    assert from_node2 == pytest.approx(flow["src_total_bytes"], rel=0.02)
    assert from_node1 < from_node2 / 100


@pytest.mark.quick
def test_a_black_hole_fails_only_its_own_flows(cluster):
    black_hole = """nft 'add table bridge lab;
        add chain bridge lab cut { type filter hook forward priority 0; };
        add rule bridge lab cut oifname "port3" drop'\n"""
    outcome = cluster(
        black_hole + on_four_hosts(f"-p all_to_all {BRIEF} --flow-timeout 1s")
    ).expect(1)
    for flow in outcome.workloads()[0]["flows"]:
        dead = 2 in (flow["src"], flow["dst"])
        assert flow["status"] == ("connect_failed" if dead else "ok")
        assert (flow["bytes"] is None) == dead
    (finding,) = outcome.json()["findings"]
    assert (finding["host"], finding["device"], finding["direction"]) == ("node3", "data0", "both")


@pytest.mark.serial
def test_a_stream_that_dies_in_the_window_is_given_up(cluster):
    run = on_four_hosts("-p bisection --duration 2s --warmup 0 --flow-timeout 1s")
    cut = (
        "while read -r line; do case $line in *left:*) sleep 1; ip link set port4 down;; esac; done"
    )
    outcome = cluster(f"set -o pipefail; {run} 2>&1 | {cut}").expect(1)
    spared, cut_off = outcome.workloads()[0]["flows"]
    assert (spared["status"], cut_off["status"]) == ("ok", "stalled")
    assert "died after" in cut_off["cause"]


@pytest.mark.quick
def test_srun_places_two_rails_on_each_host(cluster):
    run = f"srun -N4 --ntasks-per-node 2 {PROGRAM} run -o run.h5 --devices data0,mgmt0 {BRIEF}"
    outcome = cluster(f"{run} --hosts 'node[4,3,2,1]'", "--slurm").expect()
    assert "node[1-4]" in outcome.out
    endpoints = outcome.json()["endpoints"]
    seats = [(each["host"], each["device"]) for each in endpoints]
    flows = {(seats[src], seats[dst]) for src, dst in ends(outcome.workloads()[0]["flows"])}
    assert flows == {
        ((f"node{a}", device), (f"node{b}", device))
        for a, b in [(4, 3), (3, 2), (2, 1), (1, 4)]
        for device in ("data0", "mgmt0")
    }


def test_ranks_that_do_not_find_each_other_are_told_so(cluster):
    # What srun leaves a task when it offers no PMIx.
    alone = f"SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0 {PROGRAM} run"
    cluster(alone).refused("did not find each other", "--mpi=pmix", status=3)


def test_mpi_keeps_to_the_management_network_unasked(cluster):
    run = on_four_hosts(f"--pattern {','.join(PATTERNS)} {BRIEF}")
    outcome = cluster(f"unset OMPI_MCA_btl_tcp_if_include; {run}").expect()
    assert "btl_tcp_if_include=mgmt0" in outcome.json()["launcher"]
    assert [ends(each["flows"]) for each in outcome.workloads()] == list(PATTERNS.values())


def on_each_of(hosts, arguments):
    names = ",".join(f"node{number + 1}" for number in range(hosts))
    return mpirun(hosts, f"--devices data0 --size 1KiB --iterations 1 {arguments}", f"-H {names}")


def test_mpi_meets_few_hosts_even_in_an_all_to_all(cluster):
    met = "for k in {1..16}; do ip -n node$k -4 neighbour show dev mgmt0 | wc -l; done >met"
    outcome = cluster(f"{on_each_of(16, '-p all_to_all')} && {met}", "--hosts", "16").expect()
    assert len(outcome.table("flows")) == 16 * 15
    # A row and a column have six others, the tree up to four, and the head node is one more.
    counts = [int(word) for word in (outcome.folder / "met").read_text().split()]
    assert len(counts) == 16 and 7 <= min(counts) <= max(counts) <= 11


def test_two_hosts_that_mpi_cannot_join_are_named_and_not_those_that_wait_for_them(cluster):
    # The two share a row, and are no neighbours in the tree.
    cut = "ip -n node2 neighbour add 198.19.0.3 lladdr 02:00:00:00:00:01 dev mgmt0"
    outcome = cluster(f"{cut}; {on_each_of(5, '--rank-timeout 3s')}", "--hosts", "5")
    outcome.refused("cannot reach", "(node2", "(node3", status=3)


# The second is Open MPI's default, which conflicts with a list to include all the same.
@pytest.mark.parametrize(
    "choice", ["exclude = lo,data0", "exclude = 127.0.0.1/8,sppp", "include = mgmt0"]
)
def test_a_sites_own_choice_of_mpi_interfaces_is_kept(cluster, choice):
    site = f"mkdir .openmpi; echo 'btl_tcp_if_{choice}' >.openmpi/mca-params.conf"
    # Open MPI 5's mpirun reads the file for its ranks and tells them so, but srun does not.
    as_by_srun = "env -uOMPI_MCA_btl_tcp_if_{include,exclude} -uOPAL_USER_PARAMS_GIVEN"
    run = mpirun(4, f"--devices data0 {BRIEF}", f"{FOUR_HOSTS} {as_by_srun}")
    outcome = cluster(f"{site}; unset OMPI_MCA_btl_tcp_if_include; HOME=$PWD {run}")
    assert "btl_tcp_if_include" not in outcome.expect().json()["launcher"]


def test_the_labs_head_keeps_its_mac_address_when_hosts_are_deleted(cluster):
    show = "cat /sys/class/net/mgmt0/address"
    script = f"for k in 1 2 3 4; do {show}; ip link delete admin$k; done; {show}"
    assert len(set(cluster(script).expect().out.split())) == 1


def test_hosts_and_interfaces_are_never_guessed(cluster):
    cluster(mpirun(4, "", FOUR_HOSTS)).refused("several interfaces (data0, mgmt0)", "--devices")
    cluster(on_four_hosts("--hosts 'node[1-3,5]'")).refused("--hosts", "on node5", "unlisted node4")


@pytest.mark.serial
def test_clocks_that_are_hours_apart_and_drift_are_aligned(cluster, tmp_path):
    drift = f"env {preload('skewed_clock')} SKEWED_CLOCK_SECONDS=7200 SKEWED_CLOCK_PPM=20000"
    wrapper = by_rank(tmp_path, ["", drift, "unshare --time --monotonic 100000", ""])
    arguments = "--devices data0 -p one_to_many --root 1 -D 1s --warmup 0.2 --repeat 3"
    shapers = shape(1, 100) + shape(3, 100) + shape(4, 100)
    outcome = cluster(shapers + mpirun(4, arguments, f"{FOUR_HOSTS} {wrapper}")).expect()
    last = outcome.table("timing")[-4:]
    assert last[1]["clock_offset_us"] == pytest.approx(7200e6, abs=1e6)
    assert last[1]["clock_drift_ppm"] == pytest.approx(20000, rel=0.05)
    assert last[2]["clock_offset_us"] == pytest.approx(
        100000e6, abs=last[2]["clock_uncertainty_us"]
    )
    # Rank 3 has rank 0's clock, but learns so only through rank 2.
    assert last[3]["clock_offset_us"] == pytest.approx(0, abs=last[3]["clock_uncertainty_us"])
    # A receiver whose window were hours off would have counted nothing.
    for flow in outcome.workloads()[0]["flows"]:
        assert flow["gbps"] == pytest.approx(0.1 * TCP_SHARE, rel=0.1)


def test_a_byte_that_a_switch_changes_fails_validation_over_tcp(cluster):
    # With checksums left to the NIC, a virtual cable checks none.
    rule = 'oifname "port2" meta length > 1000 meta l4proto tcp @th,4000,8 set 0x55'
    outcome = cluster(
        "nft add table bridge damage\n"
        "nft add chain bridge damage pass '{ type filter hook forward priority 0; }'\n"
        f"nft add rule bridge damage pass '{rule}'\n" + on_four_hosts("--validate --iterations 50")
    ).expect(1)
    for flow in outcome.workloads()[0]["flows"]:
        assert flow["status"] == ("corrupt" if flow["dst"] == 1 else "ok")
        assert flow["dst"] != 1 or "0x55 in place of" in flow["cause"]
