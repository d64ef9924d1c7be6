#pragma once

#include "cli/flow_count.hpp"
#include "scenario/job_maker.hpp"

namespace fabricmark {

/// What `plan` says of one job.
struct JobPlan {
  FlowCount count;
  /// Each rank sends to these.
  std::vector<Ranks> targets;
  /// Its ideal time, if each link has the rate that was given.
  Nanos least_time{};
  /// This reads like "240 transfers of 457.8 MiB in all, 224 of which wait for others".
  std::string description;
};

JobPlan plan_job(const EndpointTable& table, const Job& job, double link_gbps);

}  // namespace fabricmark
