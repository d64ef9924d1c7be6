#include "verdict/stream_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "model/case.hpp"
#include "verdict/blame_parameters.hpp"
#include "verdict/totals.hpp"

namespace fabricmark {
namespace {

class StreamLimits {
 public:
  StreamLimits(const CaseTally& tally, const WorkloadTally& workload, const Case& asked,
               const PathEvidence& evidence, const Conclusions& blame, LimitChecks& checks)
      : tally_(tally),
        workload_(workload),
        asked_(asked),
        settings_(asked.workloads.at(workload.record.workload).settings),
        evidence_(evidence),
        blame_(blame),
        has_ceilings_(workload.has_all_ceilings()),
        checks_(checks) {}

  void check_rate_limits() {
    using enum Bound;
    using enum Subject;
    const LimitSettings& limits = settings_.limits;
    if (checks_.begin(at_least, "min_gbps", limits.min_gbps, flow_rate, "Gb/s")) check_rates();
    if (checks_.begin(at_least, "min_share", limits.min_share, flow_rate, "%")) check_rates();
    if (checks_.begin(at_least, "min_tx_gbps", limits.min_tx_gbps, sent, "Gb/s"))
      check_direction(Direction::tx);
    if (checks_.begin(at_least, "min_rx_gbps", limits.min_rx_gbps, received, "Gb/s"))
      check_direction(Direction::rx);
    if (checks_.begin(at_least, "min_tx_share", limits.min_tx_share, sent, "%"))
      check_direction(Direction::tx);
    if (checks_.begin(at_least, "min_rx_share", limits.min_rx_share, received, "%"))
      check_direction(Direction::rx);
  }

  void check_flow_limits() {
    using enum Bound;
    using enum Subject;
    const LimitSettings& limits = settings_.limits;
    if (asked_.workloads.size() == 1 && settings_.measure == Measure::bandwidth)
      check_default_floors();
    check_latency("max_mean_us", limits.max_mean_us, &LatencyFigures::mean_us);
    check_latency("max_p50_us", limits.max_p50_us, &LatencyFigures::p50_us);
    check_latency("max_p99_us", limits.max_p99_us, &LatencyFigures::p99_us);
    check_latency("max_p999_us", limits.max_p999_us, &LatencyFigures::p999_us);
    check_latency("max_latency_us", limits.max_latency_us, &LatencyFigures::max_us);
    if (checks_.begin(at_most, "max_stall_us", limits.max_stall_us, stall, "us")) {
      check_flows(NoFigure::no_stall_count, [](const FlowTotal& flow) {
        return std::isnan(flow.longest_stall_us) ? LimitFigure() : flow.longest_stall_us;
      });
    }
    if (checks_.begin(at_most, "max_loss", limits.max_loss, loss, "%")) {
      check_flows(NoFigure::no_loss_count, [&](const FlowTotal& flow) {
        const FlowExtraCounts& extras = workload_.detail_of(flow).extras;
        return percent_of(extras.lost_ops, extras.sent_ops);
      });
    }
    if (checks_.begin(at_least, "min_checked", limits.min_checked, checked_part, "%")) {
      check_flows(NoFigure::nothing_arrived, [&](const FlowTotal& flow) {
        const FlowExtraCounts& extras = workload_.detail_of(flow).extras;
        return percent_of(extras.checked_bytes, extras.checked_bytes + extras.unchecked_bytes);
      });
    }
  }

 private:
  using FlowFigure = std::function<LimitFigure(const FlowTotal&)>;

  const WorkloadSummary& summary() const { return tally_.summary(workload_); }

  std::string name_stream(std::optional<Rank> from, std::optional<Rank> to) const {
    return workload_.traffic() == Traffic::collectives
               ? "the group of " + checks_.name_at(from)
               : checks_.name_at(from) + " -> " + checks_.name_at(to);
  }

  std::pair<Rank, Rank> ends_of(const FlowTotal& flow) const {
    return {workload_.transmitter(flow), workload_.receiver(flow)};
  }

  auto place_of(const FlowTotal& flow) const {
    return [this, &flow] { return name_stream(ends_of(flow).first, ends_of(flow).second); };
  }

