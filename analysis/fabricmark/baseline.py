"""What changed since an earlier run. This is the one judgement that the file does not hold."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean

import numpy as np

from fabricmark import collisions, environment, fabric_changes, noise
from fabricmark.file import Array
from fabricmark.findings import fault_of, part_of
from fabricmark.latency import PERCENTILES, percentiles_of_each_endpoint
from fabricmark.legacy.old_formats import IMPLIED_SETTINGS
from fabricmark.run import Run
from fabricmark.workload import Workload

DEFAULT_TOLERANCE = 0.05
# Latencies scatter more than rates, and tails most.
LATENCY_TOLERANCES = {"p50": 2, "p99": 4}
LOSS_MARGIN = 0.001
# The chance of any false regression between two healthy runs, which all their figures share.
RISK = 0.02
OUTCOMES_WORST_FIRST = ("regression", "unsure", "improvement", "same")

# Workloads that differ in these measure different things. Other settings are tuning.
IDENTITY = (
    *("pattern", "transport", "op", "size", "mix", "measure", "bidirectional", "rails"),
    *("rate", "total_rate", "search_loss", "burst_on", "burst_off", "lockstep", "senders"),
    *("memory", "src_memory", "dst_memory", "group", "copier", "schedule"),
    *("job", "traffic", "start_unit", "flow_sizes", "load", "collective", "steps", "compute"),
    *("tokens", "hidden_size", "top_k", "experts", "skew", "dispatch_bytes", "combine_bytes"),
)
# These settings are stored only when set, so a run that lacks one did not set it.
OPTIONAL = ("mix", "search_loss", "from", "to", "root", "flow_list", "cores", "congestion_control")

# The baseline's figure comes first, and this run's second.
Figures = tuple[float | None, float | None]


@dataclass(frozen=True)
class Change:
    workload: str
    # The part is an endpoint and its direction, or empty for the whole workload.
    part: str
    figure: str
    unit: str
    old: float | str | None
    new: float | str | None
    # In OUTCOMES_WORST_FIRST, `unsure` is worse beyond the tolerance, but not beyond the noise.
    outcome: str
    relative: float | None = None
    # This relative change counts as noise. It is None if the runs do not show it.
    allowed: float | None = None


@dataclass
class Comparison:
    old: Run
    tolerance: float
    matched: int = 0
    # Every figure of a whole workload, and those of endpoints that changed. The worst is first.
    changes: list[Change] = field(default_factory=list)
    # Each has a workload's title, and why it was not compared.
    unmatched: list[tuple[str, str]] = field(default_factory=list)
    # Each has a workload's title, and the settings that differ.
    retuned: list[tuple[str, str]] = field(default_factory=list)
    gone_endpoints: list[str] = field(default_factory=list)
    new_endpoints: list[str] = field(default_factory=list)
    environment_changes: list[environment.Change] = field(default_factory=list)
    finding_changes: list[fabric_changes.FindingChange] = field(default_factory=list)

    def with_outcome(self, outcome: str) -> list[Change]:
        return [change for change in self.changes if change.outcome == outcome]

    @property
    def has_drop_of_unknown_noise(self) -> bool:
        return any(change.allowed is None for change in self.with_outcome("unsure"))


def setting_changes(old: Workload, new: Workload) -> dict[str, str]:
    before, after = IMPLIED_SETTINGS | old.settings, IMPLIED_SETTINGS | new.settings
    pairs = {
        key: (before.get(key, "(not set)"), after.get(key, "(not set)"))
        for key in before | after
        if key in OPTIONAL or (key in before and key in after)
    }
    return {key: f"{key} {was} → {now}" for key, (was, now) in pairs.items() if was != now}


def ratio_of(values: Figures) -> float:
    was, now = values
    return now / was if was and now is not None else 1


def judged(
    new: Workload,
    figure: str,
    values: Figures,
    tolerance: float,
    margin: float | None,
    part: str = "",
) -> Iterator[Change]:
    """Yields the figure's change if both runs have it."""
    was, now = values
    if not was or now is None:
        return
    is_time = figure.startswith(("latency", "completion"))
    relative = now / was - 1
    worse = relative > 0 if is_time else relative < 0
    allowed = None if margin is None else max(tolerance, margin)
    if allowed is not None and abs(relative) > allowed:
        outcome = "regression" if worse else "improvement"
    else:
        outcome = "unsure" if worse and abs(relative) > tolerance else "same"
    unit = "µs" if is_time else "Gb/s"
    yield Change(new.title, part, figure, unit, was, now, outcome, relative, allowed)


