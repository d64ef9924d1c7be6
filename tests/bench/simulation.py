"""Blame on a simulated fat tree of 4,096 endpoints, and on small fabrics of random shapes."""

import argparse
import subprocess
import sys

from rounds import BUILD

FABRICS = ["cables", "traced", "silent", "sprayed", "shapes"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=3001, help="lower ones tuned blame")
    parser.add_argument("--seeds", type=int, default=10, help="for each fabric (default: 10)")
    parser.add_argument("--only", choices=FABRICS)
    options = parser.parse_args()
    program = BUILD / "tests" / "bench" / "blame_simulation"
    seeds = [str(options.first_seed), str(options.seeds)]
    return max(
        subprocess.run([program, fabric, *seeds], check=False).returncode
        for fabric in ([options.only] if options.only else FABRICS)
    )


if __name__ == "__main__":
    sys.exit(main())
