"""Finds the damage that makes HDF5 loop for ever, as src/store/legacy/text_heaps.cpp does."""

import re
import struct
from typing import BinaryIO

# The "global heap" of the HDF5 file format.
SIGNATURE = b"GCOL\1\0\0\0"
# A heap and each of its entries begin with a head: an entry's number, and a size.
HEAD = struct.Struct("<H6xQ")

BLOCK_BYTES = 4 << 20
# The search is bounded, so that a huge file still opens at once.
SEARCHED_BYTES = 64 * BLOCK_BYTES


def read_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def is_zeroed(file: BinaryIO, offset: int) -> bool:
    head = read_at(file, offset, HEAD.size)
    if len(head) < HEAD.size:
        return False
    heap = read_at(file, offset, min(HEAD.unpack(head)[1], BLOCK_BYTES))
    at = HEAD.size
    while at + HEAD.size <= len(heap):
        number, size = HEAD.unpack_from(heap, at)
        if number == size == 0:
            return True
        # Entry 0 is the free space, whose size includes its head.
        at += HEAD.size + size + -size % 8 if number else size
    return False


def has_zeroed_text_heap(file: BinaryIO) -> bool:
    for first in range(0, SEARCHED_BYTES, BLOCK_BYTES):
        block = read_at(file, first, BLOCK_BYTES + len(SIGNATURE) - 1)
        if any(is_zeroed(file, first + found.start()) for found in re.finditer(SIGNATURE, block)):
            return True
    return False
