#include "job/make_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "job/generators.hpp"
#include "job/size_distribution.hpp"
#include "job/traffic_file.hpp"

namespace fabricmark {
namespace {

Job job_of_file(const JobInput& input) {
  const JobSettings& settings = input.workload.settings.job;
  const TrafficText file{settings.traffic, input.text, input.keep_alive};
  Job job = read_traffic(file, settings.traffic_format, settings.start_unit);
  const Ranks ranks = JobEnds(input.table, input.workload, {}).senders();
  if (job.nodes > std::ssize(ranks))
    throw file.error_at(
        job.nodes_line,
        fmt::format(
            "the file needs {} nodes, but the run has {} for it; add hosts or devices{}", job.nodes,
            counted(std::ssize(ranks), "endpoint"),
            std::ssize(ranks) < input.table.size() ? ", or widen from and host_slice" : ""));
  const EndpointTable& table = input.table;
  std::int64_t within_hosts = 0;
  for (Transfer& each : job.transfers) {
    each.src = ranks[each.src];
    each.dst = ranks[each.dst];
    if (table.rails_are_apart() && table.rail_of(each.src) != table.rail_of(each.dst))
      throw file.error_at(
          each.origin,
          "the two nodes are on rails that no switch joins; select one rail with from");
    within_hosts += table.host_of(each.src) == table.host_of(each.dst) ? 1 : 0;
  }
  if (within_hosts > 0)
    job.notes.push_back(
        fmt::format("{}: {} of {} join two NICs of one host; for a host to each node, select one "
                    "rail with from",
                    file.path, within_hosts, counted(std::ssize(job.transfers), "transfer")));
  return job;
}

}  // namespace

std::optional<JobFileName> file_of_job(const JobSettings& settings) {
  if (!settings.traffic.empty()) return JobFileName{"traffic", settings.traffic};
  if (settings.kind == JobKind::flow_sizes) return JobFileName{"flow_sizes", settings.flow_sizes};
  return std::nullopt;
}

void check_job_file(const JobSettings& settings, std::string_view text) {
  if (settings.traffic.empty()) {
    [[maybe_unused]] const SizeDistribution sizes({settings.flow_sizes, text});
  } else {
    read_traffic({settings.traffic, text}, settings.traffic_format, settings.start_unit);
  }
}

Job make_job(const JobInput& input) {
  switch (input.workload.settings.job.kind) {
    case JobKind::pattern: return pattern_job(input);
    case JobKind::flow_sizes: return drawn_job(input);
    case JobKind::moe: return moe_job(input);
    case JobKind::training: return training_job(input);
    case JobKind::none: break;
  }
  return job_of_file(input);
}

}  // namespace fabricmark
