"""Copies the parts of Open MPI 4 and PMIx that fabricmark uses."""

import re
import shutil
from pathlib import Path

from bundle.libraries import Libraries
from bundle.system import BundleError, output_of

# MPI only coordinates, over TCP and shared memory. So the plugins for RDMA stay out, as do those
# for files, one-sided messages, OpenSHMEM and monitoring.
UNUSED_PLUGINS = re.compile(
    r"mca_(\w+_(ucx|ucc|uct|hcoll|ofi|psm2?|openib|usnic|smcuda|monitoring|netlink)"
    r"|(io|fs|fbtl|fcoll|sharedfp|osc|atomic|memheap|scoll|spml|sshmem)_\w+)\.so"
)


def copy_help(source: Path, target: Path) -> None:
    target.mkdir(parents=True)
    for file in source.glob("help-*.txt"):
        shutil.copyfile(file, target / file.name)


def add_open_mpi(root: Path, libraries: Libraries) -> None:
    """The places in the bundle are those that start.sh names."""
    about = output_of("ompi_info", "--parsable", "--path", "all")
    paths = {name: Path(path) for name, path in re.findall(r"^path:(\w+):(.*)", about, re.M)}
    if not (paths["bindir"] / "orted").exists():
        raise BundleError("the bundle needs Open MPI 4; make it on Debian 12 or Ubuntu 22.04")
    if libraries.origin_of("libmpi").resolve() != (paths["libdir"] / "libmpi.so").resolve():
        raise BundleError(
            "the ompi_info on the PATH is not that of the build's MPI; unload its module"
        )
    for name in ("orterun", "orted"):
        libraries.add(paths["bindir"] / name, root / "libexec" / name)
    for plugin in sorted(paths["pkglibdir"].glob("mca_*.so")):
        if not UNUSED_PLUGINS.fullmatch(plugin.name):
            libraries.add(plugin, root / "lib/openmpi" / plugin.name)
    copy_help(paths["pkgdatadir"], root / "share/openmpi")

    pmix = libraries.origin_of("libpmix").resolve().parents[1]
    for plugin in sorted(pmix.glob("lib/pmix/*.so")):
        libraries.add(plugin, root / "lib/pmix" / plugin.name)
    copy_help(pmix / "share/pmix", root / "share/pmix")
