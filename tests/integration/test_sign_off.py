"""The merge of result files, in the program and in Python."""

import csv
import gzip
import json
import random
import shutil
from contextlib import ExitStack
from xml.etree import ElementTree

import pytest
from harness import BRIEF, ROOT, fabricmark, mpirun
from made_up_runs import MadeUpRun

from fabricmark import ResultError, load
from fabricmark.signoff import sign_off

NICS = [f"n{host}:{nic}" for host in (1, 2, 3) for nic in "ab"]
LINK = ("leaf1", "1", "spine1", "7")
TRACED = ("leaf1", "", "192.0.2.9", "192.0.2.1")
CABLE = {"from": "leaf1", "port": "1", "to": "spine1", "to_port": "7", "to_address": "192.0.2.1"}
FAULT = ("fault", "n1:a", "rc slow", 350)
GOOD = ("rc slow tx", 390, NICS)
PART_FIELDS = ("standing", "run", "findings", "repaired")
FIELDS = {
    "hosts": ("host", *PART_FIELDS),
    "nics": ("host", "device", "replaced", *PART_FIELDS),
    "links": ("switch", "port", "peer_switch", "peer_port", "crossed", *PART_FIELDS),
    "findings": ("severity", "first_run", "run"),
    "unjudged": ("name", "run", "verdict"),
}


def merged(*paths):
    """Returns the program's sign-off, once Python has given the same."""
    shown = fabricmark("show", *paths, "--json")
    assert shown.returncode == 0, shown.stderr
    theirs = json.loads(shown.stdout)
    with ExitStack() as stack:
        ours = sign_off(stack.enter_context(load(path)) for path in reversed(paths))
    assert len(ours.notes) == len(theirs["notes"])
    if not ours.notes:
        assert [it.file.path for it in ours.runs] == [it["path"] for it in theirs["runs"]]
    for name, fields in FIELDS.items():
        wanted = [["" if it[key] is None else it[key] for key in fields] for it in theirs[name]]
        got = [[getattr(it, key) for key in fields] for it in getattr(ours, name)]
        assert [["" if it is None else it for it in row] for row in got] == wanted, (name, paths)
    for name in ("hosts", "nics", "links"):
        wanted = [it["former_fault"]["cleared_in"] for it in theirs[name] if it["repaired"]]
        assert [it.former_fault.cleared_in for it in getattr(ours, name) if it.repaired] == wanted
    whole = vars(ours)
    for key in ("verdict", "reason", "basis"):
        assert whole[key] == (theirs[key] or ""), paths
    return theirs


def letters(parts):
    return "".join("r" if it["repaired"] else it["standing"][0] for it in parts)


def written(folder, *runs):
    return [run.write(folder / f"{number}.h5") for number, run in enumerate(runs)]


FIRST = MadeUpRun(0, NICS, [FAULT], minutes=5)
HEALTHY = MadeUpRun(0, NICS)
LONG_NAMES = [it.replace(":", ".example.org:") for it in NICS]
ABSENT = MadeUpRun(0, NICS[2:], [("fault", "192.0.2.77", "rc", None)])
ALIAS = {"host": "n1", "name": "other_names", "value": "first 192.0.2.77"}
STORIES = {
    "repaired": ([FIRST, MadeUpRun(9, NICS, passed=[GOOD])], "rgg", "pass"),
    "too slow": ([FIRST, MadeUpRun(9, NICS, passed=[("rc slow", 349, NICS)])], "bgg", "fail"),
    "overlapping": ([FIRST, MadeUpRun(3, NICS, passed=[GOOD], minutes=9)], "bgg", "fail"),
    "equal times": (
        [MadeUpRun(0, NICS, [FAULT]), MadeUpRun(0, NICS, passed=[GOOD])],
        "bgg",
        "fail",
    ),
    "in doubt": ([HEALTHY, MadeUpRun(9, NICS, [("doubt", *FAULT[1:])])], "ugg", "warn"),
    "only checked": ([HEALTHY, MadeUpRun(9, ["n1:mgmt"], unmeasured=["n1:mgmt"])], "ggg", "pass"),
    "one NIC never ran": (
        [MadeUpRun(0, NICS, unmeasured=["n2:b"]), MadeUpRun(9, NICS[::2])],
        "gug",
        "warn",
    ),
    "stopped": ([HEALTHY, MadeUpRun(9, NICS, ending="stopped")], "ggg", "incomplete"),
    "stopped, then run again": ([MadeUpRun(-9, NICS, ending="stopped"), HEALTHY], "ggg", "pass"),
    "killed with a fault": ([HEALTHY, MadeUpRun(9, NICS, [FAULT], ending="killed")], "bgg", "fail"),
    "a new NIC": (
        [HEALTHY, MadeUpRun(9, NICS, unmeasured=NICS, more={"n3:b": {"guid": "new"}})],
        "ggu",
        "warn",
    ),
    "with domains": (
        [FIRST, MadeUpRun(9, LONG_NAMES, passed=[("rc slow", 390, LONG_NAMES)])],
        "rgg",
        "pass",
    ),
    "by its interface": (
        [
            FIRST,
            MadeUpRun(
                9,
                ["n1:eth2", "n1:b"],
                passed=[("rc slow", 390, ["n1:eth2"])],
                more={"n1:eth2": {"rdma_device": "a"}},
            ),
        ],
        "rgg",
        "pass",
    ),
    "absent by its address": (
        [
            ABSENT,
            MadeUpRun(
                9, NICS, passed=[("rc", None, ["n1"])], more={"tables": {"environment": [ALIAS]}}
            ),
        ],
        "rgg",
        "pass",
    ),
    "a link of other hosts": (
        [
            MadeUpRun(0, NICS, [("fault", LINK, "rc", None)], links={LINK: "bad"}),
            MadeUpRun(9, ["x1:a"], passed=[("rc", None, [LINK])], links={LINK: "good"}),
        ],
        "gggg",
        "fail",
    ),
}


