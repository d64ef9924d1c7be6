#include "verdict/limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/case.hpp"
#include "transport/transport_info.hpp"
#include "verdict/blame_parameters.hpp"
#include "verdict/default_limits.hpp"
#include "verdict/limit_check.hpp"
#include "verdict/totals.hpp"

namespace fabricmark {
namespace {

using Figure = std::optional<double>;

Figure percent_of(Figure part, Figure whole) {
  return part && whole > 0 ? Figure(100 * *part / *whole) : std::nullopt;
}

class WorkloadLimits {
 public:
  WorkloadLimits(const CaseTally& tally, const WorkloadTally& workload,
                 const WorkloadSettings& settings, const RunHeader& header,
                 const Conclusions& blame, bool retested)
      : tally_(tally),
        workload_(workload),
        settings_(settings),
        header_(header),
        blame_(blame),
        retested_(retested),
        ceilings_(workload) {}

  std::vector<LimitOutcome> rows() && { return std::move(rows_); }

  void check_bandwidth() {
    if (const auto floor = settings_.limits.min_gbps) check_bottlenecks("min_gbps", *floor, false);
    if (const auto floor = settings_.limits.min_share)
      check_bottlenecks("min_share", 100 * *floor, true);
    check_side("min_tx_gbps", settings_.limits.min_tx_gbps, Direction::tx, false);
    check_side("min_rx_gbps", settings_.limits.min_rx_gbps, Direction::rx, false);
    check_side("min_tx_share", settings_.limits.min_tx_share, Direction::tx, true);
    check_side("min_rx_share", settings_.limits.min_rx_share, Direction::rx, true);
    if (const auto floor = settings_.limits.min_total_gbps)
      check_one({"min_total_gbps", Subject::sum, Bound::floor, *floor, "Gb/s"}, summary().gbps);
    if (const auto floor = settings_.limits.min_fairness)
      check_one({"min_fairness", Subject::fairness, Bound::floor, *floor, ""}, summary().fairness);
  }

  void check_latency() {
    check_latency("max_mean_us", settings_.limits.max_mean_us, &LatencyFigures::mean_us);
    check_latency("max_p50_us", settings_.limits.max_p50_us, &LatencyFigures::p50_us);
    check_latency("max_p99_us", settings_.limits.max_p99_us, &LatencyFigures::p99_us);
    check_latency("max_p999_us", settings_.limits.max_p999_us, &LatencyFigures::p999_us);
    check_latency("max_latency_us", settings_.limits.max_latency_us, &LatencyFigures::max_us);
  }

  void check_integrity() {
    if (const auto most = settings_.limits.max_stall_us) {
      check_flows({"max_stall_us", Subject::stall, Bound::limit, *most, "us"},
                  NoFigure::no_stall_count, [](const FlowTotal& flow) {
                    return std::isnan(flow.longest_stall_us) ? Figure() : flow.longest_stall_us;
                  });
    }
    if (const auto most = settings_.limits.max_loss) {
      check_flows({"max_loss", Subject::loss, Bound::limit, 100 * *most, "%"},
                  NoFigure::no_loss_count, [&](const FlowTotal& flow) {
                    const FlowExtraCounts& extras = workload_.detail_of(flow).extras;
                    return percent_of(extras.lost_ops, extras.sent_ops);
                  });
    }
    if (const auto least = settings_.limits.min_checked) {
      check_flows({"min_checked", Subject::checked_part, Bound::floor, 100 * *least, "%"},
                  NoFigure::nothing_arrived, [&](const FlowTotal& flow) {
                    const FlowExtraCounts& extras = workload_.detail_of(flow).extras;
                    return percent_of(extras.checked_bytes,
                                      extras.checked_bytes + extras.unchecked_bytes);
                  });
    }
    for (const auto& [name, most] : settings_.limits.max_counters)
      check_counter(name, static_cast<double>(parse_count(most)));
  }

