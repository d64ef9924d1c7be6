"""The parts that were faulty and have since been cleared."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from fabricmark.file import Columns
from fabricmark.findings import joined
from fabricmark.report import text
from fabricmark.report.fabric.link_names import stored_ends
from fabricmark.report.overview import Finding
from fabricmark.report.parts import Section, Table
from fabricmark.report.sign_off.nic_tables import held_to, measure_of
from fabricmark.report.sign_off.states import link_name
from fabricmark.signoff import FormerFault, Nic, SignOff

MOST_FIGURES = 2


class Repairs:
    def __init__(self, merged: SignOff, figures: pd.DataFrame) -> None:
        self.merged = merged
        repaired = {it.host for it in merged.nics if it.repaired}
        self.figures = figures[figures["host"].isin(repaired)]
        self.rows_of_nics = self.figures.groupby(["run", "host", "device"]).indices
        self.runs_by_file = {it.file: it for it in merged.runs}

    def when(self, place: int) -> str:
        return f"run {place + 1}, {text.moment(self.merged.runs[place].info['started_utc'])}"

    def figures_of(self, nic: Nic, fault: FormerFault) -> str:
        """Gives the NIC's figures in the case that found the fault, or else in those it met."""
        places = self.rows_of_nics.get((fault.cleared_in + 1, nic.host, nic.device), [])
        rows: list[Any] = list(self.figures.iloc[places].dropna(subset=["figure"]).itertuples())
        record, again = fault.finding, []
        if isinstance(record, Columns) and record["case"] is not None:
            name = self.runs_by_file[record.file].case(record["case"]).name
            sides = ("both", *(("tx", "rx") if record["direction"] == "both" else ()))
            again = [
                it
                for it in rows
                if it.case_name == name and it.direction in (record["direction"], *sides)
            ]
        return "; ".join(
            f"{it.title}: {measure_of(it)} {text.number(it.figure, it.unit)}, held to {held_to(it)}"
            for it in (again or [it for it in rows if it.is_met])[:MOST_FIGURES]
        )

    def fastest_flows(self) -> dict[tuple[int, int], float]:
        """Gives the best rate across each link, by its `id` and by the run that cleared a link."""
        faults = (it.former_fault for it in self.merged.links if it.former_fault)
        fastest: dict[tuple[int, int], float] = {}
        for place in {it.cleared_in for it in faults}:
            for row in self.merged.runs[place].file.each_row("verdicts/link_rates"):
                key = id(self.merged.links_by_ends.get(stored_ends(row))), place
                fastest[key] = max(fastest.get(key, 0), row["gbps"])
        return fastest

    def row(self, part: str, fault: FormerFault, evidence: str) -> list[str]:
        words = fault.headline
        if fault.finding is not None:
            finding = Finding(fault.finding, "fail")
            words = ": ".join(filter(None, (finding.fault, finding.figures)))
        return [part, words, self.when(fault.found_in), self.when(fault.cleared_in), evidence]

    def rows(self) -> Iterator[list[str]]:
        """A host has a row of its own only if none of its NICs has one."""
        listed = set()
        for nic in self.merged.nics:
            if nic.repaired and (fault := nic.former_fault):
                listed.add(nic.host)
                name = joined(nic.host, nic.device) + (", replaced" if nic.replaced else "")
                yield self.row(name, fault, self.figures_of(nic, fault))
        for host in self.merged.hosts:
            if host.repaired and host.former_fault and host.host not in listed:
                yield self.row(host.host, host.former_fault, "")
        fastest = self.fastest_flows()
        for link in self.merged.links:
            if link.repaired and link.former_fault:
                rate = fastest.get((id(link), link.former_fault.cleared_in))
                evidence = f"a flow crossed it at {text.number(rate, 'Gb/s')}" if rate else ""
                yield self.row(link_name(link), link.former_fault, evidence)


def section(merged: SignOff, figures: pd.DataFrame) -> Section:
    headings = ("Part", "Fault", "Found in", "Cleared in", "Figures in that run")
    table = Table("", headings, list(Repairs(merged, figures).rows()))
    return Section("repaired", "Repaired", [table])
