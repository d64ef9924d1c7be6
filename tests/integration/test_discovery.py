"""Discovery in a run and by `topology --discover`, against the labs' own cabling."""

import csv
import json

import pytest
from blame import TCP_FLAGS
from harness import LAB, PROGRAM, shell, table

HOSTS = "--hosts $CLOS_HOSTS -d data0"
SHORT_RUN = f"{PROGRAM} run -o run.h5 {HOSTS} --discover --transport tcp --size 16 --iterations 4"


@pytest.fixture
def clos(as_root, tmp_path):
    def run(script, options):
        lab = [*as_root, str(LAB / "clos-cluster"), *options.split(), "--"]
        return shell(tmp_path, f"cp $CLOS_CABLES cables.csv; {script}", lab)

    return run


def true_cables(folder):
    with open(folder / "cables.csv", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def true_ports(folder):
    cables = true_cables(folder)
    return {it["from"]: (it["to"], it["to_port"]) for it in cables if it["from"].startswith("node")}


def test_two_swapped_host_cables_are_named_against_the_plan(clos, tmp_path):
    script = f"{SHORT_RUN} --topology $CLOS_PLAN"
    result = clos(script, "--leaves 3 --lldp --swap node2,node5").expect(1)
    findings = table(result.file, "verdicts/findings")
    assert [(it["kind"], it["host"], it["peer_host"]) for it in findings] == [
        ("swapped_cables", "node2", "node5"),
        ("swapped_cables", "node5", "node2"),
    ]
    assert "swap the cables at leaf3 port to-node5 and leaf1 port to-node2" in result.details
    endpoints = table(result.file, "endpoints")
    ports = {it["host"]: (it["switch"], it["switch_port"]) for it in endpoints}
    assert ports == true_ports(tmp_path)
    assert {it["status"] for it in table(result.file, "flows")} == {"ok"}


@pytest.mark.shaped
def test_a_bad_trunk_is_named_by_switch_without_a_file(clos, tmp_path):
    flags = "--pattern pairs --schedule uplinks -D 400ms --warmup 300ms --cooldown 20ms"
    script = f"""cable leaf1 spine2 slow 2mbit
        {PROGRAM} run -o run.h5 {HOSTS} --discover {flags} {TCP_FLAGS}"""
    result = clos(script, "--leaves 3 --rate 20mbit --lldp")
    (finding,) = table(result.expect(1).file, "verdicts/findings")
    spine = {it["port"]: it["address"] for it in true_cables(tmp_path) if it["from"] == "spine2"}
    assert (finding["part"], finding["switch"]) == ("link", "leaf1")
    assert (finding["proof"], finding["alternatives"]) == ("experiment", "")
    assert finding["peer_port"] == spine["to-leaf1"]
    assert finding["peer_switch"] in spine.values()
    assert finding["peer_switch"] in {it["name"] for it in table(result.file, "fabric/switches")}


def test_traces_refute_a_fictitious_plan_where_no_lldpd_runs(clos, tmp_path):
    rows = [f"node{k},data0,tor{k % 3},{k}" for k in range(1, 7)]
    (tmp_path / "plan.csv").write_text("\n".join(["host,device,switch,port", *rows]))
    result = clos(f"{SHORT_RUN} --topology plan.csv", "--leaves 3").expect()
    assert "wrong_topology" in {it["kind"] for it in table(result.file, "verdicts/findings")}
    assert {it["switch"] for it in table(result.file, "endpoints")} == {""}
    assert result.out.count("systemctl start lldpd") == 1


def test_topology_discovers_ethernet_with_ranks_and_alone(clos, tmp_path):
    script = f"""{PROGRAM} topology --discover {HOSTS} --json $CLOS_PLAN >all.json &&
        on-host node3 {PROGRAM} topology --discover --json >own.json"""
    clos(script, "--leaves 2 --lldp").expect()
    found, own = (json.loads((tmp_path / name).read_text()) for name in ("all.json", "own.json"))

    def ports(fabric):
        return {it["host"]: (it["switch"], it["switch_port"]) for it in fabric["nics"]}

    assert ports(found) == true_ports(tmp_path)
    assert sorted(it["tier"] for it in found["switches"]) == [1, 1, 2, 2]
    assert found["findings"] == []
    assert ports(own) == {"node3": ("leaf2", "to-node3")}


def test_one_rank_discovers_an_infiniband_subnet_and_so_does_topology_alone(ib_fabric, tmp_path):
    script = f"""on-fabric {PROGRAM} topology --discover --json >own.json
        {PROGRAM} check -o run.h5 --hosts $IB_HOSTS"""
    shape = ["--leaves", "2", "--hosts-per-leaf", "1", "--rails", "2"]
    result = ib_fabric(script, "--nics", *shape).expect()
    leaves = {(it["host"], it["rail"]): it["switch"] for it in table(result.file, "endpoints")}
    assert leaves == {(f"node{k}", rail): f"leaf{2 * rail + k}" for k in (1, 2) for rail in (0, 1)}
    stored = {it["name"] for it in table(result.file, "fabric/switches")}
    alone = json.loads((tmp_path / "own.json").read_text())
    assert len(stored) == 6
    assert {it["name"] for it in alone["switches"]} == stored
    assert "administrator" not in result.out