  void check_impacts(const std::vector<ImpactRecord>& impacts) {
    if (!settings_.limits.max_impact) return;
    LimitCheck check("max_impact", Subject::impact, Bound::limit, *settings_.limits.max_impact, "");
    for (const ImpactRecord& each : impacts) {
      if (each.workload == workload_.record.workload)
        check.add(each.impact, [&] { return each.figure; });
    }
    finish(std::move(check), NoFigure::no_victim_figure);
  }

  void check_default_floors(const Case& asked) {
    auto obstacle = why_no_default_floors(tally_, asked, header_.endpoints);
    if (!obstacle && retested_ && blame_.hosts_limit_nics) obstacle = FloorObstacle::held_alone;
    if (obstacle) {
      rows_.push_back(
          {.row = {.name = "default_floors", .outcome = Verdict::skipped}, .obstacle = obstacle});
      return;
    }
    if (std::ranges::none_of(workload_.flows, &FlowTotal::ok)) return;
    const double percent = blame_.usual < threshold::usual_of_ceiling
                               ? 100
                               : std::min(100.0, 100 * blame_.usual / threshold::best_of_ceiling);
    check_default_floor("default_fail_floor", std::floor(percent * threshold::failing),
                        Verdict::fail);
    check_default_floor("default_warn_floor", std::floor(percent * threshold::expected_of_ceiling),
                        Verdict::warn);
  }

 private:
  const WorkloadSummary& summary() const { return tally_.summary(workload_); }

  std::string name_at(std::optional<Rank> rank) const {
    return rank ? header_.endpoints.at(*rank).name() : "host memory";
  }

  std::string name_stream(std::optional<Rank> from, std::optional<Rank> to) const {
    return workload_.traffic() == Traffic::collectives ? "the group of " + name_at(from)
                                                       : name_at(from) + " -> " + name_at(to);
  }

  LimitCheck::Place place_of(const FlowTotal& flow) const {
    return [this, &flow] { return name_stream(ends_of(flow).first, ends_of(flow).second); };
  }

  std::pair<Rank, Rank> ends_of(const FlowTotal& flow) const {
    return {workload_.transmitter(flow), workload_.receiver(flow)};
  }

  bool has_outcome(const FlowTotal& flow, PairOutcome outcome) const {
    const auto found = blame_.pair_outcomes.find(ends_of(flow));
    return found != blame_.pair_outcomes.end() && found->second == outcome;
  }

  Figure figure_alone(const FlowTotal& flow) const {
    const auto found = blame_.retested.find(ends_of(flow));
    return found != blame_.retested.end() && !has_outcome(flow, PairOutcome::blamed)
               ? Figure(found->second)
               : std::nullopt;
  }

  /// It may have met another flow, and blame has found both its NICs to be fine.
  bool has_collided(const FlowTotal& flow) const {
    return retested_ && has_outcome(flow, PairOutcome::collided) &&
           std::ranges::all_of(sides_of(workload_.path_of(flow)),
                               [&](NicSide side) { return blame_.keeps_up[side.index()]; });
  }

  Figure rate_of(const FlowTotal& flow, Figure gbps, bool as_share) const {
    return as_share ? percent_of(gbps, ceilings_.of(workload_.path_of(flow))) : gbps;
  }

  static Figure goodput_of(const FlowTotal& flow) {
    return flow.status == FlowStatus::starved ? 0 : flow.gbps();
  }

  void finish(LimitCheck check, NoFigure why_none) {
    rows_.push_back(std::move(check).finish(why_none));
  }

  void check_one(LimitCheck check, Figure figure) {
    if (figure) check.add(figure, [] { return ""; });
    finish(std::move(check), NoFigure::no_flow);
  }

