#include "results/convergence.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/units.hpp"
#include "blame/nic_side.hpp"
#include "model/case.hpp"
#include "model/operations.hpp"
#include "results/fair_shares.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// A fair rate is this close to its share.
constexpr double fair_margin = 0.1;
/// A step is long enough if whole completions put a count off by at most this part of a share.
constexpr double most_rounding = fair_margin / 2;
/// The rates must stay fair for so many steps. A host's pause after that does not undo it.
constexpr std::int64_t steps_to_hold = 8;
constexpr std::int64_t fewest_steps = 2 * steps_to_hold;
/// The kernel moves a stream in pieces of up to this size, however small its messages are.
constexpr std::int64_t offloaded_segment = 64 * kibibyte;
constexpr std::int64_t most_kept_samples = 16384;

Nanos nanos_of_seconds(double seconds) { return std::llround(seconds * 1e9); }

/// Each time that a flow rests or turns round, its rate is unfair through no fault of the network.
bool sends_steadily(const WindowSettings& window, const WorkloadSettings& settings) {
  return !window.is_open_ended() && has_flows(settings.transport) && !settings.job.is_set() &&
         settings.measure == Measure::bandwidth && settings.load.burst_on == 0 &&
         !settings.load.lockstep && (settings.mix.empty() || !reads(settings));
}

}  // namespace

JoinWatch::JoinWatch(const Case& running, const std::vector<Endpoint>& endpoints)
    : running_(running),
      endpoints_(endpoints),
      has_series_(running.workloads.size()),
      has_unfollowed_flows_(running.workloads.size()) {
  std::set<Nanos> joins;
  for (const Workload& each : running.workloads) {
    is_steady_.push_back(sends_steadily(running.window, each.settings));
    if (is_steady_.back() && each.settings.load.start_delay > 0)
      joins.insert(each.settings.load.start_delay);
  }
  for (const Nanos join : joins) {
    if (!stages_.empty()) stages_.back().end = join;
    stages_.push_back({join, running.window.duration});
  }
}

Nanos JoinWatch::delay_of(std::int32_t workload) const {
  return running_.workloads.at(workload).settings.load.start_delay;
}

/// A flow's samples need not begin with the stage, which then holds one fewer.
std::int64_t JoinWatch::kept_samples(const Stage& stage) const {
  return std::min((stage.end - stage.begin) / running_.window.interval - 1, most_kept_samples);
}

void JoinWatch::add(const std::vector<Sample>& samples) {
  if (stages_.empty()) return;
  for (const Sample& sample : samples) {
    if (!sample.peer || !is_steady_.at(sample.workload)) continue;
    has_series_[sample.workload] = true;
    const Nanos begin = nanos_of_seconds(sample.start_seconds);
    const Nanos end = begin + nanos_of_seconds(sample.seconds);
    const auto stage = std::ranges::find_if(
        stages_, [&](const Stage& each) { return each.begin <= begin && end <= each.end; });
    if (stage == stages_.end() || end - begin != running_.window.interval) continue;

    const KeyedPath path = NicSide{sample.rank, sample.direction}.path_with(*sample.peer);
    const SeriesKey key{sample.workload, path.from, path.to, sample.direction};
    Series& series = stage->series[key];
    const auto bytes = static_cast<double>(sample.bytes);
    if (series.samples++ < most_kept_samples)
      series.gbps.push_back(static_cast<float>(gigabits_per_second(bytes, sample.seconds)));
    if (end <= stage->settled_from()) continue;
    series.settled_bytes += bytes;
    series.settled_seconds += sample.seconds;
  }
}

