#include "output/join_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "output/figures.hpp"
#include "results/convergence.hpp"

namespace fabricmark {
namespace {

std::string describe_join(const JoinRecord& join) {
  const std::string steps = format_micros(join.resolution_us);
  if (join.outcome == JoinOutcome::too_coarse && join.resolution_us)
    return fmt::format("unknown, in steps of {}: {}", steps, why_no_convergence(join.outcome));
  if (!join.flows || join.outcome == JoinOutcome::too_coarse)
    return fmt::format("unknown: {}", why_no_convergence(join.outcome));
  const std::string flows = counted(*join.flows, "flow");
  if (join.outcome == JoinOutcome::never_fair)
    return fmt::format("never: {} did not stay within 10% of a fair share, in steps of {}", flows,
                       steps);
  if (join.convergence_us <= join.resolution_us)
    return fmt::format("at most {} after joining, for {}; the series is too coarse to show less",
                       steps, flows);
  return fmt::format("{} after joining, {} stayed within 10% of a fair share, in steps of {}",
                     format_micros(join.convergence_us), flows, steps);
}

/// Returns nothing for a single window.
std::string describe_all_joins(const CaseTally& tally, std::int32_t workload) {
  std::int64_t count = 0;
  std::vector<double> times_us;
  for (const JoinRecord& join : tally.joins()) {
    if (join.workload != workload) continue;
    ++count;
    if (join.convergence_us) times_us.push_back(*join.convergence_us);
  }
  if (count < 2) return "";
  if (times_us.empty()) return fmt::format("that is the worst of {} windows", count);
  return fmt::format("that is the worst of {} windows; {} became fair, the fastest after {}", count,
                     times_us.size(), format_micros(std::ranges::min(times_us)));
}

}  // namespace

std::string_view why_no_convergence(JoinOutcome outcome) {
  switch (outcome) {
    case JoinOutcome::fair: break;
    case JoinOutcome::never_fair: return "the rates did not stay fair after the join";
    case JoinOutcome::too_coarse:
      return "the series is too coarse to tell when the rates became fair; lower interval or size, "
             "or raise duration";
    case JoinOutcome::no_series:
      return "not every flow has a series to show when the rates became fair; raise flow_samples "
             "or interval";
    case JoinOutcome::flow_failed: return "a flow failed, so no share is fair";
  }
  return "";
}

void print_joins(const TextLines& out, const CaseTally& tally, const WorkloadTally& workload) {
  const JoinRecord* worst = worst_join(tally.joins(), workload.record.workload);
  if (worst == nullptr) return;
  Strings lines{describe_join(*worst)};
  if (worst->transmitter && worst->receiver) {
    lines.push_back(fmt::format("last unfair: {} -> {}, at {} for a share of {}",
                                out.label(*worst->transmitter), out.label(*worst->receiver),
                                format_gbps(worst->gbps), format_gbps(worst->fair_gbps)));
  }
  lines.push_back(describe_all_joins(tally, worst->workload));
  std::erase(lines, "");
  out.item("fair", lines);
}

std::string join_cell(const CaseTally& tally, const WorkloadTally& workload) {
  const JoinRecord* worst = worst_join(tally.joins(), workload.record.workload);
  if (worst == nullptr) return "";
  if (!worst->convergence_us)
    return worst->outcome == JoinOutcome::never_fair ? "never" : "unknown";
  return (worst->convergence_us <= worst->resolution_us ? "<" : "") +
         format_micros(worst->convergence_us);
}

std::string doubt_about_joins(const CaseTally& tally, const WorkloadTally& workload) {
  const JoinRecord* worst = worst_join(tally.joins(), workload.record.workload);
  return worst != nullptr ? std::string(why_no_convergence(worst->outcome)) : "";
}

}  // namespace fabricmark
