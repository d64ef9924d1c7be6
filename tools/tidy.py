"""Runs clang-tidy on every file of a build, but for those that passed with the same input.

usage: tidy.py BUILD_DIR CACHE_DIR
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def output_of(command: list[str], directory: str = ".") -> bytes:
    return subprocess.run(command, cwd=directory, capture_output=True, check=True).stdout


def fingerprint(entry: dict[str, str], version: bytes) -> str:
    """Covers the file, its headers and comments, its flags, the checks and the tool."""
    words = shlex.split(entry["command"])
    del words[words.index("-o") : words.index("-o") + 2]
    source = output_of([*words, "-E", "-C", "-dD"], entry["directory"])
    checks = output_of(["clang-tidy", "--dump-config", entry["file"]])
    whole = b"\0".join([source, " ".join(words).encode(), checks, version])
    return hashlib.sha256(whole.replace(bytes(ROOT), b"")).hexdigest()


def main() -> int:
    build, cache = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    cache.mkdir(parents=True, exist_ok=True)
    version = output_of(["clang-tidy", "--version"])
    entries = json.loads((build / "compile_commands.json").read_text())

    def passes(entry: dict[str, str]) -> bool:
        stamp = cache / fingerprint(entry, version)
        if stamp.exists():
            return True
        command = ["clang-tidy", "-p", str(build), "--quiet", entry["file"]]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            return False
        stamp.touch()
        return True

    ours = [entry for entry in entries if build not in Path(entry["file"]).parents]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(passes, ours))) else 1


if __name__ == "__main__":
    sys.exit(main())
