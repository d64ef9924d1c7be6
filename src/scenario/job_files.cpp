#include "scenario/job_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <stdexcept>
#include <tuple>

#include "base/error.hpp"
#include "job/job_limits.hpp"
#include "job/make_job.hpp"
#include "text/text_file.hpp"

namespace fabricmark {
namespace {

/// Returns where the path that the user gave at `place` leads. A scenario that comes through a pipe
/// has no folder.
std::string locate_job_file(const std::string& path, const std::string& place,
                            const ScenarioSource& source) {
  if (source.path.empty() || !place.starts_with(source.path + ":")) return path;
  std::error_code missing;
  const auto scenario = std::filesystem::canonical(source.path, missing);
  return std::filesystem::is_regular_file(scenario, missing)
             ? (scenario.parent_path() / path).string()
             : path;
}

template <class Visit>
void for_each_job_file(const Scenario& scenario, Visit&& visit) {
  for (const Case& each : scenario.cases) {
    if (each.skipped()) continue;
    for (const Workload& workload : each.workloads) {
      if (const auto file = file_of_job(workload.settings.job)) visit(workload, *file);
    }
  }
}

}  // namespace

std::vector<JobFile> read_job_files(const ParsedScenario& parsed, std::vector<JobFile> known) {
  std::vector<JobFile> files;
  std::map<std::string, std::string> locations;
  for_each_job_file(parsed.provisional(), [&](const Workload& workload, auto file) {
    const std::string path = file.path;
    const std::string place = workload.origins.of(file.setting);
    file.path = locate_job_file(path, place, parsed.source());
    const auto [first, is_new] = locations.emplace(path, file.path);
    if (const auto held = std::ranges::find(known, path, &JobFile::path); held != known.end()) {
      if (is_new) files.push_back({path, std::move(held->text)});
      return;
    }
    std::error_code missing;
    if (is_new) {
      files.push_back({path, at_place(place, [&] {
                         return read_text_file(file.path, "job's file", largest_traffic_file);
                       })});
    } else if (first->second != file.path &&
               !std::filesystem::equivalent(first->second, file.path, missing)) {
      throw InputError(fmt::format("{}: {} stands for both {} and {}; give one of them in full",
                                   place, path, first->second, file.path));
    }
  });
  return files;
}

void check_job_files(const Scenario& scenario, const std::vector<JobFile>& files) {
  std::set<std::tuple<std::string, std::string, TrafficFormat, StartUnit>> checked;
  for_each_job_file(scenario, [&](const Workload& workload, const auto& file) {
    const JobSettings& job = workload.settings.job;
    if (checked.emplace(file.setting, file.path, job.traffic_format, job.start_unit).second)
      check_job_file(job, text_of_job(job, files));
  });
}

std::string_view text_of_job(const JobSettings& job, const std::vector<JobFile>& files) {
  const auto file = file_of_job(job);
  if (!file) return {};
  const auto held = std::ranges::find(files, file->path, &JobFile::path);
  if (held == files.end()) throw std::logic_error("the job's file was not read: " + file->path);
  return held->text;
}

}  // namespace fabricmark
