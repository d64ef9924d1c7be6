"""Numbers and names in words."""

import math
import re
from collections.abc import Iterable
from datetime import datetime, timezone
from itertools import groupby

NULL = "\N{EN DASH}"
VERDICTS_WORST_FIRST = ("fail", "incomplete", "warn", "pass", "skipped")
# These are the words for the standings that a file stores.
STATES = {"good": "cleared", "bad": "faulty", "untested": "not cleared"}
STATES_WORST_FIRST = ("faulty", "not cleared", "cleared")


def rate_unit(gbps: float) -> tuple[str, float]:
    """Returns the unit in which a rate is at least 1, and how many of those make 1 Gb/s."""
    units = (("Gb/s", 1.0), ("Mb/s", 1e3), ("kb/s", 1e6), ("b/s", 1e9))
    return next((it for it in units if abs(gbps) * it[1] >= 0.99995), units[0])


def number(value: float | str | None, unit: str = "") -> str:
    """Writes a count in full, and anything else to four digits."""
    if isinstance(value, str):
        return value
    if value is None or not math.isfinite(value):
        return NULL
    if unit == "Gb/s" and isinstance(value, float):
        unit, factor = rate_unit(value)
        value *= factor
    if isinstance(value, int) or value == 0:
        text = f"{value:,.0f}"
    elif abs(value) < 1e-5:
        text = f"{value:.4g}"
    else:
        rounded = float(f"{value:.3e}")
        text = f"{value:,.{max(0, 3 - math.floor(math.log10(abs(rounded))))}f}"
    return text + {"": "", "%": "%", "us": " µs"}.get(unit, f" {unit}")


def percent(share: float | None, sign: str = "") -> str:
    if share is None:
        return NULL
    return f"{share * 100:{sign}.2g}%" if 0 < abs(share) < 0.01 else f"{share:{sign}.1%}"


def size(count: int) -> str:
    for power, unit in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if count >= 1 << power and count % (1 << power) == 0:
            return f"{count >> power}\N{NO-BREAK SPACE}{unit}"
    return f"{count}\N{NO-BREAK SPACE}B"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def utc(unix_ns: int) -> str:
    return datetime.fromtimestamp(unix_ns // 10**9, timezone.utc).strftime("%Y-%m-%d %H:%M:%S UTC")


def amount(count: float | None) -> str:
    """Writes a number of bytes to three digits, in the decimal units that rates have."""
    if count is None:
        return NULL
    rounded = float(f"{count:.3g}")
    power = min(int(math.log10(max(rounded, 1))) // 3, 6)
    return f"{rounded / 1000**power:g}\N{NO-BREAK SPACE}{' kMGTPE'[power].strip()}B"


def natural(name: object) -> list[str | int]:
    """Sorts gpu2 before gpu10."""
    return [int(it) if at % 2 else it for at, it in enumerate(re.split("([0-9]{1,99})", str(name)))]


def some(names: Iterable[str], most: int = 8) -> str:
    listed = list(names)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def as_ranges(names: Iterable[str], most: int = 8) -> str:
    """gpu01:mlx5_0 and gpu02:mlx5_0 become gpu[01-02]:mlx5_0."""
    families: dict[tuple[str, str, int], list[int]] = {}
    for name in dict.fromkeys(names):
        if parts := re.fullmatch(r"([^:]*?)([0-9]{1,9})([^:0-9]*(?::.*)?)", name):
            families.setdefault((parts[1], parts[3], len(parts[2])), []).append(int(parts[2]))
        else:
            families[name, "", 0] = []
    texts = []
    for (stem, tail, width), numbers in families.items():
        spans = []
        for _, members in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
            first, *rest = (f"{value:0{width}}" for _, value in members)
            spans.append(f"{first}-{rest[-1]}" if rest else first)
        inner = ",".join(spans)
        texts.append(f"{stem}[{inner}]{tail}" if len(numbers) > 1 else stem + inner + tail)
    return some(texts, most)


def moment(iso: str) -> str:
    """Takes a time as the file stores it."""
    return iso.replace("T", " ").replace("Z", " UTC")


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.3g} s"


def cut(listed: str, longest: int) -> str:
    """Ends a long list at one of its commas."""
    return listed if len(listed) <= longest else f"{listed[:longest].rpartition(',')[0]}, …"