@dataclass(frozen=True)
class Percentile:
    """A percentile, with the ends of the range in which the next healthy run may have it."""

    fastest: float
    value: float
    reach: float

    @staticmethod
    def shares(name: str) -> tuple[float, float, float]:
        return noise.FASTEST, PERCENTILES[name], noise.REACH[name]


def latency_margin(
    old: Percentile, new: Percentile, tolerance: float, by_repeats: float = math.inf
) -> float:
    """The change at which the two ranges are the tolerance apart, unless repeats show less."""
    lower, higher = sorted((old, new), key=lambda it: it.value)
    apart = lower.reach / lower.value * higher.value / higher.fastest * (1 + tolerance)
    factor = min(apart, by_repeats)
    return factor - 1 if higher is new else 1 - 1 / factor


def health_changes(old: Workload, new: Workload) -> Iterator[Change]:
    def change(figure: str, unit: str, was: float | str, now: float | str, worse: bool) -> Change:
        return Change(
            new.title, "", figure, unit, was, now, "regression" if worse else "improvement"
        )

    if old.failures != new.failures:
        figure = "failed streams" if new.streams else "failed flows"
        yield change(figure, "", old.failures, new.failures, new.failures > old.failures)
    elif new.is_probe:
        yield Change(new.title, "", "failed flows", "", old.failures, new.failures, "same")
    # Starved flows have no rate to compare. How many starve in an overload is chance.
    starved = [it.count("starved_flows") for it in (old, new)]
    if starved.count(0) == 1:
        yield change("starved flows", "", starved[0], starved[1], starved[1] > 0)
    verdicts = (old.case.verdict, new.case.verdict)
    if new.number == 0 and verdicts.count("fail") == 1 and "incomplete" not in verdicts:
        yield change("verdict", "", *verdicts, new.case.verdict == "fail")
    was, now = old.figure("loss"), new.figure("loss")
    if was is not None and now is not None and max(was, now) > 2 * min(was, now) + LOSS_MARGIN:
        yield change("loss", "%", was * 100, now * 100, now > was)


def completions_us(job: Workload) -> list[float]:
    """Returns the mean of each repeat, or nothing if a transfer never finished."""
    names = ("window", "completion_seconds", "completion_is_lower_bound")
    times: dict[int, float] = {}
    for block in job.file.blocks("jobs", names, job.case.window_numbers, job.number):
        if block["completion_is_lower_bound"].any():
            return []
        times.update(zip(block["window"], 1e6 * block["completion_seconds"], strict=True))
    return [fmean(times[it["window"]] for it in repeat) for repeat in job.case.repeats]


def why_another_job(old: Workload, new: Workload) -> str | None:
    if old.is_job != new.is_job:
        return "only one is a job"
    if not new.is_job:
        return None
    sizes = [(it.job_figure("job_bytes") or 0) / len(it.case.windows) for it in (old, new)]
    if all(sizes) and not math.isclose(*sizes):
        return "the jobs move different amounts"
    files = [
        [row["text"] for row in it.file.rows("job_files") if row["path"] in it.settings.values()]
        for it in (old, new)
    ]
    return "the job's file has changed" if files[0] != files[1] else None


