"""Blame on the simulated InfiniBand subnet, against its cables and ibtracert's routes."""

import csv
import json
import re
from collections import Counter
from itertools import pairwise

import pytest
from harness import PROGRAM

pytestmark = pytest.mark.shaped

SHAPE = ("--nics", "--leaves", "3", "--rate", "100mbit")
RUN = f"""cp $IB_CABLES .
    run() {{
      {PROGRAM} run -o run.h5 --hosts $IB_HOSTS --discover -p pairs --schedule quick --size 16KiB \
        --depth 8 -D 200ms --warmup 50ms --flow-timeout 300ms --progress lines
    }}
"""
# Each route is a line of `routes`, and `again.json` has the verdict of a second judgement.
AFTERWARDS = rf"""; status=$?
    on-fabric ibnetdiscover --ports | awk '/^CA/ {{print $2}}' >lids
    for from in $(cat lids); do for to in $(cat lids); do echo $from $to; done; done >pairs
    on-fabric ibtracert --ports-file pairs >routes
    {PROGRAM} show run.h5 --json --max-stall-us 1e9 >again.json
    exit $status"""


def link_between(folder, switch: str, peer: str) -> tuple[str, ...]:
    rows = csv.reader((folder / "cables.csv").read_text().splitlines())
    return next(tuple(row[:4]) for row in rows if (row[0], row[2]) == (switch, peer))


def link_of(row: dict) -> tuple[str, ...]:
    return row["switch"], row["port"], row["peer_switch"], row["peer_port"]


def routes_in(text: str) -> dict[tuple[str, str], list[str]]:
    """Returns the switches between each two hosts."""
    walks = [re.findall(r'"(\w+)[^"]*"', each)[:-1] for each in text.split("From ")[1:]]
    return {(walk[0], walk[-1]): walk[1:-1] for walk in walks}


def test_a_slow_trunk_is_named_with_both_ports(ib_fabric, tmp_path):
    outcome = ib_fabric(f"{RUN} cable leaf1 spine2 slow 10mbit; run {AFTERWARDS}", *SHAPE).expect(1)
    (finding,) = outcome.table("verdicts/findings")
    assert link_of(finding) == link_between(tmp_path, "leaf1", "spine2")
    assert (finding["kind"], finding["proof"], finding["alternatives"]) == (
        "slow",
        "experiment",
        "",
    )
    assert {it["standing"] for it in outcome.table("verdicts/hosts")} == {"good"}
    (again,) = json.loads((tmp_path / "again.json").read_text())["findings"]
    assert again["evidence"] == finding["evidence"]

    routes = routes_in((tmp_path / "routes").read_text())
    hosts = [it["host"] for it in outcome.table("endpoints")]
    for row in outcome.table("verdicts/observations"):
        assert (
            row["route"].split(" > ") == routes[hosts[row["transmitter"]], hosts[row["receiver"]]]
        )
    sent = Counter()
    for flow in outcome.table("flows"):
        route = routes[hosts[flow["src"]], hosts[flow["dst"]]]
        sent.update(dict.fromkeys(pairwise(route), flow["bytes"] or 0))
    links = [it for it in outcome.table("verdicts/links") if it["case"] == 0]
    assert +Counter({(it["switch"], it["peer_switch"]): it["bytes"] or 0 for it in links}) == +sent


def test_routes_that_change_during_a_case_accuse_and_clear_no_link(ib_fabric):
    unplug = r"until grep -qs '\[1/' err; do sleep 0.02; done; cable leaf1 spine1 unplug"
    script = f"{RUN} {{ {unplug}; }} & run 2>err; cat err >&2"
    outcome = ib_fabric(script, *SHAPE, "--routing", "minhop").expect()
    in_case = [it for it in outcome.table("verdicts/findings") if it["case"] == 0]
    assert "rerouted" in {it["kind"] for it in in_case}
    assert not [it for it in in_case if it["part"] == "link"]
    assert "leaf1" in {it["switch"] for it in outcome.table("fabric/reroutes")}
    unplugged = [
        it["standing"]
        for it in outcome.table("verdicts/links")
        if it["case"] == 0 and {it["switch"], it["peer_switch"]} == {"leaf1", "spine1"}
    ]
    assert unplugged == ["untested", "untested"]
    assert "bad" not in {it["standing"] for it in outcome.table("verdicts/hosts")}
