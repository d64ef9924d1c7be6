#pragma once

// The files that a scenario's jobs are made from. Each goes by its path as the user wrote it, which
// is the same in every process and in the result.

#include <string_view>
#include <vector>

#include "model/job_records.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark {

/// Returns each file that a case needs. One that is `known` is not read. A path in a scenario file
/// is relative to that file, and one in a flag to the working folder. Throws an InputError.
std::vector<JobFile> read_job_files(const ParsedScenario& parsed, std::vector<JobFile> known = {});

/// Throws an InputError, with the line, for a mistake that shows without the endpoints.
void check_job_files(const Scenario& scenario, const std::vector<JobFile>& files);

/// Returns the text that the job is made from, which is empty if it has no file.
std::string_view text_of_job(const JobSettings& job, const std::vector<JobFile>& files);

}  // namespace fabricmark