  /// A flow that failed has failed its case already.
  template <class FigureOf, class Excused>
  void check_flows(LimitCheck check, NoFigure why_none, FigureOf&& figure_of,
                   Excused&& is_excused) {
    bool any = false;
    for (const FlowTotal& flow : workload_.flows) {
      if (is_failure(flow.status)) continue;
      any = true;
      const Figure figure = figure_of(flow);
      const bool misses = !figure || check.misses(*figure);
      const bool blamed = has_outcome(flow, PairOutcome::blamed);
      check.add(figure, place_of(flow),
                misses && !blamed ? std::vector{flow.src, flow.dst} : std::vector<Rank>(),
                figure && misses && is_excused(flow, check));
    }
    finish(std::move(check), any ? why_none : NoFigure::no_flow);
  }

  template <class FigureOf>
  void check_flows(LimitCheck check, NoFigure why_none, FigureOf&& figure_of) {
    check_flows(std::move(check), why_none, figure_of,
                [](const FlowTotal&, const LimitCheck&) { return false; });
  }

  void check_flow_rates(const char* name, double floor, bool as_share) {
    check_flows(
        {name, Subject::flow_rate, Bound::floor, floor, as_share ? "%" : "Gb/s"},
        as_share ? NoFigure::no_ceiling : NoFigure::unconfirmed,
        [&](const FlowTotal& flow) { return rate_of(flow, goodput_of(flow), as_share); },
        [&](const FlowTotal& flow, const LimitCheck& check) {
          const Figure alone = rate_of(flow, figure_alone(flow), as_share);
          if (alone) return !check.misses(*alone);
          const double ceiling =
              ceilings_.complete() ? ceilings_.of(workload_.path_of(flow)).value_or(1) : 1;
          const Figure usual = rate_of(flow, blame_.usual * ceiling, as_share);
          return has_collided(flow) && usual && !check.misses(*usual);
        });
  }

  /// Only a flow that an accused part explains fails it. One that collided is no miss at all.
  void check_default_floor(const char* name, double floor, Verdict severity) {
    LimitCheck check(name, Subject::flow_rate, Bound::floor, floor, "%", severity);
    bool any = false;
    for (const FlowTotal& flow : workload_.flows) {
      const Figure share = rate_of(flow, goodput_of(flow), true);
      if (!share || (check.misses(*share) && has_collided(flow))) continue;
      any = true;
      check.add(share, place_of(flow), {}, !has_outcome(flow, PairOutcome::blamed));
    }
    if (any) finish(std::move(check), NoFigure::no_flow);
  }

  /// Checks the total of each side that had a flow and is `chosen`.
  template <class Chosen>
  void check_totals(LimitCheck check, bool as_share, Chosen&& chosen) {
    for (const NicSide side : all_sides(std::ssize(header_.endpoints))) {
      if (!workload_.at(side).has_flow || !chosen(side)) continue;
      const auto& rates = summary().endpoints[side.rank];
      const Figure gbps = side.direction == Direction::tx ? rates.tx_gbps : rates.rx_gbps;
      check.add(as_share ? percent_of(gbps, ceilings_.of(side)) : gbps,
                [&] { return fmt::format("{} {}", name_at(side.rank), name_of(side.direction)); },
                {side.rank});
    }
    finish(std::move(check),
           as_share && !ceilings_.complete() ? NoFigure::no_ceiling : NoFigure::no_flow);
  }

  /// Nothing excuses a miss of a collective or a copy, since only flows are retested alone.
  void check_gpu_streams(const char* name, double floor) {
    const bool copies = workload_.traffic() == Traffic::copies;
    LimitCheck check(name, copies ? Subject::copy_rate : Subject::bus_bandwidth, Bound::floor,
                     floor, "Gb/s");
    workload_.for_each_stream(true, [&](const StreamResult& stream) {
      check.add(stream.gbps, [&] { return name_stream(stream.from, stream.to); });
    });
    finish(std::move(check), NoFigure::nothing_completed);
  }

  /// Of a flow's two ends, the one with more flows limits it. An incast's senders are not judged.
  void check_bottlenecks(const char* name, double floor, bool as_share) {
    if (!has_flows(settings_.transport) && !as_share) return check_gpu_streams(name, floor);
    if (!tally_.log().contended()) return check_flow_rates(name, floor, as_share);
    const auto limiting = find_bottlenecks(workload_);
    check_totals({name, Subject::limiting_total, Bound::floor, floor, as_share ? "%" : "Gb/s"},
                 as_share, [&](NicSide side) { return limiting[side.index()]; });
  }