@pytest.mark.parametrize(("runs", "hosts", "verdict"), STORIES.values(), ids=STORIES)
def test_the_latest_evidence_stands(tmp_path, runs, hosts, verdict):
    whole = merged(*written(tmp_path, *runs))
    assert (letters(whole["hosts"]), whole["verdict"]) == (hosts, verdict)


RESUME = "scontrol update NodeName=n1 State=RESUME\n"
REPAIRED = MadeUpRun(9, NICS, passed=[GOOD])
DOUBT = ("doubt", "n1:b", "tcp", None)
REPAIRS = {
    "and run again": ([REPAIRED, MadeUpRun(19, NICS)], 1),
    "and left out later": ([REPAIRED, MadeUpRun(19, NICS[2:])], 1),
    "and in doubt for a while": (
        [REPAIRED, MadeUpRun(19, NICS, [DOUBT]), MadeUpRun(29, NICS, passed=[("tcp", None, NICS)])],
        1,
    ),
    "one NIC at a time": (
        [MadeUpRun(9, NICS[::2], passed=[("rc slow", 390, NICS[::2])]), MadeUpRun(19, NICS)],
        2,
    ),
    "before a doubt is answered": (
        [
            MadeUpRun(9, NICS, [DOUBT]),
            MadeUpRun(19, NICS, passed=[GOOD]),
            MadeUpRun(29, NICS, passed=[("tcp", None, NICS)]),
        ],
        3,
    ),
}


@pytest.mark.parametrize(("later", "cleared_in"), REPAIRS.values(), ids=REPAIRS)
def test_a_host_is_resumed_once_by_the_run_that_wholly_clears_it(tmp_path, later, cleared_in):
    paths = written(tmp_path, FIRST, *later)
    assert merged(*paths)["hosts"][0]["former_fault"]["cleared_in"] == cleared_in
    for last in range(1, len(paths)):
        shown = fabricmark("show", *paths[: last + 1], "--undrain")
        assert shown.stdout == (RESUME if last == cleared_in else "")
    assert ("1 other repaired host" in shown.stderr) == (cleared_in < len(later))


def any_run(chance):
    nics = chance.choice([NICS, NICS, NICS[::2], NICS[:4], LONG_NAMES])
    link = chance.choice([LINK, TRACED])
    parts = [*nics, nics[0].split(":")[0], link]
    tests = ["rc slow", "rc slow src_gpu", "tcp"]
    against = [
        (
            chance.choice(["fault", "fault", "doubt", "advice"]),
            part,
            chance.choice(tests),
            chance.choice([None, 350]),
        )
        for part in chance.sample(parts, chance.choice([0, 0, 1, 1, 2]))
    ]
    spared = [it for it in parts if it not in [part for _, part, *_ in against]]
    return MadeUpRun(
        chance.randrange(30),
        nics,
        against,
        [(it, chance.choice([300, 390, 390]), spared) for it in tests if chance.random() < 0.9],
        chance.choice([[], [], [], nics, nics[:1]]),
        {link: chance.choice(["good", "untested", None]) if link in spared else "untested"},
        chance.choice([0, 1]),
        chance.choice(["finished"] * 6 + ["stopped", "killed"]),
        more={"tables": {"fabric/cables": [CABLE] if link == LINK else []}},
    )


