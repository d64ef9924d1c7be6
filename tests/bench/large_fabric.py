"""A made-up rail-optimised fabric of any size, in a file that `large_run` has rewritten."""

from collections import Counter
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from large_run import HOSTS_PER_SWITCH, append, device_of, host_of, switch_of

UPLINKS = 32
PORTS = 64
TRUNK_BYTES = 400 * 10**9
RATE = {"lanes": 4, "speed": "NDR", "gbps": 400}
# A cable has its lower switch and port, and then its upper switch and port.
Cable = tuple[str, str, str, str]


def cables_of(leaves: list[str], tiers: int) -> list[Cable]:
    """With three tiers, 32 leaves make a pod. Too few switches above make parallel cables."""
    pairs = []
    for number, leaf in enumerate(leaves):
        for uplink in range(UPLINKS):
            if tiers == 2:
                spines = max(len(leaves) * UPLINKS // PORTS, 1)
                pairs.append((leaf, f"spine{(number * UPLINKS // 2 + uplink) % spines}"))
            else:
                pairs.append((leaf, f"spine{number // UPLINKS}-{uplink}"))
    for pod in range(-(-len(leaves) // UPLINKS) if tiers == 3 else 0):
        for spine in range(UPLINKS):
            pairs += [(f"spine{pod}-{spine}", f"core{2 * spine + it % 2}") for it in range(UPLINKS)]
    used: Counter[str] = Counter(dict.fromkeys(leaves, HOSTS_PER_SWITCH))
    cables = []
    for lower, upper in pairs:
        used.update((lower, upper))
        cables.append((lower, str(used[lower]), upper, str(used[upper])))
    return cables


def columns_of(links: list[Cable], names: tuple[str, ...]) -> dict[str, Any]:
    return dict(zip(names, map(list, zip(*links, strict=True)), strict=True))


def add_fabric(path: Path, tiers: int) -> dict[str, Cable]:
    """Returns the cables that have a fault, by its kind. The first of the idle ones is `idle`."""
    ends = ("switch", "port", "peer_switch", "peer_port")
    with h5py.File(path, "r+") as file:
        ranks = range(len(file["endpoints/rank"]))
        leaves = list(dict.fromkeys(map(switch_of, ranks)))
        cables = cables_of(leaves, tiers)
        kinds = ("lossy", "link_errors", "narrow_link", "idle", "missing_cable")
        faults = {
            kind: cables[len(cables) * (3 * at + 1) // 14 + at] for at, kind in enumerate(kinds)
        }
        cables.remove(faults["missing_cable"])
        links = cables + [(*it[2:], *it[:2]) for it in cables]

        names = list(dict.fromkeys(it[0] for it in links))
        levels = [1 + ("leaf", "spin", "core").index(name[:4]) for name in names]
        append(file, "fabric/switches", len(names), name=names, tier=levels)
        nics = {"host": list(map(host_of, ranks)), "device": list(map(device_of, ranks))}
        places = {
            name: list(file[f"endpoints/{name}"].asstr()) for name in ("switch", "switch_port")
        }
        append(file, "fabric/nics", len(ranks), rank=ranks, **nics, **places, **RATE)
        plugged = columns_of(links, ("from", "port", "to", "to_port"))
        append(file, "fabric/cables", len(links), **plugged, **RATE)

        sent = np.random.default_rng(1).normal(TRUNK_BYTES, TRUNK_BYTES / 8, len(links))
        standings = np.full(len(links), "good", object)
        for kind in ("lossy", "link_errors"):
            standings[links.index(faults[kind])] = "bad"
        for first in (links.index(faults["idle"]) + it for it in (0, len(cables))):
            sent[first : first + 6], standings[first : first + 6] = 0, "untested"
        codes = h5py.check_enum_dtype(file["verdicts/links/standing"].dtype)
        judged = {"crossed": sent > 0, "standing": [codes[it] for it in standings], "bytes": sent}
        append(file, "verdicts/links", len(links), **columns_of(links, ends), **judged)

        for kind in (it for it in kinds if it != "idle"):
            is_cabling = kind in ("narrow_link", "missing_cable")
            found = {"severity": "warn" if is_cabling else "fail", "evidence": "made up"}
            part = {"part": "link", "direction": "both" if is_cabling else "tx"}
            append(
                file,
                "verdicts/findings",
                1,
                kind=kind,
                **found,
                **part,
                **columns_of([faults[kind]], ends),
            )
        hosts = list(dict.fromkeys(nics["host"]))
        append(file, "verdicts/hosts", len(hosts), host=hosts, standing="good")
        append(
            file,
            "verdicts/hosts",
            1,
            host=file["verdicts/findings/host"].asstr()[0],
            standing="bad",
        )
    return faults