  void check_side(const char* name, Figure floor, Direction wanted, bool as_share) {
    if (!floor) return;
    const Subject subject = wanted == Direction::tx ? Subject::sent : Subject::received;
    check_totals(
        {name, subject, Bound::floor, as_share ? 100 * *floor : *floor, as_share ? "%" : "Gb/s"},
        as_share, [wanted](NicSide side) { return side.direction == wanted; });
  }

  /// Without a histogram for each flow, a percentile is that of all together.
  void check_latency(const char* name, Figure most, Figure LatencyFigures::*figure) {
    if (!most) return;
    const auto of_flow = [&](const FlowTotal& flow) {
      return figures_of(workload_.detail_of(flow).latency).*figure;
    };
    if (settings_.load.lockstep ||
        std::ranges::none_of(workload_.flows,
                             [&](const FlowTotal& flow) { return of_flow(flow).has_value(); })) {
      return check_one(
          {name, Subject::all_latencies, Bound::limit, *most, "us"},
          workload_.latency(settings_.load.lockstep ? Timed::iteration : Timed::due).*figure);
    }
    check_flows({name, Subject::flow_latency, Bound::limit, *most, "us"}, NoFigure::no_sample,
                of_flow, [&](const FlowTotal& flow, const LimitCheck& check) {
                  const Figure alone =
                      figure == &LatencyFigures::p50_us ? figure_alone(flow) : std::nullopt;
                  return alone && !check.misses(*alone);
                });
  }

  /// A counter that no port has cannot pass.
  void check_counter(const std::string& name, double most) {
    const auto is_meant = [wanted = lower_case(name)](const auto& counter) {
      return lower_case(counter.name) == wanted || name_of(counter.meaning) == wanted;
    };
    LimitCheck check("max_counters", Subject::counter, Bound::limit, most, "");
    bool moved = false;
    for (const auto& [key, counter] : tally_.evidence().counters) {
      if (!is_meant(counter)) continue;
      moved = true;
      check.add(counter.change,
                [this, &its = counter] { return name_at(its.rank) + " " + its.name; },
                {counter.rank});
    }
    const bool was_read =
        !tally_.evidence().counters.empty() && std::ranges::any_of(header_.counter_names, is_meant);
    if (!moved && was_read) check.add(0, [] { return ""; });
    finish(std::move(check), moved ? NoFigure::counter_unusable : NoFigure::counter_unread);
    rows_.back().counter = name;
  }

  const CaseTally& tally_;
  const WorkloadTally& workload_;
  const WorkloadSettings& settings_;
  const RunHeader& header_;
  const Conclusions& blame_;
  bool retested_;
  EndpointCeilings ceilings_;
  std::vector<LimitOutcome> rows_;
};

}  // namespace

std::vector<LimitOutcome> check_limits(const CaseTally& tally, const Case& asked,
                                       const RunHeader& header,
                                       const std::vector<ImpactRecord>& impacts,
                                       const Conclusions& blame) {
  std::vector<LimitOutcome> all;
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadSettings& settings = asked.workloads.at(workload.record.workload).settings;
    if (settings.limits.expect != Expect::automatic) continue;
    WorkloadLimits limits(tally, workload, settings, header, blame, is_retested(asked));
    limits.check_bandwidth();
    if (asked.workloads.size() == 1 && settings.measure == Measure::bandwidth)
      limits.check_default_floors(asked);
    limits.check_latency();
    limits.check_integrity();
    limits.check_impacts(impacts);
    for (LimitOutcome& outcome : std::move(limits).rows()) {
      outcome.row.case_id = tally.record().case_id;
      outcome.row.workload = workload.record.workload;
      all.push_back(std::move(outcome));
    }
  }
  return all;
}

}  // namespace fabricmark
