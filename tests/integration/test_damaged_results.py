"""Both readers, on files with one flipped bit."""

import os
import subprocess
import sys

import pytest
from damage import ACCEPTED, flip, try_flips
from harness import ROOT, write_format_3
from reports import report


def test_a_flipped_bit_changes_nothing_or_gives_one_error(small_run, tmp_path):
    counts = try_flips(small_run, tmp_path, range(24))
    assert {outcome for _, outcome in counts} <= ACCEPTED, counts
    # The package reads every table, so the flips fell on bytes that are in use.
    assert counts["python", "refused"] >= 21 and counts["show", "refused"] > 0


def test_no_structure_without_a_checksum_is_written(small_run):
    whole = small_run.read_bytes()
    # The heaps of text and of names, and the B-trees of the first format.
    for signature in (b"GCOL\1", b"HEAP\0", b"TREE\0", b"TREE\1"):
        assert signature not in whole


@pytest.mark.parametrize("name", [b"window", b"start_seconds", b"phase"])
def test_a_flipped_name_of_format_3_never_passes_for_a_regression(tmp_path, name):
    path = write_format_3(tmp_path / "flipped.h5")
    flipped = flip(name, len(name) - 1, 0)
    path.write_bytes(path.read_bytes().replace(name + b"\0", flipped + b"\0"))
    (line,) = report(path).expect(2).err.splitlines()
    assert line.startswith(f"fabricmark-report: error: {path}: is damaged")


def test_a_crash_of_the_library_is_one_error(small_run, tmp_path):
    # Which bits crash HDF5 depends on its version, so this crash is made to order.
    script = """if True:
        import os, sys, h5py
        from fabricmark.cli import command
        h5py.File = lambda *_, **__: (os.write(2, b"*** stack smashing detected"), os.abort())
        sys.exit(command())"""
    done = subprocess.run(
        [sys.executable, "-c", script, small_run],
        env={**os.environ, "PYTHONPATH": str(ROOT / "analysis")},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and f"{small_run}: is damaged (reading it crashed" in line