def test_python_and_the_program_agree_on_made_up_sequences(tmp_path):
    chance = random.Random(1)
    paths = written(tmp_path, *(any_run(chance) for _ in range(24)))
    seen = set()
    for _ in range(30):
        whole = merged(*chance.sample(paths, chance.randint(2, 5)))
        seen |= {*letters(whole["hosts"]), whole["verdict"]}
    assert seen >= {*"gbur", "fail", "warn", "pass", "incomplete"}


def test_each_format_says_in_a_sign_off_what_it_says_alone(tmp_path):
    paths = []
    for number in (1, 2, 3, 4):
        path = tmp_path / f"{number}.h5"
        path.write_bytes(gzip.decompress((ROOT / f"tests/data/format-{number}.h5.gz").read_bytes()))
        alone = json.loads(fabricmark("show", path, "--json").stdout)
        twice = merged(path, shutil.copy(path, tmp_path / "copy.h5"))
        assert (len(twice["runs"]), twice["verdict"]) == (1, alone["verdict"])
        assert "counts once" in twice["notes"][0]
        for parts in ("hosts", "links"):
            standings = [sorted(it["standing"] for it in each[parts]) for each in (alone, twice)]
            assert standings[0] == standings[1]
        paths.append(path)
    assert merged(*paths)["verdict"] == "fail"


def test_another_cluster_with_the_same_names_is_refused(tmp_path):
    paths = written(tmp_path, FIRST, MadeUpRun(9, NICS, passed=[GOOD], guid="2"))
    shown = fabricmark("show", *paths)
    assert (shown.returncode, shown.stdout) == (2, "")
    assert "1.h5: seems to be of another cluster" in shown.stderr
    with (
        load(paths[0]) as one,
        load(paths[1]) as other,
        pytest.raises(ResultError, match="cluster"),
    ):
        sign_off([one, other])


def test_each_form_of_a_sign_off(tmp_path):
    other = ("fault", "n2:b", "rc src_gpu", None)
    first = MadeUpRun(0, NICS, [FAULT, other], links={LINK: None})
    paths = written(tmp_path, first, MadeUpRun(9, NICS, passed=[GOOD]))

    def shown(*flags):
        return fabricmark("show", *reversed(paths), *flags).stdout

    assert (shown("--good-hosts"), shown("--bad-hosts")) == ("n[1,3]\n", "n2\n")
    assert shown("--undrain") == RESUME
    assert shown("--drain").startswith("scontrol update NodeName=n2 State=DRAIN 'Reason=")
    rows = csv.DictReader(shown("--csv", "hosts").splitlines())
    assert [it["standing"] for it in rows] == ["good", "bad", "good"]
    assert shown("--csv", "links").splitlines()[1] == ",leaf1,1,spine1,7,false,untested,"
    suites = ElementTree.fromstring(shown("--junit"))
    assert [(it.get("name"), it.get("failures")) for it in suites] == [
        ("run", "1"),
        ("hosts", "1"),
        ("links", "0"),
    ]
    lines = shown().splitlines()
    assert [it.split()[1] for it in lines if it.startswith("repaired")] == ["n1"]
    assert any(it.startswith("FAIL: 1 host faulty") for it in lines)
    assert max(map(len, lines)) <= 120
    for flags, words in (
        ([*paths, "--csv", "flows"], "only the tables hosts and links"),
        ([*paths, "--min-gbps", "1"], "remove the limits"),
        ([paths[0], "--undrain"], "one run shows no repair"),
    ):
        refused = fabricmark("show", *flags)
        assert (refused.returncode, refused.stdout) == (2, "")
        assert words in refused.stderr


def test_a_finished_run_is_not_resumed(here):
    run = mpirun(2, f"-d lo,lo --transport tcp {BRIEF}")
    outcome = here(f"{run} >first && cp run.h5 copy.h5 && {run} --resume")
    outcome.refused("run.h5: its run is finished", "fabricmark retest run.h5")
    assert outcome.out == ""
    assert outcome.file.read_bytes() == (outcome.folder / "copy.h5").read_bytes()
