"""The data that `assets/fabric.js` draws. A part goes by its place in its list."""

from collections import defaultdict

from fabricmark.file import Row
from fabricmark.links import STATES_WORST_FIRST
from fabricmark.report.fabric.graph import Graph, Link, Nic, Trunk
from fabricmark.report.fabric.layout import Tier, blocks_of, tier_name
from fabricmark.report.fabric.marks import Mark

# This has the state of each NIC of the sign-off, by its host and device.
NicStates = dict[tuple[str, str], str]
NIC_CLASSES = {"cleared": "cleared", "not cleared": "open", "faulty": "faulty", None: "outside"}


def link_data(link: Link | None) -> list[object] | None:
    return [*link.ends[1::2], STATES_WORST_FIRST.index(link.state), link.sent] if link else None


def picture(graph: Graph, tiers: list[Tier], marks: list[Mark], states: NicStates) -> Row:
    switches = {it: at for at, it in enumerate(it for tier in tiers for it in tier.switches)}
    trunks = {it: at for at, it in enumerate(graph.trunks)}
    nics = {it: at for at, it in enumerate(nic for switch in switches for nic in switch.nics)}
    rates: dict[str, int] = {}

    def rate(words: str) -> int:
        return rates.setdefault(words, len(rates))

    def nic_data(nic: Nic) -> list[object]:
        state = NIC_CLASSES[states.get((nic.host, nic.device))]
        return [nic.name, nic.port, nic.id, rate(nic.rate), state]

    between: dict[tuple[int, int], list[Trunk]] = defaultdict(list)
    for trunk in trunks:
        between[trunk.lower.tier or 0, trunk.upper.tier or 0].append(trunk)
    return {
        "tiers": [
            {
                "name": tier_name(tier.number),
                "groups": [{"label": it.label, "count": len(it.switches)} for it in tier.groups],
            }
            for tier in tiers
        ],
        "switches": [[it.name, it.id, list(map(nic_data, it.nics))] for it in switches],
        "trunks": [
            [
                switches[it.lower],
                switches[it.upper],
                rate(it.links[0].rate),
                link_data(it.up),
                link_data(it.down),
            ]
            for it in trunks
        ],
        "rates": list(rates),
        "matrices": [
            {
                "lower": tier_name(lower or None),
                "upper": tier_name(upper or None),
                "blocks": [
                    {
                        "columns": [switches[it] for it in block.columns],
                        "rows": [switches[it] for it in block.rows],
                        "cells": [[trunks[it], x, y] for it, x, y in block.cells],
                    }
                    for block in blocks_of(its, switches)
                ],
            }
            for (lower, upper), its in sorted(between.items())
        ],
        "marks": [
            {
                "label": mark.label,
                "fault": mark.finding.fault,
                "state": "faulty" if mark.is_faulty else "doubtful",
                "is_missing": mark.is_missing,
                "is_switch": mark.finding.record["part"] in ("switch", "uplinks"),
                "trunks": [trunks[it] for it in mark.trunks],
                "switches": [switches[it] for it in mark.switches],
                "nics": [nics[it] for it in mark.nics],
            }
            for mark in marks
        ],
    }