class Comparer:
    def __init__(self, old: Run, new: Run, tolerance: float) -> None:
        self.old, self.new, self.tolerance = old, new, tolerance
        # A workload has up to three figures: its total, and its NICs in each direction.
        measured = sum(bool(it.case.windows) and not it.is_probe for it in new.workloads)
        self.risk = RISK / (3 * max(measured, 1))
        old_ranks = {name: rank for rank, name in enumerate(old.endpoint_names)}
        shared = [
            (old_ranks[it], at) for at, it in enumerate(new.endpoint_names) if it in old_ranks
        ]
        self.old_ranks, self.new_ranks = np.array(shared, int).reshape(-1, 2).T

    def latency_changes(self, old: Workload, new: Workload) -> Iterator[Change]:
        def percentile(workload: Workload, name: str) -> Percentile | None:
            latency, shares = workload.histogram(), Percentile.shares(name)
            known = [it for share in shares if latency and (it := latency.percentile(share))]
            return Percentile(*known) if len(known) == len(shares) else None

        for name, factor in LATENCY_TOLERANCES.items():
            if not (was := percentile(old, name)) or not (now := percentile(new, name)):
                continue
            column = f"{name}_us"
            by_repeats = noise.factor_by_repeats(
                old.by_repeat(column), new.by_repeat(column), self.risk
            )
            tolerance = factor * self.tolerance
            margin = latency_margin(was, now, tolerance, by_repeats)
            yield from judged(new, f"latency {name}", (was.value, now.value), tolerance, margin)
        if new.flow_count > 1:
            yield from self.endpoint_latency_changes(old, new)

    def endpoint_latency_changes(self, old: Workload, new: Workload) -> Iterator[Change]:
        """A slow NIC finishes few messages, and so hardly moves its workload's median."""
        shares = Percentile.shares("p50")
        before, after = (
            percentiles_of_each_endpoint(it.file, it.case.window_numbers, it.number, shares)
            for it in (old, new)
        )
        before, after = before[:, self.old_ranks], after[:, self.new_ranks]
        tolerance = LATENCY_TOLERANCES["p50"] * self.tolerance
        for at in np.flatnonzero((before[0] > 0) & (after[0] > 0)):
            was, now = Percentile(*before[:, at].tolist()), Percentile(*after[:, at].tolist())
            if now.value > was.reach or now.reach < was.value:
                part = f"{self.new.endpoint_names[self.new_ranks[at]]} latency p50"
                values, margin = (was.value, now.value), latency_margin(was, now, tolerance)
                judgements = judged(new, "latency of a NIC", values, tolerance, margin, part)
                yield from (it for it in judgements if it.outcome != "same")

    def endpoint_rates(self, old: Workload, new: Workload, side: str) -> tuple[Array, Array, Array]:
        """The old rates, the new rates and the new ranks of the endpoints that have both."""
        was = old.by_endpoint(f"{side}_gbps")[self.old_ranks]
        now = new.by_endpoint(f"{side}_gbps")[self.new_ranks]
        both = (was > 0) & ~np.isnan(now)
        return was[both], now[both], self.new_ranks[both]

    def collision_free_ratios(self, old: Workload, new: Workload) -> dict[str, Array] | None:
        """Divides new rates by old, by new rank for a direction. None if no hash matters."""
        runs = ((self.old, old), (self.new, new))
        if not any(collisions.is_left_to_luck(*it) for it in runs):
            return None
        was, now = (collisions.collision_free_rates(*it) for it in runs)
        ratios = {
            "total": np.array([now.fastest / was.fastest]),
            "across": np.array([now.fastest_across / was.fastest_across]),
        }
        for side, rates in now.endpoints.items():
            ratios[side] = np.full(len(rates), np.nan)
            before = was.endpoints[side][self.old_ranks]
            ratios[side][self.new_ranks] = rates[self.new_ranks] / before
        return ratios

    def bandwidth_changes(self, old: Workload, new: Workload) -> Iterator[Change]:
        if old.breadth == new.breadth:
            figure, values = "total", (old.gbps, new.gbps)
        else:
            figure, values = "median endpoint", (old.median_endpoint_gbps, new.median_endpoint_gbps)
        before, after = noise.pieces_of(old), noise.pieces_of(new)
        margin = noise.margin(before.totals, after.totals, ratio_of(values), self.risk)
        free = self.collision_free_ratios(old, new)

        def widened(its: float | None, ratio: float, part: str, rank: int = 0) -> float | None:
            """A drop that the collision-free rates do not share may be the luck of the routes."""
            if free is None or its is None:
                return its
            line = 1 - max(its, self.tolerance)
            if ratio >= line or free[part][rank] < line:
                return its
            # Blame takes trunks that are all slow for the design, so one must have kept its rate.
            is_luck = collisions.has_passed_retests(new) and free["across"][0] >= line
            return collisions.COLLISION_MARGIN if is_luck else None

        # How an incast's senders share the receiver differs from run to run.
        for side in new.limiting_sides if new.flow_count > 1 else ():
            was, now, ranks = self.endpoint_rates(old, new, side)
            if len(ranks) == 0:
                continue
            changes, risk = now / was - 1, self.risk / len(ranks)
            if margin is not None:
                margin = max(margin, noise.scatter(changes, self.risk) / math.sqrt(len(ranks)))
            within_runs = noise.endpoint_margin(before, after, risk)
            fall, rise = (
                None if within_runs is None else max(within_runs, noise.scatter(it, risk))
                for it in (changes, -changes)
            )
            for at in np.flatnonzero(np.abs(changes) > self.tolerance):
                part = f"{self.new.endpoint_names[ranks[at]]} {side}"
                rates, its = (float(was[at]), float(now[at])), fall if changes[at] < 0 else rise
                its = widened(its, 1 + changes[at], side, ranks[at])
                judgements = judged(new, "NIC", rates, self.tolerance, its, part)
                yield from (it for it in judgements if it.outcome != "same")
        margin = widened(margin, ratio_of(values), "total")
        yield from judged(new, figure, values, self.tolerance, margin)

    def job_changes(self, old: Workload, new: Workload) -> Iterator[Change]:
        """A job that did not finish has failed its case, and has no time to compare."""
        was, now = completions_us(old), completions_us(new)
        if was and now:
            factor = noise.factor_by_repeats(was, now, self.risk)
            values = fmean(was), fmean(now)
            margin = None if math.isinf(factor) else factor - 1
            yield from judged(new, "completion", values, self.tolerance, margin)

    def changes(self, old: Workload, new: Workload) -> Iterator[Change]:
        yield from health_changes(old, new)
        if new.is_probe:
            return
        if new.is_job:
            yield from self.job_changes(old, new)
        elif new.measures_bandwidth:
            yield from self.bandwidth_changes(old, new)
        else:
            yield from self.latency_changes(old, new)


