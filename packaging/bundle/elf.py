"""Reads and drops the versioned imports of a 64-bit little-endian ELF file.

patchelf can remove a library from a file's needs, but not the versions that it asks of one.
"""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
VERNEED = struct.Struct("<HHIII")
VERNAUX = struct.Struct("<IHHII")
DYNAMIC = struct.Struct("<qQ")
SHT_DYNAMIC, SHT_DYNSYM, SHT_VERNEED, SHT_VERSYM = 6, 11, 0x6FFFFFFE, 0x6FFFFFFF
SH_INFO_OFFSET = 44
DT_VERNEEDNUM = 0x6FFFFFFF
STB_WEAK, UNVERSIONED = 2, 1


class Section(NamedTuple):
    header: int
    kind: int
    offset: int
    size: int
    link: int
    info: int


@dataclass(frozen=True)
class Need:
    """One version of one library. The numbers are its entry's fields."""

    library: str
    version: str
    library_at: int
    version_at: int
    checksum: int
    flags: int
    index: int


class Import(NamedTuple):
    name: str
    need: Need
    position: int


class Elf:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = bytearray(path.read_bytes())
        (table,) = struct.unpack_from("<Q", self.data, 0x28)
        (count,) = struct.unpack_from("<H", self.data, 0x3C)
        sections = []
        for header in range(table, table + count * SECTION.size, SECTION.size):
            _, kind, _, _, offset, size, link, info, _, _ = SECTION.unpack_from(self.data, header)
            sections.append(Section(header, kind, offset, size, link, info))
        self.sections = {section.kind: section for section in sections}
        self.strings = sections[self.sections[SHT_DYNSYM].link].offset

    def text(self, at: int) -> str:
        start = self.strings + at
        return self.data[start : self.data.index(0, start)].decode()

    def needs(self) -> Iterator[Need]:
        if SHT_VERNEED not in self.sections:
            return
        entry = self.sections[SHT_VERNEED].offset
        for _ in range(self.sections[SHT_VERNEED].info):
            _, count, library, first, next_entry = VERNEED.unpack_from(self.data, entry)
            at = entry + first
            for _ in range(count):
                checksum, flags, index, name, step = VERNAUX.unpack_from(self.data, at)
                yield Need(
                    self.text(library), self.text(name), library, name, checksum, flags, index
                )
                at += step
            entry += next_entry

    def imports(self) -> Iterator[Import]:
        by_index = {need.index: need for need in self.needs()}
        symbols = self.sections[SHT_DYNSYM]
        for position in range(symbols.size // SYMBOL.size if by_index else 0):
            name = SYMBOL.unpack_from(self.data, symbols.offset + position * SYMBOL.size)[0]
            (index,) = struct.unpack_from("<H", self.data, self.version_of(position))
            if index in by_index:
                yield Import(self.text(name), by_index[index], position)

    def version_of(self, position: int) -> int:
        return self.sections[SHT_VERSYM].offset + 2 * position

    def drop_needs(self, is_unwanted: Callable[[Need], bool]) -> None:
        """The file then loads without these versions, and must not call their functions."""
        for each in list(self.imports()):
            if is_unwanted(each.need):
                info = self.sections[SHT_DYNSYM].offset + each.position * SYMBOL.size + 4
                self.data[info] = STB_WEAK << 4 | self.data[info] & 0xF
                struct.pack_into("<H", self.data, self.version_of(each.position), UNVERSIONED)
        self.write_needs([need for need in self.needs() if not is_unwanted(need)])
        self.path.write_bytes(self.data)

    def write_needs(self, needs: list[Need]) -> None:
        libraries = list(dict.fromkeys(need.library_at for need in needs))
        table = bytearray()
        for library in libraries:
            own = [need for need in needs if need.library_at == library]
            step = 0 if library == libraries[-1] else VERNEED.size + len(own) * VERNAUX.size
            table += VERNEED.pack(1, len(own), library, VERNEED.size, step)
            for need in own:
                step = 0 if need is own[-1] else VERNAUX.size
                table += VERNAUX.pack(need.checksum, need.flags, need.index, need.version_at, step)
        section, dynamic = self.sections[SHT_VERNEED], self.sections[SHT_DYNAMIC]
        self.data[section.offset : section.offset + section.size] = table.ljust(section.size, b"\0")
        struct.pack_into("<I", self.data, section.header + SH_INFO_OFFSET, len(libraries))
        for at in range(dynamic.offset, dynamic.offset + dynamic.size, DYNAMIC.size):
            if DYNAMIC.unpack_from(self.data, at)[0] == DT_VERNEEDNUM:
                DYNAMIC.pack_into(self.data, at, DT_VERNEEDNUM, len(libraries))
