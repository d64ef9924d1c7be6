"""How closely an open loop holds its rate on the real clock, by the ideal NIC's own count."""

import sys
import tempfile

from rounds import IDEAL_NIC, run_fabricmark

SECONDS = 3


def posted_per_second(flags: str) -> float:
    window = f"--size 8 --duration {SECONDS} --warmup 0 --cooldown 0"
    with tempfile.NamedTemporaryFile("r") as log:
        run_fabricmark(f"{window} {flags}", [f"LD_PRELOAD={IDEAL_NIC}", f"IDEAL_NIC_LOG={log.name}"])
        return sum(int(line.split()[0]) for line in log) / SECONDS


def main() -> int:
    plain = posted_per_second("")
    # This setting takes the loop that can pace, and leaves it unpaced.
    unpaced = posted_per_second("--region-per-qp")
    print(f"unpaced: {unpaced / 1e6:.1f} Mop/s; {plain / 1e6:.1f} in the plain loop")
    missed = False
    for rate in (100, 1e4, 1e6, round(0.8 * unpaced)):
        error = posted_per_second(f"--rate {rate}ops") / rate - 1
        missed |= abs(error) > 0.01
        print(f"{rate:14,.0f} op/s {error:+9.3%}{'  MISSED' if abs(error) > 0.01 else ''}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
