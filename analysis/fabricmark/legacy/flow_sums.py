"""Adds up a workload's flows, for a case that has no stored summary."""

from collections import Counter

import numpy as np
import pandas as pd

from fabricmark.file import Array, Block, ResultFile, Row
from fabricmark.flows import Flows, is_failure, keys_of, statuses_of
from fabricmark.latency import rows_of

SUMMED = ("ops", "sent_ops", "lost_ops", "src_bytes", "socket_drops")
COLUMNS = ("src", "dst", "status", "bytes", "start_seconds", "seconds", "reverse_bytes", "coarse")


def ratios(amounts: Array, wholes: Array, known: Array | bool = True) -> Array:
    result = np.full(len(amounts), np.nan)
    np.divide(amounts, wholes, out=result, where=known & (wholes > 0))
    return result


class GroupSums:
    """The bytes of groups of flows, and in each window the time from first start to last end."""

    def __init__(self, groups: int) -> None:
        self.bytes, self.seconds = np.zeros((2, groups))
        self.has_flow, self.has_ok_flow = np.zeros((2, groups), bool)
        self._start, self._end = np.full((2, groups), np.nan)

    def add(self, groups: Array, moved: Array, ok: Array, start: Array, end: Array) -> None:
        self.bytes += np.bincount(groups, moved, len(self.bytes))
        self.has_flow[groups] = True
        self.has_ok_flow[groups[ok]] = True
        if len(groups) and np.ptp(start) == 0 and np.ptp(end) == 0:
            # This is the usual case, and many times faster.
            groups, start, end = np.flatnonzero(np.bincount(groups)), start[:1], end[:1]
        np.fmin.at(self._start, groups, np.where(np.isnan(end), np.nan, start))
        np.fmax.at(self._end, groups, end)

    def close_window(self) -> Array:
        """Returns which groups were active in it."""
        seconds: Array = np.fmax(self._end - self._start, 0)
        self.seconds += seconds
        self._start[:] = self._end[:] = np.nan
        return seconds > 0

    @property
    def gbps(self) -> Array:
        return ratios(self.bytes, self.seconds, self.has_ok_flow) * 8e-9


