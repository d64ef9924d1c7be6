"""`fabricmark topology`, on what the standard tools print of a simulated subnet."""

import json

from harness import LAB, PROGRAM, shell


def test_a_dump_shows_its_faults_by_itself_and_against_an_earlier_one(ib_fabric, here, tmp_path):
    script = """on-fabric ibnetdiscover >before.txt
        simulate 'Unlink "leaf3"[3]' >&2
        on-fabric ibnetdiscover >after.txt"""
    ib_fabric(script, "--narrow", "leaf2:4").expect()

    def faults(arguments):
        document = json.loads(here(f"{PROGRAM} topology --json {arguments}").expect(1).out)
        assert [len(document[key]) for key in ("switches", "nics", "links")] == [6, 8, 7]
        columns = ("severity", "kind", "switch", "port", "peer_switch", "peer_port")
        return [" ".join(each[key] for key in columns) for each in document["findings"]]

    narrow = "fail narrow_link leaf2 4 spine2 2"
    assert faults("after.txt") == [narrow, "warn missing_cable leaf3 3 spine1 3"]
    for form in ("csv", "dot"):
        plan = here(f"{PROGRAM} topology before.txt --{form}").expect(1).out
        (tmp_path / "plan").write_text(plan)
        assert faults("--plan plan after.txt") == [narrow, "fail missing_cable leaf3 3 spine1 3"]
    text = here(f"{PROGRAM} topology after.txt").expect(1).out
    assert "at worst 2:1 on leaf3" in text
    assert "the link leaf2 port 4 <-> spine2 port 2: narrow link: it runs at 1x HDR" in text


def test_a_result_without_a_map_shows_what_its_traces_crossed(as_root, here, tmp_path):
    script = f"""{PROGRAM} run -o run.h5 --hosts $CLOS_HOSTS -d data0 --transport tcp --blame \\
        --pattern pairs --schedule quick -D 100ms --warmup 50ms --send-buffer 128KiB"""
    shape = ["--leaves", "2", "--spines", "1", "--rate", "20mbit"]
    shell(tmp_path, script, [*as_root, str(LAB / "clos-cluster"), *shape, "--"])
    document = json.loads(here(f"{PROGRAM} topology --json run.h5").expect().out)
    assert [(tier["switches"], tier["nics"]) for tier in document["tiers"]] == [(2, 4), (1, 0)]
    assert [link["traced"] for link in document["links"]] == [True, True]
    here(f"{PROGRAM} topology run.h5 run.h5").refused("give it alone")


def test_bad_arguments_are_refused(here):
    here(f"{PROGRAM} topology").refused("needs a file")
    here(f"{PROGRAM} topology nowhere.txt").refused("nowhere.txt")
    here(f"{PROGRAM} topology a.txt --csv --dot").refused("excludes")
