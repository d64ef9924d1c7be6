"""Made-up results of any size, in the layout of a file that the program wrote."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

RAILS = 8
HOSTS_PER_SWITCH = 32
NIC_GBPS = 390.0
SECONDS = 10.0
INTERVALS = 100
MESSAGE = 4096
SENDERS_PER_STEP = 256
# The slow NIC sends this share of what the others do.
SLOW_SHARE = 0.6
# A real run stores about so many rows for each NIC.
FACTS, CHECKS, COUNTERS = 25, 8, 20
KEPT_TABLES = ("info", "cases", "workloads", "windows")


def host_of(rank: int) -> str:
    return f"gpu{rank // RAILS:03}"


def device_of(rank: int) -> str:
    return f"mlx5_{rank % RAILS}"


def switch_of(rank: int) -> str:
    return f"leaf{rank // RAILS // HOSTS_PER_SWITCH}-{rank % RAILS}"


def write_texts(file: Any, path: str, texts: Any) -> None:
    """Replaces a text column, since h5py would cut texts to the width that it has."""
    cells = np.array([it.encode() for it in texts], bytes)
    del file[path]
    dtype = h5py.string_dtype("utf-8", cells.dtype.itemsize)
    file.create_dataset(path, data=cells.astype(dtype), maxshape=(None,), compression=1)


def change_text(file: Any, path: str, row: int, text: str) -> None:
    texts = list(file[path].asstr()[:])
    texts[row] = text
    write_texts(file, path, texts)


def append(file: Any, table: str, rows: int, **columns: Any) -> None:
    """A value stands for a whole column. Columns that are not given are null, or else zero."""
    for name, dataset in list(file[table].items()):
        if h5py.check_string_dtype(dataset.dtype):
            texts = np.broadcast_to(columns.pop(name, ""), (rows,))
            write_texts(file, dataset.name, [*dataset.asstr()[:], *texts.tolist()])
            continue
        cells = columns.pop(name, dataset.attrs.get("null_value", 0))
        if isinstance(cells, str) and (codes := h5py.check_enum_dtype(dataset.dtype)):
            cells = codes[cells]
        first = len(dataset)
        dataset.resize((first + rows,))
        dataset[first:] = np.broadcast_to(np.array(cells, dataset.dtype), (rows,))
    assert not columns, f"{table} has no columns {list(columns)}"


def drop_summaries(file: Any) -> None:
    """Makes the readers add up the windows, so that they see changes to those."""
    for table in file["summaries"].values():
        for column in table.values():
            column.resize((0,))


def empty_tables(file: Any) -> None:
    def empty(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and name.partition("/")[0] not in KEPT_TABLES:
            node.resize((0,))

    file.visititems(empty)


def add_endpoints(file: Any, count: int) -> None:
    ranks = range(count)
    hosts, devices = list(map(host_of, ranks)), list(map(device_of, ranks))
    ports = [str(rank // RAILS % HOSTS_PER_SWITCH + 1) for rank in ranks]
    places = {"rank": ranks, "rail": np.array(ranks) % RAILS, "switch_port": ports}
    places["switch"] = list(map(switch_of, ranks))
    link = {"link_layer": "InfiniBand", "link_gbps": 400, "mtu": 4096}
    append(file, "endpoints", count, host=hosts, device=devices, **places, **link)
    for fact in range(20):
        value = {"name": f"fact{fact}", "value": "same", "compared": True}
        append(file, "environment", count, host=hosts, device=devices, **value)


def add_flows(file: Any, count: int, slow: int, random: np.random.Generator) -> NDArray[Any]:
    """Returns what each rank sent. Flows scatter by 5%, and the slow rank's are its alone."""
    sent = np.zeros(count)
    fair = NIC_GBPS / 8e-9 * SECONDS / (count - RAILS) / MESSAGE
    for first in range(0, count, SENDERS_PER_STEP):
        pairs = np.arange(first * count, min(first + SENDERS_PER_STEP, count) * count)
        src, dst = np.divmod(pairs, count)
        src, dst = (it[src // RAILS != dst // RAILS] for it in (src, dst))
        ops = random.normal(fair, fair * 0.05, len(src)) * np.where(src == slow, SLOW_SHARE, 1)
        moved = ops.astype(np.int64) * MESSAGE
        counts = {"bytes": moved, "src_bytes": moved, "ops": moved // MESSAGE}
        rates = {"seconds": SECONDS, "gbps": moved * 8e-9 / SECONDS}
        append(file, "flows", len(src), src=src, dst=dst, status="ok", **counts, **rates)
        sent += np.bincount(src, moved, count)
    return sent


def add_samples(file: Any, sent: NDArray[Any]) -> None:
    step = SECONDS / INTERVALS
    for interval in range(INTERVALS):
        when = {"phase": "window", "start_seconds": interval * step, "seconds": step}
        ranks = np.arange(len(sent))
        append(file, "samples", len(sent), rank=ranks, bytes=sent // INTERVALS, **when)


def make_large(path: Path, endpoints: int, slow: int) -> None:
    """Rewrites the file of a run that has one window of one workload."""
    with h5py.File(path, "r+") as file:
        empty_tables(file)
        file["windows/seconds"][0] = SECONDS
        file["workloads/size"][0] = MESSAGE
        add_endpoints(file, endpoints)
        sent = add_flows(file, endpoints, slow, np.random.default_rng(1))
        add_samples(file, sent)
        flows = endpoints * (endpoints - RAILS)
        append(file, "totals", 1, flows=flows, gbps=sent.sum() * 8e-9 / SECONDS, seconds=SECONDS)
        part = {"host": host_of(slow), "device": device_of(slow), "direction": "tx"}
        figures = {"measured": sent[slow] * 8e-9 / SECONDS, "expected": NIC_GBPS, "unit": "Gb/s"}
        words = {"kind": "slow", "severity": "fail", "evidence": "made up", "next_step": "none"}
        append(file, "verdicts/findings", 1, case=0, **part, **figures, **words)
        for table in ("verdicts/cases", "verdicts/run"):
            append(file, table, 1, verdict="fail", reason="one NIC is slow")


def add_host_records(path: Path) -> None:
    """Adds the facts, checks and counters that `made_up_cluster` leaves out.

    The last NIC differs from the others in its first fact, and its first counter moved most.
    """
    with h5py.File(path, "r+") as file:
        nics = {it: file[f"endpoints/{it}"].asstr()[:] for it in ("host", "device")}
        count = len(nics["host"])

        def owners(each: int) -> dict[str, NDArray[Any]]:
            return {column: np.repeat(cells, each) for column, cells in nics.items()}

        def names(stem: str, each: int) -> NDArray[Any]:
            return np.tile(np.array([f"{stem}{it}" for it in range(each)], object), count)

        values = np.full(count * FACTS, "usual", object)
        values[-FACTS] = "odd"
        facts = {"name": names("fact", FACTS), "value": values, "compared": True}
        append(file, "environment", len(values), **owners(FACTS), **facts)
        checks = {"check": names("check", CHECKS), "outcome": "pass", "found": "fine"}
        append(file, "verdicts/checks", count * CHECKS, **owners(CHECKS), **checks)
        changes = np.random.default_rng(1).integers(1, 1000, count * COUNTERS)
        changes[-COUNTERS] = 1000
        moved = {"name": names("counter", COUNTERS), "meaning": "link_error", "change": changes}
        append(file, "counters", len(changes), rank=np.repeat(range(count), COUNTERS), **moved)
