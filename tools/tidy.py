"""Runs clang-tidy on these files, but for those that have passed with the same input.

usage: tidy.py BUILD_DIR CACHE_DIR FILE...

The files of one target are joined into one text, so that their headers are parsed once. The build's
own unity files would not do: they include the sources, and some checks skip all included files.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CHECKS = ROOT / ".clang-tidy"
# readability-duplicate-include forgets the includes that it has seen at any #undef.
SEPARATOR = "#undef FABRICMARK_NEXT_FILE"


@dataclass
class Unit:
    """One compile command of the build."""

    compiler: str
    flags: list[str]
    sources: list[Path]
    headers: list[Path] = field(default_factory=list)

    def lines(self) -> list[tuple[str, str]]:
        """Each line of the joined text, with the place that it comes from."""
        joined = []
        for source in self.sources:
            numbered = enumerate([*source.read_text().split("\n"), SEPARATOR], 1)
            joined += [(line, f"{source}:{number}") for number, line in numbered]
        return joined + [(f'#include "{header}"', f"{header}:1") for header in self.headers]

    def nearness(self, header: Path) -> tuple[int, int]:
        """How many folders of the header's path the nearest sources share, and their number."""
        depths = [len(Path(os.path.commonpath([header, each])).parts) for each in self.sources]
        return max(depths), depths.count(max(depths))


def unit_of(entry: dict[str, str], build: Path) -> Unit:
    compiler, *flags = shlex.split(entry["command"])
    for option in ("-o", "-c"):
        del flags[flags.index(option) : flags.index(option) + 2]
    sources = [Path(entry["file"])]
    if sources[0].parent.name == "Unity":
        sources = list(map(Path, re.findall(r'#include "(.*)"', sources[0].read_text())))
    sources = [source.resolve() for source in sources if build not in source.resolve().parents]
    flags += sorted({f"-iquote{source.parent}" for source in sources})
    return Unit(compiler, flags, sources)


def units_for(files: list[Path], build: Path) -> list[Unit]:
    """The build's units, cut down to these files. A header goes with its nearest neighbours."""
    entries = json.loads((build / "compile_commands.json").read_text())
    units = [unit for entry in entries if (unit := unit_of(entry, build)).sources]
    for header in (file for file in files if file.suffix == ".hpp"):
        max(units, key=lambda unit: unit.nearness(header)).headers.append(header)
    for unit in units:
        unit.sources = [source for source in unit.sources if source in files]
    return [unit for unit in units if unit.sources or unit.headers]


def fingerprint(unit: Unit, joined: Path, version: bytes) -> str:
    """Covers the files, their headers and comments, the flags, the checks and the tool."""
    preprocess = [unit.compiler, *unit.flags, "-E", "-C", "-dD", str(joined)]
    source = subprocess.run(preprocess, capture_output=True, check=False).stdout
    parts = [source, joined.read_bytes(), shlex.join(unit.flags).encode(), CHECKS.read_bytes()]
    return hashlib.sha256(b"\0".join([*parts, version]).replace(bytes(ROOT), b"")).hexdigest()


def passes(unit: Unit, build: Path, cache: Path, version: bytes) -> bool:
    first = [*unit.sources, *unit.headers][0]
    joined = build / "tidy" / f"{first.relative_to(ROOT)}.joined{first.suffix.replace('h', 'c')}"
    joined.parent.mkdir(parents=True, exist_ok=True)
    lines = unit.lines()
    joined.write_text("".join(f"{line}\n" for line, _ in lines))
    stamp = cache / fingerprint(unit, joined, version)
    if stamp.exists():
        return True
    command = ["clang-tidy", f"--config-file={CHECKS}", "--quiet", str(joined), "--", *unit.flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        place = re.compile(rf"{re.escape(str(joined))}:(\d+)")
        print(place.sub(lambda at: lines[int(at[1]) - 1][1], result.stdout or result.stderr))
        return False
    stamp.touch()
    return True


def main() -> int:
    build, cache, *files = (Path(argument).resolve() for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"])
    # The longest go first, so that no core is left waiting for one at the end.
    units = sorted(units_for(files, build), key=lambda unit: -len(unit.lines()))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda unit: passes(unit, build, cache, version), units))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