  bool has_outcome(const FlowTotal& flow, PairOutcome outcome) const {
    const auto found = blame_.pair_outcomes.find(ends_of(flow));
    return found != blame_.pair_outcomes.end() && found->second == outcome;
  }

  LimitFigure figure_alone(const FlowTotal& flow) const {
    const auto found = blame_.retested.find(ends_of(flow));
    if (found == blame_.retested.end() || has_outcome(flow, PairOutcome::blamed)) return {};
    return found->second;
  }

  /// It may have met another flow, and blame has found both its NICs to be fine.
  bool has_collided(const FlowTotal& flow) const {
    const auto [tx, rx] = sides_of(workload_.path_of(flow));
    return is_retested(asked_) && has_outcome(flow, PairOutcome::collided) &&
           evidence_.has_kept_up(tx) && evidence_.has_kept_up(rx);
  }

  LimitFigure in_unit(const FlowTotal& flow, LimitFigure gbps) const {
    return check_.is_share() ? percent_of(gbps, workload_.ceilings.of(workload_.path_of(flow)))
                             : gbps;
  }

  LimitFigure rate_of(const FlowTotal& flow) const {
    return in_unit(flow, flow.status == FlowStatus::starved ? 0 : flow.gbps());
  }

  /// A flow that failed has failed its case already. A miss is excused if the flow would have met
  /// the limit `without_others`.
  void check_flows(NoFigure why_none, const FlowFigure& figure_of,
                   const FlowFigure& without_others = {}) {
    for (const FlowTotal& flow : workload_.flows) {
      if (is_failure(flow.status)) continue;
      const LimitFigure figure = figure_of(flow);
      const bool misses = !check_.meets(figure);
      const bool is_unexplained = misses && !has_outcome(flow, PairOutcome::blamed);
      check_.add(figure, place_of(flow),
                 is_unexplained ? std::vector{flow.src, flow.dst} : std::vector<Rank>(),
                 figure && misses && without_others && check_.meets(without_others(flow)));
    }
    checks_.finish(check_.outcome.row.judged > 0 ? why_none : NoFigure::no_flow);
  }

  /// Checks the total of each side that had a flow and is `chosen`.
  void check_totals(const std::function<bool(NicSide)>& chosen) {
    for (const NicSide side : all_sides(std::ssize(tally_.endpoints()))) {
      if (!workload_.at(side).has_flow || !chosen(side)) continue;
      const auto& rates = summary().endpoints[side.rank];
      const LimitFigure gbps = side.direction == Direction::tx ? rates.tx_gbps : rates.rx_gbps;
      check_.add(
          check_.is_share() ? percent_of(gbps, workload_.ceilings.of(side)) : gbps,
          [&] { return fmt::format("{} {}", checks_.name_at(side.rank), name_of(side.direction)); },
          {side.rank});
    }
    checks_.finish(check_.is_share() && !has_ceilings_ ? NoFigure::no_ceiling : NoFigure::no_flow);
  }

  void check_direction(Direction wanted) {
    check_totals([wanted](NicSide side) { return side.direction == wanted; });
  }

  /// Checks each stream, or where flows share NICs the totals of the NICs that limit them. Only a
  /// flow can be excused, since nothing else is retested alone.
  void check_rates() {
    if (workload_.traffic() != Traffic::flows && !check_.is_share()) {
      check_.outcome.subject =
          workload_.traffic() == Traffic::copies ? Subject::copy_rate : Subject::bus_bandwidth;
      workload_.for_each_stream(true, [&](const StreamResult& stream) {
        std::vector<Rank> ranks;
        for (const auto end : {stream.from, stream.to}) {
          if (end && workload_.traffic() == Traffic::copies) ranks.push_back(*end);
        }
        check_.add(
            stream.gbps, [&] { return name_stream(stream.from, stream.to); }, ranks);
      });
      return checks_.finish(NoFigure::nothing_completed);
    }
    if (tally_.log().contended()) {
      check_.outcome.subject = Subject::limiting_total;
      const auto limiting = find_bottlenecks(workload_);
      return check_totals([&](NicSide side) { return limiting[side.index()]; });
    }
    const auto without_others = [&](const FlowTotal& flow) {
      const LimitFigure alone = in_unit(flow, figure_alone(flow));
      if (alone || !has_collided(flow)) return alone;
      const LimitFigure ceiling =
          has_ceilings_ ? workload_.ceilings.of(workload_.path_of(flow)) : 1;
      return in_unit(flow, blame_.usual * ceiling.value_or(1));
    };
    check_flows(
        check_.is_share() ? NoFigure::no_ceiling : NoFigure::unconfirmed,
        [&](const FlowTotal& flow) { return rate_of(flow); }, without_others);
  }

