"""Packs a build of fabricmark with Open MPI and the other libraries, for hosts that have none."""

import argparse
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

from bundle.libraries import Libraries
from bundle.licences import add_licences
from bundle.open_mpi import add_open_mpi
from bundle.system import BundleError, output_of

HERE = Path(__file__).resolve().parent


def assemble(build: Path, root: Path) -> Libraries:
    output_of("cmake", "--install", build, "--prefix", root, "--strip")
    installed = (root / "bin/fabricmark").rename(root.parent / "installed")
    program = root / "libexec/fabricmark"
    libraries = Libraries(root)
    libraries.add(installed, program)
    add_open_mpi(root, libraries)
    add_licences(root, {file: it for file, it in libraries.origins.items() if file != program})
    libraries.prefer_hosts_drivers(program)
    libraries.set_search_paths()

    script = (HERE / "start.sh").read_text().replace("@GLIBC@", libraries.newest_needed("GLIBC"))
    for name in ("fabricmark", "mpirun", "orted"):
        (root / "bin" / name).write_text(script)
        (root / "bin" / name).chmod(0o755)
    (root / "etc").mkdir()
    (root / "etc/openmpi-mca-params.conf").write_text(
        "# Open MPI's parameters for this bundle, such as: oob_tcp_if_include = eth0\n"
    )
    return libraries


def pack_archive(root: Path, out: Path) -> Path:
    archive = out / f"{root.name}.tar.gz"
    owner = ("--owner=0", "--group=0", "--numeric-owner")
    output_of("tar", "--sort=name", *owner, "-czf", archive, "-C", root.parent, root.name)
    return archive


def pack_rpm(build: Path, root: Path, libraries: Libraries, out: Path) -> Path:
    """Its mpirun stays off the PATH, where it would hide the site's."""
    links = root.parent / "links"
    for pattern in ("bin/fabricmark*", "share/man/man1/*", "share/bash-completion/completions/*"):
        for file in root.glob(pattern):
            link = links / file.relative_to(root)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to("/opt/fabricmark" / file.relative_to(root))
    values = {"BUILD": build, "BUNDLE": root, "LINKS": links}
    releases = {family: libraries.newest_needed(family) for family in ("GLIBC", "GLIBCXX")}
    config = root.parent / "rpm.cmake"
    config.write_text(
        "".join(f"set({name} [[{value}]])\n" for name, value in (values | releases).items())
        + (HERE / "rpm.cmake").read_text()
    )
    output_of("cpack", "--config", config, "-B", root.parent / "rpm")
    [package] = root.parent.glob("rpm/*.rpm")
    return Path(shutil.copy(package, out))


def make(build: Path, out: Path, with_rpm: bool) -> None:
    if not (build / "fabricmark").is_file():
        raise BundleError(f"{build} has no fabricmark; give the folder of a finished build")
    version = output_of(build / "fabricmark", "--version").split()[1]
    out.mkdir(parents=True, exist_ok=True)
    # Other users run it too.
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, f"fabricmark-{version}-{platform.machine()}-bundle")
        libraries = assemble(build, root)
        print(pack_archive(root, out))
        if with_rpm:
            print(pack_rpm(build, root, libraries, out))


def main() -> int:
    parser = argparse.ArgumentParser(prog="make-bundle", description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of a finished build")
    parser.add_argument("out", type=Path, help="the folder for the archive")
    parser.add_argument("--rpm", action="store_true", help="also pack the bundle as an RPM")
    options = parser.parse_args()
    try:
        make(options.build.resolve(), options.out, options.rpm)
    except (BundleError, OSError) as error:
        print(f"make-bundle: error: {error}", file=sys.stderr)
        return 3
    return 0


sys.exit(main())