def pair_up(old: Run, new: Run) -> Iterator[tuple[Workload | None, Workload | None]]:
    """Matches by name and then by settings, since a sweep's names change with its other values."""
    left = list(old.workloads)
    renamed = []
    for workload in new.workloads:
        at = next((at for at, it in enumerate(left) if it.title == workload.title), None)
        if at is None:
            renamed.append(workload)
        else:
            yield left.pop(at), workload

    for workload in renamed:
        twins = (
            at for at, it in enumerate(left) if it.is_alone and not setting_changes(it, workload)
        )
        at = next(twins, None) if workload.is_alone else None
        yield None if at is None else left.pop(at), workload
    for workload in left:
        yield workload, None


def obstacle(old: Workload, new: Workload) -> str | None:
    for workload, run in ((new, "this run"), (old, "the baseline")):
        if not workload.case.windows:
            return f"{workload.case.verdict} in {run}, with no finished window"
    differences = setting_changes(old, new)
    if other := [differences[key] for key in IDENTITY if key in differences]:
        return f"not the same traffic: {', '.join(other)}"
    if why := why_another_job(old, new):
        return f"not the same traffic: {why}"
    return None


def badness(change: Change) -> tuple[int, float]:
    outcome = OUTCOMES_WORST_FIRST.index(change.outcome)
    return outcome, -np.inf if change.relative is None else -abs(change.relative)


def compare(old: Run, new: Run, tolerance: float = DEFAULT_TOLERANCE) -> Comparison:
    result, comparer = Comparison(old, tolerance), Comparer(old, new, tolerance)
    for before, after in pair_up(old, new):
        if before is None or after is None:
            only = [(before, "only in the baseline"), (after, "only in this run")]
            result.unmatched += [(workload.title, why) for workload, why in only if workload]
        elif why := obstacle(before, after):
            result.unmatched.append((after.title, why))
        elif changes := list(comparer.changes(before, after)):
            result.matched += 1
            result.changes += changes
            if differences := setting_changes(before, after):
                result.retuned.append((after.title, ", ".join(differences.values())))
        else:
            result.unmatched.append((after.title, "no figure that both runs have"))
    result.finding_changes = fabric_changes.finding_changes(old, new)
    result.changes += [
        Change("the fabric", part_of(it), "finding", "", "no failure", fault_of(it), "regression")
        for it in (each.record for each in result.finding_changes if each.is_regression)
    ]
    result.changes.sort(key=badness)
    old_names, new_names = set(old.endpoint_names), set(new.endpoint_names)
    result.gone_endpoints = [name for name in old.endpoint_names if name not in new_names]
    result.new_endpoints = [name for name in new.endpoint_names if name not in old_names]
    result.environment_changes = environment.changes_between(old, new)
    result.environment_changes += fabric_changes.cabling_changes(old, new)
    return result
