"""Decides which libraries come from the bundle and which from the host, and ties them so."""

import os
import re
import shutil
import tempfile
from pathlib import Path

from bundle.elf import Elf, Need
from bundle.system import BundleError, output_of

# Every host has these, and its drivers may need a newer one than we could bring.
SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|rt|resolv|util|stdc\+\+|gcc_s))\.so\.\d+")

# These must match the host's drivers. Where a host lacks one, a stub fails each call.
DRIVERS = ("libibverbs.so.1", "librdmacm.so.1")

# The host's libibverbs needs the host's own, so the bundle's serves only where there is none.
NETLINK = "libnl-3.so.200"

# Only HDF5's driver for S3 calls these, and they would bring thirty more.
S3_CLIENT = ("libcurl.so.4", "libcrypto.so.3")

# A stub that the program calls first fails as its library would. It reaches no other, unless the
# host's library is too old to have that function.
FIRST_CALLS = ("ibv_get_device_list", "rdma_create_event_channel")


def needed_by(file: Path) -> list[str]:
    return output_of("patchelf", "--print-needed", file).split()


def is_unused(file: Path, need: Need) -> bool:
    if file.name.startswith("libhdf5"):
        return need.library in S3_CLIENT
    # This is arc4random, which only libevent's DNS client calls. RHEL 9 and Ubuntu 22.04 lack it.
    return file.name.startswith("libevent_core") and need.version == "GLIBC_2.36"


def drop_unused(file: Path) -> None:
    elf = Elf(file)
    if any(is_unused(file, need) for need in elf.needs()):
        elf.drop_needs(lambda need: is_unused(file, need))
    for library in set(S3_CLIENT) & set(needed_by(file)) - {need.library for need in elf.needs()}:
        output_of("patchelf", "--remove-needed", library, file)


def fallback_name(library: str) -> str:
    return library.replace(".so", "-fallback.so")


class Libraries:
    """The ELF files of a bundle, and where each came from."""

    def __init__(self, root: Path) -> None:
        self.folder = root / "lib"
        self.folder.mkdir(exist_ok=True)
        self.origins: dict[Path, Path] = {}

    def add(self, origin: Path, file: Path) -> None:
        """Copies a file into the bundle, with the libraries that it needs."""
        if file in self.origins:
            return
        self.origins[file] = origin
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(origin, file)
        file.chmod(0o755)
        drop_unused(file)
        found = dict(re.findall(r"^\s*(\S+) => (/.*) \(0x", output_of("ldd", origin), re.M))
        for name in needed_by(file):
            if SYSTEM.fullmatch(name) or name in DRIVERS:
                continue
            if name not in found:
                raise BundleError(f"{origin} needs {name}, which is not found; install it")
            own_name = fallback_name(name) if name == NETLINK else name
            self.add(Path(found[name]), self.folder / own_name)

    def origin_of(self, stem: str) -> Path:
        return next(it for file, it in self.origins.items() if file.name.startswith(f"{stem}.so"))

    def prefer_hosts_drivers(self, program: Path) -> None:
        """Puts auxiliary filters between the program and the libraries that a host may lack.

        The loader takes each function from the library that a filter names if the host has that,
        and otherwise from the filter, or from what follows it.
        """
        imports = list(Elf(program).imports())
        for library in DRIVERS:
            versions = {it.name: it.need.version for it in imports if it.need.library == library}
            self.write_filter(fallback_name(library), library, versions)
        netlink_filter = "libnl-filter.so"
        self.write_filter(netlink_filter, NETLINK, {})
        output_of(
            "patchelf", "--set-soname", fallback_name(NETLINK), self.folder / fallback_name(NETLINK)
        )
        for library in (*DRIVERS, NETLINK):
            output_of("patchelf", "--replace-needed", library, fallback_name(library), program)
        # It becomes the first of the program's needs.
        output_of("patchelf", "--add-needed", netlink_filter, program)

    def write_filter(self, name: str, library: str, versions: dict[str, str]) -> None:
        source = (Path(__file__).parent / "stubs.c").read_text() + "".join(
            f"{'FAILS' if function in FIRST_CALLS else 'ENDS'}({function})\n"
            for function in versions
        )
        script = "".join(
            f"{version} {{ {''.join(f'{it};' for it in versions if versions[it] == version)} }};\n"
            for version in sorted(set(versions.values()))
        )
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "stubs.c").write_text(source)
            Path(folder, "versions").write_text(script or "{ local: *; };")
            output_of(
                *("cc", "-shared", "-fPIC", "-s", f'-DLIBRARY="{library}"', f"{folder}/stubs.c"),
                f"-Wl,-soname,{name},--auxiliary,{library},--version-script,{folder}/versions",
                *("-o", self.folder / name),
            )

    def set_search_paths(self) -> None:
        """Unlike a RUNPATH, an RPATH wins over an LD_LIBRARY_PATH that leads to another MPI."""
        for file in self.origins:
            path = Path("$ORIGIN", os.path.relpath(self.folder, file.parent))
            output_of("patchelf", "--remove-rpath", file)
            output_of("patchelf", "--force-rpath", "--set-rpath", path, file)

    def newest_needed(self, family: str) -> str:
        """The release of a system library, such as GLIBC, that a host must have at least."""
        releases = {
            need.version.removeprefix(f"{family}_")
            for file in self.origins
            for need in Elf(file).needs()
            if re.fullmatch(rf"{family}_[\d.]+", need.version)
        }
        return max(releases, key=lambda release: [int(part) for part in release.split(".")])
