"""Where the run ran, and how its hosts differ."""

from collections import defaultdict
from pathlib import Path

from fabricmark import environment
from fabricmark.report import text
from fabricmark.report.jobs import completion
from fabricmark.report.parts import Listing, Section, Table, case_title
from fabricmark.run import Run

MOST_VALUES = 3
PLACEMENT_COLUMNS = (
    *("host", "device", "rail", "link_gbps", "link_layer", "is_virtual", "mtu"),
    *("cores", "numa_node", "placement", "gpu_name"),
)


def placement_table(run: Run) -> Table:
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for it in run.file.each_row("endpoints", PLACEMENT_COLUMNS):
        rate = "" if it["link_gbps"] is None else f"{it['link_gbps']:g} Gb/s "
        link = f"{rate}{it['link_layer'] or ''}{', virtual' if it['is_virtual'] else ''}"
        facts = [it["device"], it["rail"], link, it["mtu"], it["cores"], it["numa_node"]]
        facts += (it["placement"], it.get("gpu_name"))
        alike[tuple(text.NULL if fact is None else str(fact) for fact in facts)].append(it["host"])
    rows = [[text.as_ranges(hosts), *facts] for facts, hosts in alike.items()]
    headings = (
        "Hosts",
        "NIC",
        ">Rail",
        "Link",
        ">MTU, B",
        "Cores",
        ">NUMA node",
        "Why there",
        "GPU",
    )
    return Table("Placement", headings, rows)


def far_ranks(run: Run, window: int) -> list[str]:
    blocks = run.file.blocks("placements", ("rank", "far"), [window])
    return [run.name_of(rank) for block in blocks for rank in block["rank"][block["far"]]]


def placement_cases_table(run: Run) -> Table:
    rows = []
    for it in run.workloads:
        far = far_ranks(run, it.case.window_numbers[-1]) if it.case.windows else []
        if far or (it.case.windows and it.case.record.get("comparison") is not None):
            rate, median = ("gbps", "Gb/s"), ("latency_us_p50", "µs at p50")
            column, unit = rate if it.measures_bandwidth else median
            figure = completion(it) if it.is_job else text.number(it.figure(column), unit)
            rows.append([case_title(it.case, it.title), text.as_ranges(far) or "none", figure])
    headings = ("Case", "Endpoints far from their NIC", ">Figure")
    return Table("Cases that differ in placement, or ran far from the NIC", headings, rows)


def differences_table(run: Run, facts: environment.Facts) -> Table:
    rows = [
        [it.name.replace("_", " "), text.as_ranges(it.owners), it.value, it.usual]
        for it in environment.differences_within(run, facts)
    ]
    note = "A NIC is compared with the others on its rail."
    return Table("Differences between hosts", ("Fact", "Where", "Value", "Most others"), rows, note)


def environment_table(facts: environment.Facts) -> Table:
    values: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for owner, its in facts.items():
        for name, value in its:
            values["NIC" if owner.device else "host", name][value] = None
    rows = [
        [of, name.replace("_", " "), text.some(seen, MOST_VALUES)]
        for (of, name), seen in values.items()
    ]
    return Table("The whole environment", ("Of", "Fact", "Values"), rows, folded=True)


def section(run: Run) -> Section:
    facts = environment.facts_of(run)
    differences = differences_table(run, facts)
    agree = (
        run.file.length("environment") and not differences and run.endpoints["host"].nunique() > 1
    )
    return Section(
        "setup",
        "Placement and environment",
        [differences, placement_table(run), placement_cases_table(run), environment_table(facts)],
        "The hosts agree in every fact that is compared." if agree else "",
    )


def provenance(run: Run) -> Section:
    info = run.info
    facts = {
        "File": f"{Path(run.file.path).name}, format {run.file.format}",
        "Started": info.get("started_utc"),
        "Command": info.get("command_line"),
        "fabricmark": f"{info.get('version')}, {info.get('build')}",
        "Launcher": info.get("launcher"),
        "Slurm job": info.get("job_id"),
        **{f"Label {name}": value for name, value in info["settings"].get("labels", {}).items()},
    }
    rows = [[name, str(value)] for name, value in facts.items() if value]
    rows += [
        ["Resumed", f"{it['started_utc']} at window {it['first_window']}, on {it['hosts']}"]
        for it in run.file.rows("launches")[1:]
    ]
    scenario = Listing("Scenario", info.get("scenario") or "")
    return Section("run", "The run", [Table("", ("", ""), rows), scenario])
