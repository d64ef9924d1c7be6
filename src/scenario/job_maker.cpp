#include "scenario/job_maker.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "job/make_job.hpp"
#include "patterns/flow_map.hpp"
#include "scenario/job_files.hpp"
#include "settings/settings_record.hpp"

namespace fabricmark {
namespace {

/// Cases that differ only in how the transfers travel, as in a sweep of `qps`, have the same job.
std::string identity_of_job(const WorkloadSettings& settings, Nanos draws_for, std::int64_t round) {
  AllSettings all = default_settings();
  all.workload.pattern = settings.pattern;
  all.workload.size = settings.size;
  all.workload.job = settings.job;
  all.workload.job.chunk_size.reset();
  return fmt::format("{} {} {}", settings_record(all.window, all.workload), draws_for, round);
}

}  // namespace

JobMaker::JobMaker(std::vector<JobFile> files, std::vector<std::optional<double>> link_gbps,
                   std::function<void()> keep_alive)
    : files_(std::move(files)),
      link_gbps_(std::move(link_gbps)),
      keep_alive_(std::move(keep_alive)) {}

void JobMaker::check(const EndpointTable& table, const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    for (std::size_t position = 0; !each.skipped() && position < each.workloads.size();
         ++position) {
      const Workload& workload = each.workloads[position];
      if (!workload.settings.job.is_set() || !job_of(table, each, position)->transfers.empty())
        continue;
      throw InputError(workload.origins.of("job") +
                       ": has no transfer between two hosts; raise its sizes, or add hosts");
    }
  }
}

std::shared_ptr<const Job> JobMaker::job_of(const EndpointTable& table, const Case& each,
                                            std::size_t position, std::int64_t round,
                                            const std::vector<int>& groups) {
  const Workload& workload = each.workloads.at(position);
  const WorkloadSettings& settings = workload.settings;
  if (round > 0) round %= rounds_of(table, workload);
  // A window that does not wait for the job leaves it less time if it starts late.
  const Nanos draws_for =
      settings.job.kind != JobKind::flow_sizes
          ? 0
          : each.window.duration - (each.window.has_only_jobs ? 0 : settings.load.start_delay);
  auto identity = identity_of_job(settings, draws_for, round);
  Made& latest = latest_[position];
  if (latest.job && latest.identity == identity && latest.groups == groups) return latest.job;
  latest.job.reset();
  auto job = std::make_shared<const Job>(make_job({.table = table,
                                                   .workload = workload,
                                                   .text = text_of_job(settings.job, files_),
                                                   .duration = draws_for,
                                                   .round = round,
                                                   .link_gbps = link_gbps_,
                                                   .groups = groups,
                                                   .keep_alive = keep_alive_}));
  notes_.insert(job->notes.begin(), job->notes.end());
  latest = {std::move(identity), groups, job};
  return job;
}

}  // namespace fabricmark
