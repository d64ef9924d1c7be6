"""Writes result files that have only what a sign-off reads."""

import gzip
import io
import sys
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import cache

import h5py
import numpy as np
from harness import ROOT

# This makes a finished run.h5 look as if it had been stopped after its last window.
UNFINISH = f"""{sys.executable} -c 'import h5py
with h5py.File("run.h5", "r+") as file:
    verdict = file["verdicts/run/verdict"]
    verdict[-1] = h5py.check_enum_dtype(verdict.dtype)["incomplete"]'"""
START = 1_900_000_000
EMPTY_TABLES = ("launches", "flows", "totals", "verdicts/criteria", "fabric/cables", "environment")


@cache
def columns_of(table):
    """Gives each column's type and attributes, as the program wrote them."""
    whole = gzip.decompress((ROOT / "tests/data/format-4.h5.gz").read_bytes())
    with h5py.File(io.BytesIO(whole)) as file:
        return {name: (it.dtype, "null_value" in it.attrs) for name, it in file[table].items()}


def write_table(file, table, rows):
    for name, (dtype, is_nullable) in columns_of(table).items():
        cells = [row.get(name) for row in rows]
        if h5py.check_string_dtype(dtype):
            texts = [(it or "").encode() for it in cells]
            data = np.array(texts, h5py.string_dtype("utf-8", max(map(len, texts), default=0) + 1))
        elif codes := h5py.check_enum_dtype(dtype):
            data = np.array([codes.get(it, 0) for it in cells], dtype)
        else:
            null = 0 if not is_nullable else np.nan if dtype.kind == "f" else -1
            data = np.array([null if it is None else it for it in cells], dtype)
        column = file.create_dataset(f"{table}/{name}", data=data)
        if is_nullable:
            column.attrs["null_value"] = np.nan if dtype.kind == "f" else -1.0


def link_row(link):
    return dict(zip(("switch", "port", "peer_switch", "peer_port"), link, strict=True))


@dataclass
class MadeUpRun:
    """A part is "HOST", "HOST:NIC" or the four ends of a link.

    Each of `against` is (weight, part, test, least), and each of `passed` is (test, level, parts).
    A NIC is cleared unless it is among `unmeasured`, or something is held against it.
    """

    minute: int
    nics: list
    against: list = field(default_factory=list)
    passed: list = field(default_factory=list)
    unmeasured: list = field(default_factory=list)
    links: dict = field(default_factory=dict)
    minutes: int = 0
    ending: str = "finished"
    guid: str = "1"
    more: dict = field(default_factory=dict)

    def findings(self):
        for weight, part, *_ in self.against:
            host, _, device = ("", "", "") if isinstance(part, tuple) else part.partition(":")
            yield {
                **{"kind": "slow", "case": 0, "direction": "both" if host else "tx"},
                **{"host": host, "device": device, **({} if host else link_row(part))},
                "part": "nic" if device else "host" if host else "link",
                "severity": "fail" if weight == "fault" else "warn",
            }

    def evidence(self):
        parts = {"": 0}

        def number(part):
            return str(parts.setdefault(part, len(parts)))

        def row_of(part):
            ends = part if isinstance(part, tuple) else part.split(":")
            kind = {1: "host" if part else "cluster", 2: "nic", 4: "link"}[len(ends)]
            return dict(zip(("part", "name", "member", "peer", "peer_member"), (kind, *ends)))  # noqa: B905

        objections = [
            {"weight": weight, "severity": "fail" if weight == "fault" else "warn", "of_case": 0}
            | {"finding": place, "headline": f"{part} is slow", "test": test, "least": least}
            | {"needs": number(part), "holds": "" if weight == "advice" else number(part)}
            for place, (weight, part, test, least) in enumerate(self.against)
        ]
        passes = [
            {"test": test, "level": level, "parts": ",".join(map(number, its))}
            for test, level, its in self.passed
            if self.ending == "finished"
        ]
        return {"parts": list(map(row_of, parts)), "objections": objections, "passes": passes}

    def hosts(self):
        held = [(weight, part) for weight, part, *_ in self.against if isinstance(part, str)]
        standings = {nic.split(":")[0]: "good" for nic in self.nics}
        open_nics = self.nics if self.ending != "finished" else self.unmeasured
        for part in (*open_nics, *(part for weight, part in held if weight == "doubt")):
            standings[part.split(":")[0]] = "untested"
        standings |= {part.split(":")[0]: "bad" for weight, part in held if weight == "fault"}
        return [{"host": it, "standing": word, "reason": word} for it, word in standings.items()]

    def write(self, path):
        began = START + 60 * self.minute
        utc = datetime.fromtimestamp(began, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
        fails = any(weight == "fault" for weight, *_ in self.against)
        verdict = "fail" if fails else "warn" if self.against else "pass"
        clearances = [
            {"direction": direction, "ranks": str(rank)}
            | {"reference": "none" if nic in self.unmeasured else "limit"}
            for rank, nic in enumerate(self.nics)
            for direction in ("tx", "rx")
        ]
        tables = {
            **dict.fromkeys(EMPTY_TABLES, ()),
            "info": [{"started_utc": utc, "command_line": path.name, "settings": "{}"}],
            "endpoints": [
                dict(zip(("host", "device"), nic.split(":"), strict=True))
                | {"rank": rank, "guid": self.guid + nic.split(".")[0].split(":")[0], "port": 1}
                | self.more.get(nic, {})
                for rank, nic in enumerate(self.nics)
            ],
            "cases": [{"name": "pairs"}],
            "workloads": [{"transport": "rc", "measure": "bandwidth"}],
            "windows": [{"opened_unix_ns": (began + 60 * it) * 10**9} for it in (0, self.minutes)],
            "verdicts/cases": [{"verdict": verdict}],
            "verdicts/findings": list(self.findings()),
            "verdicts/clearances": clearances,
            "verdicts/links": [
                link_row(link)
                | {"case": 0, "standing": it, "crossed": bool(it)}
                | ({} if it else {"standing": "untested"})
                for link, it in self.links.items()
            ],
            "verdicts/hosts": [],
            "verdicts/run": [],
        }
        if self.ending != "killed":
            tables["verdicts/hosts"] = self.hosts()
            tables["verdicts/run"] = [
                {"verdict": "incomplete" if self.ending == "stopped" else verdict}
            ]
            tables |= {f"verdicts/{name}": it for name, it in self.evidence().items() if it}
        with h5py.File(path, "w") as file:
            file.attrs.update(format=np.bytes_("fabricmark"), format_version=4)
            for table, rows in (tables | self.more.get("tables", {})).items():
                write_table(file, table, rows)
        return path
