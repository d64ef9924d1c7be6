"""What a run shows apart from the luck of its routes.

Between switches, a hash decides which flows share a link, and a connection keeps its route. So one
run without repeats cannot show how much the next may lose to collisions.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fabricmark.file import Array
from fabricmark.noise import LEAST_REPEATS
from fabricmark.run import Run
from fabricmark.workload import Workload

# Among so many flows between switches, the fastest has hardly ever met another.
FLOWS_FOR_A_FREE_ROUTE = 16
# Five flows on one link lose this share of their rate.
COLLISION_MARGIN = 0.8


@dataclass(frozen=True)
class CollisionFree:
    """Rates that collisions do not lower. NaN where the workload has none."""

    fastest: float
    # This is the fastest flow between switches, though all of those may have collided.
    fastest_across: float
    # For each direction and rank, this has the fastest flow that stays on its switch.
    endpoints: dict[str, Array]


def switches_of(run: Run) -> Array:
    """Gives the same number to the ranks that share a subnet and, if it is known, a switch."""
    places = [
        ""
        if it["link_layer"] == "InfiniBand"
        else f"{run.subnets.get((it['host'], it['device']))} {it.get('switch')}"
        for it in run.file.each_row("endpoints", ("host", "device", "link_layer", "switch"))
    ]
    numbers: Array = pd.factorize(pd.Series(places))[0]
    return numbers


def has_few_flows(workload: Workload) -> bool:
    """Each NIC has one flow at a time, so that no other averages its luck out."""
    if not workload.flow_count:
        return False
    nics = int(workload.by_endpoint(f"has_{workload.limiting_sides[0]}_flow").sum())
    return workload.flow_count <= nics * int(workload.case.record.get("rounds") or 1)


def is_left_to_luck(run: Run, workload: Workload) -> bool:
    """Its flows may have collided, and it has too few repeats to show what that costs."""
    if len(workload.by_repeat("gbps")) >= LEAST_REPEATS or not has_few_flows(workload):
        return False
    src, dst = workload.flows().data_ends()
    switches = switches_of(run)
    return bool((switches[src] != switches[dst]).sum() > 1)


def collision_free_rates(run: Run, workload: Workload) -> CollisionFree:
    flows, switches = workload.flows(), switches_of(run)
    rates, (senders, receivers) = flows.gbps, flows.data_ends()
    stays = switches[senders] == switches[receivers]
    endpoints = {}
    for side, ranks in (("tx", senders), ("rx", receivers)):
        endpoints[side] = np.full(len(switches), np.nan)
        np.fmax.at(endpoints[side], ranks[stays], rates[stays])
    has_one = stays.any() or len(rates) >= FLOWS_FOR_A_FREE_ROUTE
    return CollisionFree(
        float(np.fmax.reduce(rates)) if has_one else np.nan,
        float(np.fmax.reduce(rates[~stays], initial=np.nan)),
        endpoints,
    )


def has_passed_retests(workload: Workload) -> bool:
    """Blame was free to run its slow flows alone, and found no fault."""
    settings = workload.settings
    blame = settings.get("blame")
    has_blame = settings.get("pattern") == "pairs" if blame == "auto" else bool(blame)
    return (
        has_blame
        and workload.is_alone
        and workload.case.verdict == "pass"
        and settings.get("expect") == "auto"
        and bool(settings.get("retests"))
    )
