"""Transports side by side: at their sizes, by payload and batch, and with processing."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from fabricmark.report import charts, text
from fabricmark.report.parts import Cell, Chart, Charts, Section, Table
from fabricmark.run import Run
from fabricmark.workload import Workload

LOSS_SOURCES = {
    "processing_drops": "the processing",
    "queue_drops": "the receive queue",
    "socket_drops": "the socket buffer",
    "nic_drops": "the NIC",
    "network_drops": "the network",
}


def sources_of_loss(workload: Workload) -> str:
    counts = ((workload.count(column), place) for column, place in LOSS_SOURCES.items())
    return ", ".join(f"{place}: {count:,}" for count, place in counts if count)


def grouped(
    workloads: Iterable[Workload], key: Callable[[Workload], str]
) -> dict[str, list[Workload]]:
    groups: dict[str, list[Workload]] = defaultdict(list)
    for workload in workloads:
        groups[key(workload)].append(workload)
    return groups


def other_settings(workload: Workload, *keys: str) -> str:
    """Names its test and the swept settings apart from these."""
    swept = (f"{key}={value}" for key, value in workload.case.swept.items() if key not in keys)
    return " ".join((workload.case.test, *swept))


class Comparisons:
    def __init__(self, run: Run) -> None:
        # A case that was skipped keeps its place, so that nobody takes the rest for all.
        self.workloads = [it for it in run.workloads if it.is_alone and it.measures_bandwidth]
        self.used: dict[tuple[int, str], set[str]] = defaultdict(set)
        for row in run.file.each_row("effective", name=("dpdk_driver", "processed_by")):
            if row["window"] < len(run.windows):
                self.used[run.windows[row["window"]]["case"], row["name"]].add(row["value"])

    def value(self, workload: Workload, name: str) -> str:
        return "/".join(sorted(self.used.get((workload.case.number, name), ())))

    def transport(self, workload: Workload) -> str:
        driver = self.value(workload, "dpdk_driver")
        return str(workload.record["transport"]) + (f" ({driver})" if driver else "")

    @staticmethod
    def rate(workload: Workload) -> str:
        if not workload.case.windows:
            return "not run"
        return text.number(workload.gbps) + (", failed" if workload.case.verdict == "fail" else "")

    @staticmethod
    def remark(workload: Workload) -> str:
        if workload.case.verdict != "pass":
            return workload.case.reason or workload.case.verdict
        return "the CPU was the limit" if workload.figure("generator_limited") else ""

    def by_transport(self) -> list[Workload]:
        """Returns the cases of tests that sweep the transport, and at most the size with it."""
        swept = (it for it in self.workloads if {*it.case.swept} - {"size"} == {"transport"})
        tests = grouped(swept, lambda it: it.case.test).values()
        return [
            it
            for its in tests
            if len({it.record["transport"] for it in its}) == len(its)
            for it in its
        ]

    def transport_chart(self) -> Charts:
        measured = [it for it in self.by_transport() if it.case.windows]
        labels = list(dict.fromkeys(map(self.transport, measured)))
        traces = []
        for index, (test, its) in enumerate(grouped(measured, lambda it: it.case.test).items()):
            found = {self.transport(it): it for it in its}
            row = [found.get(label) for label in labels]
            words = [
                f"{self.rate(it)} at {text.size(it.record['size'])}" if it else "" for it in row
            ]
            traces.append(charts.bars(index, test, [it.gbps if it else None for it in row], words))
        figure = charts.bar_figure(traces, "goodput, Gb/s", labels)
        return Charts([Chart("Goodput of each transport", figure)] if measured else [])

    def transport_table(self) -> Table:
        rows: list[list[Cell]] = [
            [
                *(it.case.test, self.transport(it), text.size(it.record["size"])),
                *(
                    text.number(it.figure("sent_gbps")),
                    self.rate(it),
                    text.number(it.figure("mops")),
                ),
                *(text.percent(it.figure("loss")), sources_of_loss(it)),
                *(text.percent(it.figure("busy_share")), self.remark(it)),
            ]
            for it in self.by_transport()
        ]
        headings = (
            *("Test", "Transport", ">Size", ">Sent, Gb/s", ">Arrived, Gb/s", ">Mop/s"),
            *(">Lost", "Lost in", ">Busiest worker", "Remark"),
        )
        return Table("Each transport", headings, rows)

    def batch_tables(self) -> Iterable[Table]:
        swept = (it for it in self.workloads if {"size", "batch"} <= {*it.case.swept})
        for name, its in grouped(swept, lambda it: other_settings(it, "size", "batch")).items():
            cells: dict[tuple[int, int], str] = {}
            for it in its:
                loss = f" ({text.percent(it.figure('loss'))} lost)" if it.figure("loss") else ""
                cells[it.record["size"], it.settings["batch"] or 0] = self.rate(it) + loss
            sizes, batches = (sorted(set(each)) for each in zip(*cells, strict=True))
            rows = [
                [text.size(size), *(cells.get((size, batch), "") for batch in batches)]
                for size in sizes
            ]
            headings = (">Payload", *(f">Batch {batch or 'auto'}" for batch in batches))
            measured = next((it for it in its if it.case.windows), its[0])
            yield Table(f"Gb/s over {self.transport(measured)}: {name}", headings, rows)

    def processing_table(self) -> Table:
        rows: list[list[Cell]] = []
        alike = grouped(self.workloads, lambda it: other_settings(it, "process", "process_size"))
        for its in alike.values():
            name = other_settings(its[0], "process", "process_size", "transport")
            kinds = [it.settings.get("process", "none") for it in its]
            if set(kinds) == {"none"}:
                continue
            plain = its[0].gbps if kinds[0] == "none" and not its[0].failed_flows else None
            for kind, it in zip(kinds, its, strict=True):
                limited = it.figure("processing_limited")
                # What arrived includes what went into a growing backlog.
                left = it.figure("processed_gbps") if limited else it.gbps
                gbps = None if limited is None or it.failed_flows else left
                cost = 1 - gbps / plain if gbps and plain else None
                rows.append(
                    [
                        *(name, self.transport(it)),
                        kind if kind == "none" else f"{kind} {it.settings['process_size']}",
                        *(self.value(it, "processed_by"), self.rate(it)),
                        *(text.number(it.figure("processed_gbps")), text.percent(cost)),
                        "" if limited is None else "was the limit" if limited else "kept up",
                        *(text.percent(it.figure("loss")), sources_of_loss(it), self.remark(it)),
                    ]
                )
        headings = (
            *("Test", "Transport", "Process", "Library", ">Arrived, Gb/s", ">Processed, Gb/s"),
            *(">Cost", "The processing", ">Lost", "Lost in", "Remark"),
        )
        note = "The cost is the share of the rate without processing that was lost."
        return Table("With and without processing", headings, rows, note)


def section(run: Run) -> Section:
    found = Comparisons(run)
    tables = [found.transport_table(), *found.batch_tables(), found.processing_table()]
    return Section("transports", "Transports side by side", [found.transport_chart(), *tables])