void JoinWatch::add(const std::vector<FlowRecord>& flows) {
  if (stages_.empty()) return;
  for (const FlowRecord& flow : flows) {
    if (!is_steady_.at(flow.workload)) continue;
    // A workload that is too large for a series of each flow may have millions.
    if (!has_series_[flow.workload] && !is_failure(flow.status)) {
      has_unfollowed_flows_[flow.workload] = true;
      continue;
    }
    double demand_gbps = INFINITY;
    if (flow.due_ops && flow.gbps && flow.ops > 0)
      demand_gbps =
          *flow.gbps * static_cast<double>(*flow.due_ops) / static_cast<double>(*flow.ops);
    const WorkloadSettings& settings = running_.workloads[flow.workload].settings;
    const bool is_read = reads(settings);
    const auto rounding =
        std::max(flow.rounding_bytes.value_or(0),
                 transport_info(settings.transport).is_stream() ? offloaded_segment : 0);
    flows_.push_back({flow.workload,
                      is_read ? KeyedPath{flow.dst, flow.src} : KeyedPath{flow.src, flow.dst},
                      is_failure(flow.status), demand_gbps, static_cast<double>(rounding)});
  }
}

/// Returns null unless the series covers the stage. Where both ends count, the receiver's holds.
const JoinWatch::Series* JoinWatch::series_of(const Stage& stage, const Flow& flow) const {
  const auto least = (stage.end - stage.begin) / running_.window.interval - 1;
  for (const Direction counted_at : {Direction::rx, Direction::tx}) {
    const auto found = stage.series.find({flow.workload, flow.path.from, flow.path.to, counted_at});
    if (found != stage.series.end() && found->second.samples >= least) return &found->second;
  }
  return nullptr;
}

/// Returns the flows of each bottleneck that a flow joined at the stage's beginning.
std::vector<std::vector<JoinWatch::Competitor>> JoinWatch::joined_groups(const Stage& stage) const {
  std::vector<const Flow*> present;
  std::vector<KeyedPath> paths;
  for (const Flow& flow : flows_) {
    if (delay_of(flow.workload) > stage.begin) continue;
    present.push_back(&flow);
    paths.push_back(flow.path);
  }
  std::vector<std::vector<Competitor>> groups;
  for (const auto& members : group_by_bottleneck(paths, endpoints_)) {
    const auto has_joined = [&](std::size_t each) {
      return delay_of(present[each]->workload) == stage.begin;
    };
    if (std::ranges::none_of(members, has_joined)) continue;
    auto& group = groups.emplace_back();
    for (const std::size_t each : members)
      group.push_back({present[each], series_of(stage, *present[each])});
  }
  return groups;
}

JoinRecord JoinWatch::judge(const Stage& stage) const {
  JoinRecord join{.at_seconds = to_seconds(stage.begin), .outcome = JoinOutcome::no_series};
  for (std::int32_t workload = 0; workload < std::ssize(is_steady_); ++workload) {
    if (has_unfollowed_flows_[workload] && delay_of(workload) <= stage.begin) return join;
  }
  auto groups = joined_groups(stage);
  const auto any = [&](auto&& holds) {
    return std::ranges::any_of(groups,
                               [&](auto& each) { return std::ranges::any_of(each, holds); });
  };
  if (any([](const Competitor& each) { return each.flow->has_failed; })) {
    join.outcome = JoinOutcome::flow_failed;
    return join;
  }
  if (kept_samples(stage) < fewest_steps) {
    join.outcome = JoinOutcome::too_coarse;
    join.resolution_us = to_microseconds(running_.window.interval);
    return join;
  }
  if (groups.empty() || any([](const Competitor& each) { return each.series == nullptr; }))
    return join;

  // What a bottleneck can carry is what it did carry in the end.
  std::vector<Competitor> competitors;
  for (auto& group : groups) {
    double total_gbps = 0;
    std::vector<double> demands;
    for (Competitor& each : group) {
      each.settled_gbps =
          gigabits_per_second(each.series->settled_bytes, each.series->settled_seconds);
      total_gbps += each.settled_gbps;
      demands.push_back(each.flow->demand_gbps);
    }
    const auto shares = max_min_shares(total_gbps, demands);
    for (std::size_t index = 0; index < group.size(); ++index)
      competitors.emplace_back(group[index]).fair_gbps = shares[index];
  }
  join.flows = std::ssize(competitors);
  time_convergence(stage, competitors, join);
  return join;
}

