"""Copies the licence of everything that the bundle takes from the distribution."""

import re
import shutil
from collections import defaultdict
from pathlib import Path

from bundle.system import BundleError, output_of

# These are compiled into the program.
HEADER_PACKAGES = ("libcli11-dev", "nlohmann-json3-dev")
COMMON = Path("/usr/share/common-licenses")


def packages_of(files: set[Path]) -> dict[Path, str]:
    # dpkg may know a file of /usr/lib as one of /lib, so this matches the end of the path.
    tails = {str(file.resolve()).removeprefix("/usr"): file for file in files}
    found = {}
    for line in output_of("dpkg-query", "--search", *(f"*{tail}" for tail in tails)).splitlines():
        package, _, path = line.partition(": ")
        if (tail := path.removeprefix("/usr")) in tails:
            found[tails[tail]] = package.partition(":")[0]
    if unknown := files - found.keys():
        raise BundleError(f"{min(unknown)} is of no package, so its licence is unknown")
    return found


def add_licences(root: Path, origins: dict[Path, Path]) -> None:
    folder = root / "share/doc/fabricmark/licences"
    folder.mkdir()
    owners = packages_of(set(origins.values()))
    contents: dict[str, list[str]] = defaultdict(list, {name: [] for name in HEADER_PACKAGES})
    for file, origin in origins.items():
        contents[owners[origin]].append(str(file.relative_to(root)))

    system = re.findall(r'^PRETTY_NAME="(.*)"', Path("/etc/os-release").read_text(), re.M)[0]
    lines = [
        f"These files come from packages of {system}, whose archive has their source.",
        "Only their names and their lists of needed libraries were changed.",
        f"PACKAGE.txt is a package's licence. The texts that it cites from {COMMON} are here too.",
    ]
    for package, files in sorted(contents.items()):
        text = Path("/usr/share/doc", package, "copyright").read_bytes()
        (folder / f"{package}.txt").write_bytes(text)
        for name in re.findall(r"common-licenses/([\w.-]*\w)", text.decode(errors="replace")):
            if (COMMON / name).exists():
                shutil.copyfile(COMMON / name, folder / name)
        source = output_of("dpkg-query", "-W", "-f=${source:Package} ${source:Version}", package)
        lines += ["", f"{package}, from the source {source}"]
        lines += [f"  {file}" for file in sorted(files) or ["(compiled into the program)"]]
    (folder / "README").write_text("\n".join(lines) + "\n")