class FlowSums:
    def __init__(self, file: ResultFile, workload: Row, repeats: list[list[Row]]) -> None:
        number, windows = workload["workload"], [it["window"] for its in repeats for it in its]
        blocks = file.blocks("flows", ("src", "dst"), windows, number)
        parts = (np.unique(keys_of(file, it["src"], it["dst"])) for it in blocks)
        keys = np.unique(np.concatenate([np.zeros(0, np.int64), *parts]))
        names, self._places = statuses_of(file)
        self.flows = flows = Flows(
            workload["op"] == "read",
            names,
            src=(keys >> 32).astype(np.int32),
            dst=keys.astype(np.int32),
            status=np.zeros(len(keys), np.int8),
            bytes=np.full(len(keys), -1),
            seconds=np.zeros(len(keys)),
            gbps=np.zeros(0),
            coarse=np.zeros(len(keys), bool),
            latency_us_mean=np.zeros(0),
        )
        self.tx, self.rx = GroupSums(file.length("endpoints")), GroupSums(file.length("endpoints"))
        self.repeats = GroupSums(len(repeats))
        self._two_way = False
        # This holds only the columns in which some flow has a value.
        self._sums: Counter[str] = Counter()
        for repeat, window in ((at, it) for at, its in enumerate(repeats) for it in its):
            for block in file.blocks("flows", COLUMNS + SUMMED, [window["window"]], number):
                # In format 1 every flow lasted as long as its window.
                implied = {"start_seconds": 0.0, "seconds": window["seconds"], "reverse_bytes": 0}
                for name in implied.keys() - block.keys():
                    block[name] = np.full(len(block["src"]), implied[name])
                self._add(
                    block, keys.searchsorted(keys_of(file, block["src"], block["dst"])), repeat
                )
            self._two_way |= bool((self.tx.close_window() & self.rx.close_window()).any())
            self.repeats.close_window()
        if workload["measure"] != "bandwidth":
            totals, counts = np.zeros((2, len(keys)))
            for rows in rows_of(
                file, "latencies", ("count", "mean_us"), windows, number, "due", True
            ):
                place = keys.searchsorted(keys_of(file, rows["rank"], rows["peer"]))
                np.add.at(totals, place, rows["mean_us"] * rows["count"])
                np.add.at(counts, place, rows["count"])
            flows.latency_us_mean = ratios(totals, counts)
        del keys
        flows.seconds[flows.seconds == 0] = np.nan
        flows.gbps = ratios(flows.bytes, flows.seconds, flows.status == 0)
        flows.gbps *= 8e-9

    def _add(self, block: Block, place: Array, repeat: int) -> None:
        flows, src, dst = self.flows, block["src"], block["dst"]
        status, moved = self._places[block["status"]], np.maximum(block["bytes"], 0)
        connected = status != flows.statuses.index("connect_failed")
        flows.status[place] = np.maximum(flows.status[place], status)
        flows.coarse[place] |= block["coarse"].astype(bool)
        flows.bytes[place] = np.maximum(flows.bytes[place], np.minimum(block["bytes"], 0)) + moved
        flows.seconds[place] += np.where(connected, np.nan_to_num(block["seconds"]), 0)
        for name in block.keys() & SUMMED:
            if (known := block[name] >= 0).any():
                self._sums[name] += int(block[name].sum(where=known))

        facts = (status == 0, block["start_seconds"], block["start_seconds"] + block["seconds"])
        self.repeats.add(np.full(len(src), repeat), moved, *facts)
        reverse = moved if flows.are_reads else np.maximum(block["reverse_bytes"], 0)
        for ends, count, which in (
            ((dst, src), reverse, (reverse > 0) | flows.are_reads),
            (
                (src, dst),
                moved - reverse,
                ((reverse < moved) | (moved == 0)) & (not flows.are_reads),
            ),
        ):
            for side, ranks in zip((self.tx, self.rx), ends, strict=True):
                side.add(*(it[which] for it in (ranks, count, *facts)))

    def figures(self) -> Row:
        flows, sums, seconds = self.flows, self._sums, self.repeats.seconds.sum()
        counts = Counter(
            dict(zip(flows.statuses, np.bincount(flows.status).tolist(), strict=False))
        )
        figures: Row = {
            "flow_count": len(flows.src),
            "failed_flows": sum(count for name, count in counts.items() if is_failure(name)),
            "starved_flows": counts["starved"],
            "unconfirmed_flows": counts["unconfirmed"],
            "coarse_flows": (flows.coarse & (flows.status == 0)).sum(),
            "sums_both_directions": self._two_way,
            "socket_drops": sums.get("socket_drops"),
            "lost_ops": sums.get("lost_ops"),
            "loss": sums["lost_ops"] / sums["sent_ops"] if sums["sent_ops"] else None,
        }
        if len(rates := flows.gbps[~np.isnan(flows.gbps)]):
            figures["flow_gbps_median"] = np.median(rates, overwrite_input=True)
            figures |= {"flow_gbps_min": rates.min(), "flow_gbps_max": rates.max()}
        if seconds and self.repeats.has_ok_flow.any():
            figures["gbps"] = self.repeats.bytes.sum() * 8e-9 / seconds
            figures["mops"] = sums["ops"] / seconds / 1e6
        if seconds and ("sent_ops" in sums or counts["unconfirmed"]):
            figures["sent_gbps"] = sums["src_bytes"] * 8e-9 / seconds
        return figures

    def endpoints(self) -> pd.DataFrame:
        rates = {"tx_gbps": self.tx.gbps, "rx_gbps": self.rx.gbps}
        return pd.DataFrame(
            rates | {"has_tx_flow": self.tx.has_flow, "has_rx_flow": self.rx.has_flow}
        )
