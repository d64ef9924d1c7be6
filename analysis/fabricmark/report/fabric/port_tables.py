"""What the ports' counters showed, and how much they could have shown."""

import math
from collections.abc import Iterator

import pandas as pd

from fabricmark.file import Row
from fabricmark.findings import joined
from fabricmark.ports import ERRORS
from fabricmark.report import text
from fabricmark.report.parts import Paragraph, Section, Table
from fabricmark.run import Run

MOST_PORTS = 20
# No error in N bits shows a rate under this over N, at 95% confidence.
BITS_PER_BOUND = 3
ERROR_HEADINGS = (
    *(">Symbol errors", ">Lost FEC blocks", ">Bad packets"),
    *(">Went down", ">Recoveries", ">Integrity errors"),
)
GAPS = {
    "saturated": "an error counter at its limit",
    "reset": "counters that were reset",
    "unread": "counters that could not be read",
}


def rate(errors: float | None, bits: float | None) -> str:
    return f"{errors / bits:.1e}" if errors and bits else ""


def rounded_up(bound: float) -> str:
    """A bound that was rounded down would claim more than the run has shown."""
    step = 10 ** (math.floor(math.log10(bound)) - 1)
    return f"{math.ceil(round(bound / step, 6)) * step:.1e}"


def error_rates(port: Row) -> list[str]:
    """Returns its errors per bit and its bound, from the counts that the program judges."""
    symbols, blocks, packets = (port[count] for count in ERRORS[:3])
    sees_every_bit = symbols is not None or blocks is not None
    bits = port["bits"] if sees_every_bit else 8 * (port["rx_bytes"] or 0)
    own = packets if port["is_infiniband"] or not sees_every_bit else blocks
    bound = rounded_up(BITS_PER_BOUND / bits) if bits and port["gap"] == "none" else ""
    return [rate(max(symbols or 0, own or 0), bits), bound]


def ends_of(port: Row) -> list[str]:
    return [
        joined(port[f"{end}switch"], port[f"{end}port"])
        if port[f"{end}switch"]
        else joined(port[f"{end}host"], port[f"{end}device"])
        for end in ("", "peer_")
    ]


def port_coverage(run: Run) -> str:
    if not (rows := run.file.rows("verdicts/ports")):
        return ""
    row = rows[-1]
    counts = [f"{row['clean']:,} clean", f"{row['with_errors']:,} with errors or a lost link"]
    if row["with_stray_errors"]:
        counts.append(f"{row['with_stray_errors']:,} with too few errors to name a link")
    counts += [f"{row[gap]:,} with {words}" for gap, words in GAPS.items() if row[gap]]
    sentence = f"Ports: {', '.join(counts)}" + (
        f" ({row['why_unread']})." if row["why_unread"] else "."
    )
    if row["ber_bound"] is None:
        return sentence
    return (
        f"{sentence} In {row['seconds']:,.1f} s, the clean ones showed a bit error rate under "
        f"{rounded_up(row['ber_bound'])} after FEC, at 95% confidence."
    )


def highest(run: Run, figures: "pd.Series[float]") -> Iterator[Row]:
    """Yields the ports whose figure is above zero, the highest first."""
    order = figures[figures > 0].sort_values(ascending=False, kind="stable").index
    return run.file.rows_of(run.ports.loc[order], "fabric/ports")


def errors_table(run: Run) -> Table:
    # A port whose counter is at its limit or was reset may have had errors that it did not count.
    is_hidden = run.ports["gap"].isin(("saturated", "reset"))
    errors = run.ports[ERRORS].astype(float).sum(axis=1) + is_hidden / 2
    rows = [
        [
            *ends_of(port),
            *(text.number(port[count]) for count in ERRORS),
            *error_rates(port),
            GAPS.get(port["gap"], ""),
        ]
        for port in highest(run, errors)
    ]
    headings = ("Port", "Far end", *ERROR_HEADINGS, ">Errors per bit", ">Bound", "May be too low")
    note = (
        "A port counts the errors in what it receives. Its bound is the lowest bit error rate that "
        "the run was long enough to show."
    )
    return Table("The ports with most errors", headings, rows, note, most_rows=MOST_PORTS)


def corrections_table(run: Run) -> Table:
    rates = run.ports["corrected_bits"].astype(float) / run.ports["bits"].astype(float)
    rows = [
        [*ends_of(it), text.number(it["corrected_bits"]), rate(it["corrected_bits"], it["bits"])]
        for it in highest(run, rates)
    ]
    headings = ("Port", "Far end", ">Corrected bits", ">Bit error rate before FEC")
    note = "Corrections are normal. Look for a port that is far above the others."
    return Table("The ports at which FEC corrected most", headings, rows, note, True, MOST_PORTS)


def ports_section(run: Run) -> Section:
    parts = (Paragraph(port_coverage(run)), errors_table(run), corrections_table(run))
    return Section("ports", "Ports' counters", [*parts])
