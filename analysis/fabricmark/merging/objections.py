"""The objections of a run: those that it stored, or else those that its findings imply."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from fabricmark.file import Row
from fabricmark.findings import fault_of, part_of
from fabricmark.merging.stored_run import Part, StoredRun

UNMEASURED = ("bypassed", "untested")
# A part that was slow must reach this share of what was expected of it.
FAILING = 0.9


class Objection(NamedTuple):
    """A row of `verdicts/objections`, with the finding and the parts that it refers to."""

    weight: str
    severity: str
    finding: Row | None
    headline: str
    next_step: str
    test: frozenset[str]
    test_text: str
    least: float | None
    needs: list[Part]
    holds: list[Part]


def objections_of(run: StoredRun) -> list[Objection]:
    if not run.file.length("verdicts/parts"):
        return list(ImpliedObjections(run))
    return [
        Objection(
            row["weight"],
            row["severity"],
            None
            if row["finding"] is None
            else run.at(run.findings[row["of_case"]], row["finding"]),
            row["headline"] or "",
            row["next_step"] or "",
            frozenset((row["test"] or "").split()),
            row["test_text"] or "",
            row["least"],
            run.parts_in(row["needs"]),
            run.parts_in(row["holds"]),
        )
        for row in run.file.rows("verdicts/objections")
    ]


def text_in(finding: Row, *columns: str) -> list[str]:
    return [finding.get(it) or "" for it in columns]


class ImpliedObjections:
    """Those of a run that was killed or has an old format. Nothing is known of what it passed."""

    def __init__(self, run: StoredRun) -> None:
        self.run = run
        self.workloads = {row["case"]: row for row in reversed(run.file.rows("workloads"))}
        self.standings = {host: row["standing"] for host, row in run.hosts.items()}
        self.nics: dict[str, set[Part]] = defaultdict(set)
        for endpoint in run.endpoints:
            self.nics[endpoint.nic.name].add(endpoint.nic)
        every = [nic for nics in self.nics.values() for nic in nics]
        self.open_nics = self.not_cleared(every) or every

    def __iter__(self) -> Iterator[Objection]:
        findings = self.run.findings
        for case in sorted(findings, key=lambda it: -1 if it is None else it):
            yield from map(self.of_finding, findings[case])
        for case, (name, verdict) in enumerate(self.run.cases):
            is_explained = any(it["severity"] == "fail" for it in findings.get(case, ()))
            if verdict["verdict"] == "fail" and not is_explained:
                yield from self.of_case(case, f'"{name}" failed: {verdict["reason"]}')

    def of_finding(self, finding: Row) -> Objection:
        kind, case, severity = finding["kind"], finding["case"], finding["severity"]
        host, direction = finding["host"] or "", finding["direction"]
        is_link = finding["part"] == "link" and not host
        names_host = finding["part"] in ("nic", "host")
        is_proven = finding.get("proof") != "none" and not finding.get("alternatives")
        is_bad = names_host and host and (not self.standings or self.standings.get(host) == "bad")
        if severity == "fail" and is_proven and kind not in UNMEASURED and (is_link or is_bad):
            weight = "fault"
        elif severity == "fail" or case is not None or kind in (*UNMEASURED, "lost_host"):
            weight = "doubt"
        else:
            weight = "advice"
        words, text = (set(), "the same check") if case is None else self.test_of(case, is_link)
        if case is None or kind in ("slow", "lossy", "corrupting"):
            words.add(kind)
        if case is not None and kind == "small_mtu":
            words.add("large")
        if case is not None and names_host and direction != "both":
            words.add(direction)
        has_rate = finding.get("unit") == "Gb/s" and finding["expected"] is not None
        parts = self.links_of(finding) if is_link else self.nics_of(finding)
        return Objection(
            weight,
            severity,
            finding,
            f"{part_of(finding)}: {fault_of(finding)}",
            finding["next_step"] or "",
            frozenset(words),
            text,
            FAILING * finding["expected"] if has_rate else None,
            parts,
            [] if weight == "advice" else self.not_cleared(parts),
        )

    def of_case(self, case: int, headline: str) -> Iterator[Objection]:
        (words, text), parts = self.test_of(case, False), self.nics_of({})
        about = ("doubt", "fail", None, headline, "run that test again")
        whole = Objection(*about, frozenset(words), text, None, parts, self.not_cleared(parts))
        yield whole
        for row in self.run.file.rows("verdicts/criteria"):
            if (row["case"], row["outcome"]) == (case, "fail") and row["limit"] is not None:
                yield whole._replace(
                    test=whole.test | {row["name"]},
                    test_text=f"{text}, with {row['name']}",
                    least=-row["limit"] if row["name"].startswith("max_") else row["limit"],
                )

    def test_of(self, case: int, of_link: bool) -> tuple[set[str], str]:
        name, _ = self.run.at(self.run.cases, case)
        workload = self.workloads[case]
        on_gpus = {f"{it}_gpu" for it in ("src", "dst") if workload.get(f"{it}_memory") == "gpu"}
        words = {workload["transport"], workload["measure"]} | (set() if of_link else on_gpus)
        memory = " with GPU memory" if on_gpus else ""
        return words, f'a test like "{name}" over {workload["transport"]}{memory}'

    def links_of(self, finding: Row) -> list[Part]:
        ends = text_in(finding, "switch", "port", "peer_switch", "peer_port")
        has_reverse = finding["direction"] == "both" and ends[2]
        return [Part("link", *ends), *([Part("link", *ends[2:], *ends[:2])] if has_reverse else [])]

    def nics_of(self, finding: Row) -> list[Part]:
        """What names no host concerns those that the run did not clear, or else all."""
        parts: list[Part] = []
        for end in ("", "peer_") if finding.get("part") == "path" else ("",):
            host, device = text_in(finding, f"{end}host", f"{end}device")
            if host and device:
                parts.append(Part("nic", host, device))
            elif host:
                parts.extend(self.nics.get(host) or [Part("host", host)])
        return parts or self.open_nics

    def not_cleared(self, parts: list[Part]) -> list[Part]:
        return [it for it in parts if not it.is_on_a_host or self.standings.get(it.name) != "good"]