  void check_default_floors() {
    auto obstacle = why_no_default_floors(tally_, asked_);
    if (!obstacle && is_retested(asked_) && evidence_.assessments().hosts_limit_nics)
      obstacle = FloorObstacle::held_alone;
    if (obstacle) {
      checks_.skip_default_floors(*obstacle);
    } else if (std::ranges::any_of(workload_.flows, &FlowTotal::ok)) {
      check_default_floor("default_fail_floor", threshold::failing, Verdict::fail);
      check_default_floor("default_warn_floor", threshold::expected_of_ceiling, Verdict::warn);
    }
  }

  /// Only a flow that an accused part explains fails it. One that collided is no miss at all.
  void check_default_floor(const char* name, double share, Verdict severity) {
    const double percent = blame_.usual < threshold::usual_of_ceiling
                               ? 100
                               : std::min(100.0, 100 * blame_.usual / threshold::best_of_ceiling);
    checks_.begin(Bound::at_least, name, share, Subject::flow_rate, "%");
    check_.outcome.row.limit = std::floor(percent * share);
    check_.severity = severity;
    for (const FlowTotal& flow : workload_.flows) {
      if (const LimitFigure rate = rate_of(flow);
          rate && (check_.meets(rate) || !has_collided(flow)))
        check_.add(rate, place_of(flow), {}, !has_outcome(flow, PairOutcome::blamed));
    }
    if (check_.outcome.row.judged > 0) checks_.finish(NoFigure::no_flow);
  }

  /// Without a histogram for each flow, a percentile is that of all together.
  void check_latency(const char* name, LimitFigure most, LimitFigure LatencyFigures::*figure) {
    if (!checks_.begin(Bound::at_most, name, most, Subject::flow_latency, "us")) return;
    const auto of_flow = [&](const FlowTotal& flow) {
      return figures_of(workload_.detail_of(flow).latency).*figure;
    };
    const bool lockstep = settings_.load.lockstep;
    if (lockstep ||
        std::ranges::none_of(
            workload_.flows, [](LimitFigure each) { return each.has_value(); }, of_flow)) {
      check_.outcome.subject = Subject::all_latencies;
      return checks_.check_one(workload_.latency(lockstep ? Timed::iteration : Timed::due).*figure);
    }
    check_flows(NoFigure::no_sample, of_flow, [&](const FlowTotal& flow) {
      return figure == &LatencyFigures::p50_us ? figure_alone(flow) : std::nullopt;
    });
  }

  const CaseTally& tally_;
  const WorkloadTally& workload_;
  const Case& asked_;
  const WorkloadSettings& settings_;
  const PathEvidence& evidence_;
  const Conclusions& blame_;
  bool has_ceilings_;
  LimitChecks& checks_;
  LimitCheck& check_ = checks_.current();
};

}  // namespace

void check_rate_limits(const CaseTally& tally, const WorkloadTally& workload, const Case& asked,
                       const PathEvidence& evidence, const Conclusions& blame,
                       LimitChecks& checks) {
  StreamLimits(tally, workload, asked, evidence, blame, checks).check_rate_limits();
}

void check_flow_limits(const CaseTally& tally, const WorkloadTally& workload, const Case& asked,
                       const PathEvidence& evidence, const Conclusions& blame,
                       LimitChecks& checks) {
  StreamLimits(tally, workload, asked, evidence, blame, checks).check_flow_limits();
}

}  // namespace fabricmark
