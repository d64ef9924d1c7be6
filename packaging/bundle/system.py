"""Runs the tools of the machine that makes the bundle."""

import os
import subprocess
from pathlib import Path


class BundleError(Exception):
    pass


def output_of(*command: str | Path) -> str:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, check=False, env={**os.environ, "LC_ALL": "C"}
        )
    except FileNotFoundError:
        raise BundleError(f"{command[0]} is missing; `./dev bundle` installs it") from None
    if done.returncode != 0:
        raise BundleError(f"{command[0]} failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout
