"""How closely an open loop holds its rate on the real clock, by the ideal NIC's own count."""

import statistics
import sys
import tempfile

from rounds import IDEAL_NIC, run_fabricmark

SECONDS = 1
ROUNDS = 5


def posted_per_second(flags: str) -> float:
    window = f"--size 8 --duration {SECONDS} --warmup 0 --cooldown 0"
    with tempfile.NamedTemporaryFile("r") as log:
        run_fabricmark(
            f"{window} {flags}", [f"LD_PRELOAD={IDEAL_NIC}", f"IDEAL_NIC_LOG={log.name}"]
        )
        return sum(int(line.split()[0]) for line in log) / SECONDS


def main() -> int:
    errors: dict[str, list[float]] = {}
    most = []
    for _ in range(ROUNDS):
        most.append(posted_per_second("--rate 1000Mops"))
        rates = {"80% of the most": round(0.8 * most[-1]), "1M": 10**6, "10k": 10**4, "100": 100}
        for name, rate in rates.items():
            errors.setdefault(name, []).append(posted_per_second(f"--rate {rate}ops") / rate - 1)

    print(f"the most: {statistics.median(most) / 1e6:.1f} Mop/s")
    missed = False
    for name, each in errors.items():
        error = statistics.median(each)
        missed |= abs(error) > 0.01
        verdict = "MISSED" if abs(error) > 0.01 else "met"
        print(f"{name:>15} op/s {error:+9.3%}  {min(each):+.3%} to {max(each):+.3%}; {verdict}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