void JoinWatch::time_convergence(const Stage& stage, const std::vector<Competitor>& competitors,
                                 JoinRecord& join) const {
  // Nothing completed in the last quarter, though no flow has failed.
  if (std::ranges::count(competitors, 0.0, &Competitor::fair_gbps) > 0) {
    join.outcome = JoinOutcome::too_coarse;
    return;
  }

  // Of the flows that were unfair last, the one that was furthest from its share is named.
  std::pair<double, double> latest{to_seconds(stage.begin), 0};
  const auto note_unfair = [&](const Competitor& each, double until_seconds, double gbps) {
    const std::pair its(until_seconds, std::abs(gbps - each.fair_gbps));
    if (its < latest) return;
    latest = its;
    join.transmitter = each.flow->path.from;
    join.receiver = each.flow->path.to;
    join.gbps = gbps;
    join.fair_gbps = each.fair_gbps;
  };

  // A flow that is unfair over the whole last quarter needs no finer steps to show it.
  double needed_seconds = 0;
  for (const Competitor& each : competitors) {
    const double doubt_gbps =
        gigabits_per_second(each.flow->rounding_bytes, each.series->settled_seconds);
    if (std::abs(each.settled_gbps - each.fair_gbps) > fair_margin * each.fair_gbps + doubt_gbps) {
      note_unfair(each, to_seconds(stage.end), each.settled_gbps);
    } else {
      needed_seconds = std::max(
          needed_seconds, each.flow->rounding_bytes * 8 / 1e9 / (most_rounding * each.fair_gbps));
    }
  }
  if (join.transmitter) {
    join.outcome = JoinOutcome::never_fair;
    join.resolution_us = to_microseconds(stage.end - stage.settled_from());
    return;
  }

  const double interval_seconds = to_seconds(running_.window.interval);
  const double samples_per_step = std::max(1.0, std::ceil(needed_seconds / interval_seconds));
  const double step_seconds = samples_per_step * interval_seconds;
  join.resolution_us = step_seconds * 1e6;
  join.outcome = JoinOutcome::too_coarse;
  const auto steps =
      static_cast<std::int64_t>(static_cast<double>(kept_samples(stage)) / samples_per_step);
  if (steps < fewest_steps) return;
  const auto width = static_cast<std::int64_t>(samples_per_step);
  std::int64_t fair_from = 0;
  for (std::int64_t step = 0; step < steps && step < fair_from + steps_to_hold; ++step) {
    for (const Competitor& each : competitors) {
      const auto first = each.series->gbps.begin() + step * width;
      const double gbps = std::accumulate(first, first + width, 0.0) / samples_per_step;
      if (std::abs(gbps - each.fair_gbps) <= fair_margin * each.fair_gbps) continue;
      fair_from = step + 1;
      note_unfair(each, to_seconds(stage.begin) + static_cast<double>(fair_from) * step_seconds,
                  gbps);
    }
  }
  if (fair_from + steps_to_hold <= steps) {
    join.outcome = JoinOutcome::fair;
    join.convergence_us =
        static_cast<double>(std::max<std::int64_t>(fair_from, 1)) * *join.resolution_us;
  } else if (kept_samples(stage) < most_kept_samples) {
    join.outcome = JoinOutcome::never_fair;
  }
}

std::vector<JoinRecord> JoinWatch::records(std::int32_t window) const {
  std::vector<JoinRecord> rows;
  for (const Stage& stage : stages_) {
    JoinRecord join = judge(stage);
    join.window = window;
    for (; join.workload < std::ssize(is_steady_); ++join.workload) {
      if (is_steady_[join.workload] && delay_of(join.workload) == stage.begin) rows.push_back(join);
    }
  }
  return rows;
}

const JoinRecord* worst_join(const std::vector<JoinRecord>& joins, std::int32_t workload) {
  const auto badness = [](const JoinRecord& join) {
    return std::pair(join.outcome == JoinOutcome::never_fair,
                     join.convergence_us.value_or(INFINITY));
  };
  const JoinRecord* worst = nullptr;
  for (const JoinRecord& join : joins) {
    if (join.workload == workload && (worst == nullptr || badness(join) > badness(*worst)))
      worst = &join;
  }
  return worst;
}

}  // namespace fabricmark
