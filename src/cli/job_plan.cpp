#include "cli/job_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "job/ideal.hpp"
#include "job/job_parts.hpp"

namespace fabricmark {

JobPlan plan_job(const EndpointTable& table, const Job& job, double link_gbps) {
  JobPlan plan;
  for (JobPart& part : divide_job(job, table.size()))
    plan.targets.push_back(std::move(part.targets));
  plan.count = count_flows(count_ends(table.size(), [&](Rank rank) { return plan.targets[rank]; }));
  constexpr double longest_seconds = 1e8;
  const auto seconds = ideal_seconds(PortCeilings::uniform(table.size(), link_gbps), job);
  plan.least_time = std::llround(std::min(seconds.value_or(0), longest_seconds) * second);
  WideCount bytes = 0;
  std::int64_t waiting = 0;
  for (const Transfer& each : job.transfers) {
    bytes += each.bytes;
    waiting += each.waits_for != no_trigger ? 1 : 0;
  }
  plan.description =
      fmt::format("{} of {} in all{}", counted(std::ssize(job.transfers), "transfer"),
                  format_rough_bytes(bytes),
                  waiting > 0 ? fmt::format(", {} of them after others", waiting) : "");
  return plan;
}

}  // namespace fabricmark
