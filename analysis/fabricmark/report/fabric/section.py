"""The section of the fabric: the counts of its links, its picture, and its tables."""

from collections import Counter
from collections.abc import Sequence
from statistics import median

from fabricmark.findings import link_end
from fabricmark.links import CLEARED, FAULTY, NOT_CLEARED, STATES_WORST_FIRST, UNCROSSED
from fabricmark.report import text
from fabricmark.report.fabric.graph import Graph, Link
from fabricmark.report.fabric.layout import Tier, tier_name, tiers_of
from fabricmark.report.fabric.marks import Mark, marks_of
from fabricmark.report.fabric.picture import NicStates, picture
from fabricmark.report.overview import Finding
from fabricmark.report.parts import Badge, Cell, Chart, Charts, Section, Table
from fabricmark.run import Run

MOST_MARKS_LISTED = 200
# The program's line of links has this order.
COUNTED_STATES = (CLEARED, FAULTY, NOT_CLEARED, UNCROSSED)


def headline(graph: Graph, nics: NicStates) -> str:
    judged = Counter(link.state for link in graph.links if link.is_judged)
    unjudged = len(graph.links) - judged.total()
    sentences = []
    if judged:
        counts = ", ".join(f"{judged[state]:,} {state}" for state in COUNTED_STATES)
        sentences.append(f"{text.counted(judged.total(), 'link')} between switches: {counts}.")
    if unjudged:
        sentences.append(
            f"The map has {text.counted(unjudged, 'more link' if judged else 'link')} that no "
            "run judged, drawn as never seen crossed."
        )
    if graph.links:
        sentences.append("Each direction of a trunk is a link.")
    elif len(graph.switches) > 1:
        sentences.append("No link between switches was seen, and none is cleared.")
    drawn = {(nic.host, nic.device) for it in graph.switches.values() for nic in it.nics}
    if unplaced := len(nics.keys() - drawn):
        sentences.append(f"The switch is unknown for {text.counted(unplaced, 'NIC')}.")
    return " ".join(sentences)


def load_note(runs: Sequence[Run]) -> str:
    loaded = [it for run in runs for it in run.links.dropna(subset=["bytes"])["counted"]]
    counted = sum(loaded)
    summed = " The loads of all runs are added up." if len(runs) > 1 else ""
    by_flows = "what the flows of known route sent across it, so it may have carried more"
    if counted == 0:
        return f"A link's load is {by_flows}.{summed}" if loaded else ""
    others = f" Where that was not read, it is {by_flows}."
    by_counters = "A link's load is what its port counted during the run, for other jobs too."
    return by_counters + (others if counted < len(loaded) else "") + summed


def marks_table(marks: list[Mark]) -> Table:
    rows: list[list[Cell]] = [
        [
            str(number),
            Badge("faulty" if mark.is_faulty else "doubtful"),
            *(mark.label, mark.finding.fault, mark.finding.figures),
            mark.finding.record.get("alternatives") or "",
        ]
        for number, mark in enumerate(marks, 1)
    ]
    headings = (">No.", "State", "Part", "Fault", "Figure", "Other suspects")
    note = "The findings at the top of the page have the evidence and the next step."
    return Table("Marked in the picture", headings, rows, note, most_rows=MOST_MARKS_LISTED)


def tiers_table(graph: Graph, tiers: list[Tier], marks: list[Mark]) -> Table:
    missing = {trunk for mark in marks if mark.is_missing for trunk in mark.trunks}
    rows = []
    for tier in tiers:
        trunks = [it for it in graph.trunks if it.lower.tier == tier.number]
        links = [link for trunk in trunks for link in trunk.links]
        states = Counter(link.state for link in links if link.is_judged)
        loads = [link.sent for link in links if link.sent is not None]
        nics = sum(len(switch.nics) for switch in tier.switches)
        rows.append(
            [
                tier_name(tier.number),
                *(
                    f"{count:,}" if count else ""
                    for count in (len(tier.switches), nics, len(set(trunks) - missing))
                ),
                *(f"{states[state]:,}" if states else "" for state in COUNTED_STATES),
                *(text.amount(of(loads)) if loads else "" for of in (min, median, max)),
            ]
        )
    headings = (
        *("Tier", ">Switches", ">NICs", ">Trunks"),
        *(f">{state.capitalize()}" for state in COUNTED_STATES),
        *(">Least load", ">Median", ">Most"),
    )
    note = "A tier has the trunks that go up from it or stay in it. States and loads are of links."
    return Table("Tiers", headings, rows, note if graph.trunks else "")


def open_links_table(graph: Graph) -> Table:
    def order(link: Link) -> tuple[object, ...]:
        return STATES_WORST_FIRST.index(link.state), *map(text.natural, link.ends)

    links = sorted((it for it in graph.links if it.state != CLEARED), key=order)
    rows: list[list[Cell]] = [
        [
            Badge(it.state),
            link_end(*it.ends[:2]),
            link_end(*it.ends[2:]),
            it.rate,
            text.amount(it.sent),
        ]
        for it in links
    ]
    note = "For every link that a run judged: fabricmark show RUN.h5 --csv links."
    title = f"Links that are not cleared: {len(rows):,}"
    return Table(title, ("State", "From", "To", "Rate", ">Load"), rows, note)


def fabric_section(
    runs: Sequence[Run], graph: Graph, findings: list[Finding], nics: NicStates
) -> Section:
    """Draws the state that the runs leave together, with the findings that still stand."""
    if not graph.switches:
        return Section("fabric", "The fabric")
    tiers, marks = tiers_of(graph), marks_of(graph, findings)
    chart = Chart("", {"fabric": picture(graph, tiers, marks, nics)}, load_note(runs))
    tables = [marks_table(marks), tiers_table(graph, tiers, marks), open_links_table(graph)]
    return Section("fabric", "The fabric", [Charts([chart]), *tables], headline(graph, nics))
