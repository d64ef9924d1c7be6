"""NCCL operations, GPU copies and the GPUs' own state."""

from fabricmark.file import Row
from fabricmark.flows import is_failure
from fabricmark.report import text
from fabricmark.report.parts import Badge, Cell, Section, Table, case_title
from fabricmark.run import Run

HOTTEST_LISTED = 8


def name_of(run: Run, stream: Row) -> str:
    ends = (stream["from_rank"], stream["to_rank"])
    if ends == (None, None):
        return run.name_of(stream["rank"])
    return " → ".join(
        "host memory" if it is None else f"the GPU of {run.name_of(it)}" for it in ends
    )


def usage_table(run: Run) -> Table:
    """Lists each GPU's hottest window, or else one in which its clocks or link were held down."""
    worst: dict[int, tuple[tuple[bool, int], list[Cell]]] = {}
    for it in run.file.each_row("gpu_usage"):
        narrow = (it["pcie_width"] or 0) < (it["best_pcie_width"] or 0)
        concern = (narrow or it["throttled"] not in (None, "power cap"), it["celsius"] or 0)
        if it["rank"] not in worst or concern > worst[it["rank"]][0]:
            link = f"Gen{it['pcie_generation']} x{it['pcie_width']}"
            link += f" of x{it['best_pcie_width']}" if it["best_pcie_width"] else ""
            figures = (text.number(it[column]) for column in ("celsius", "watts", "sm_mhz"))
            words = (link if it["pcie_width"] else "", it["throttled"] or "")
            worst[it["rank"]] = concern, [run.name_of(it["rank"]), *figures, *words]
    ranked = sorted(worst.values(), key=lambda it: it[0], reverse=True)
    rows = [row for at, (concern, row) in enumerate(ranked) if concern[0] or at < HOTTEST_LISTED]
    headings = ("GPU of", ">°C", ">Power, W", ">Clock, MHz", "PCIe", "Held down by")
    note = (
        "Those that were throttled or had a narrow link, and the hottest, each in its worst window."
    )
    return Table("The GPUs", headings, [row for row in rows if row[1] != text.NULL or row[4]], note)


def section(run: Run) -> Section:
    figures: list[list[Cell]] = []
    failures: list[list[Cell]] = []
    for it in run.workloads:
        if not it.streams:
            continue
        title = case_title(it.case, it.title)
        slowest = next((stream for stream in it.streams if stream["slowest"]), None)
        copy_gbps = slowest["gbps"] if slowest and not it.is_collective else None
        rates = map(text.number, (it.figure("algorithm_gbps"), it.figure("bus_gbps"), copy_gbps))
        figures.append(
            [Badge(it.case.verdict), title, *rates, name_of(run, slowest) if slowest else ""]
        )
        failed = (stream for stream in it.streams if is_failure(stream["status"]))
        failures += [[title, name_of(run, stream), stream["cause"] or ""] for stream in failed]
    headings = (
        "Verdict",
        "Case",
        ">Algorithm, Gb/s",
        ">Bus, Gb/s",
        ">Slowest copy, Gb/s",
        "Slowest",
    )
    note = "NCCL's figures are those of the slowest group. Divide by 8 for the GB/s of nccl-tests."
    return Section(
        "gpus",
        "Collectives and GPU copies" if figures else "GPUs",
        [
            Table("", headings, figures, note),
            Table("What failed", ("Case", "Where", "Cause"), failures),
            usage_table(run),
        ],
    )
