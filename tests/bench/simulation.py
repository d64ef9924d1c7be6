"""Blame on a simulated fat tree of 4,096 endpoints, and on small fabrics of random shapes."""

import argparse
import subprocess
import sys

from rounds import BUILD

# How many seeds each runs by default.
FABRICS = {"cables": 30, "traced": 10, "silent": 10, "sprayed": 10, "shapes": 4000}
# These are on InfiniBand.
FABRICS |= {"tables": 15, "adaptive": 10, "subnets": 2000}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=20001, help="lower ones tuned blame")
    parser.add_argument("--seeds", type=int, help="for each fabric (default: 10 to 4,000)")
    parser.add_argument("--only", choices=FABRICS)
    options = parser.parse_args()
    program = BUILD / "tests" / "bench" / "blame_simulation"

    def status_of(fabric: str) -> int:
        seeds = [str(options.first_seed), str(options.seeds or FABRICS[fabric])]
        return subprocess.run([program, fabric, *seeds], check=False).returncode

    return max(map(status_of, [options.only] if options.only else FABRICS))


if __name__ == "__main__":
    sys.exit(main())
