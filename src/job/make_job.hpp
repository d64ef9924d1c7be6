#pragma once

// The one way from a workload's settings to its transfers.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/job.hpp"
#include "model/workload_settings.hpp"
#include "patterns/endpoint_table.hpp"

namespace fabricmark {

struct JobFileName {
  /// The setting that names the file, which is `traffic` or `flow_sizes`.
  std::string setting;
  std::string path;
};

/// A job needs at most one file.
std::optional<JobFileName> file_of_job(const JobSettings& settings);

/// Throws an InputError, with the line, for a mistake that shows without the endpoints.
void check_job_file(const JobSettings& settings, std::string_view text);

struct JobInput {
  const EndpointTable& table;
  /// Its `from`, `to`, `host_slice`, `rails` and `seed` choose the endpoints and the draws.
  const Workload& workload;
  /// The plain text of its file.
  std::string_view text{};
  /// `flow_sizes` draws transfers that start within this time.
  Nanos duration{};
  /// Each round has its own flows of a pattern.
  std::int64_t round{};
  /// The rate of each rank's link, of which `load` is a share.
  std::vector<std::optional<double>> link_gbps{};
  /// These are as in FlowMap. A generated job does without the ranks that have -1, while a file's
  /// nodes stay where they are.
  std::vector<int> groups{};
  /// It is called now and then while a large job is made.
  std::function<void()> keep_alive = [] {};
};

/// Returns a job whose transfers can all run. Their `src` and `dst` are ranks, and their starts
/// leave `start_delay` out. The same input gives the same job. Throws an InputError.
Job make_job(const JobInput& input);

}  // namespace fabricmark
