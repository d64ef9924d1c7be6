#pragma once

// Finds out which hosts the launcher reaches, and what they have.

#include "launch/command.hpp"
#include "launch/host_survey.hpp"

namespace fabricmark {

struct SurveyResult {
  /// The name that was tried.
  std::string host;
  std::optional<HostSurvey> answer{};
  /// For a host without an answer, these are what the launcher printed of its own accord, and
  /// whether it had to be ended.
  Strings output{};
  bool timed_out{};
  /// Slurm holds the node to be up, and may still be running its prolog.
  bool may_be_starting{};
  /// Its own name, and then its others, as far as they are known.
  Strings names{};
  /// It answered an earlier survey of this run.
  bool was_up{};

  const std::string& own_name() const { return names.empty() ? host : names[0]; }
};

/// Fills in a result for each host. It asks all at once; since one dead host fails a whole launch,
/// it asks those that did not answer in smaller and smaller groups, and at last alone.
std::vector<SurveyResult> survey_hosts(const Launcher& launcher, std::vector<SurveyResult> results,
                                       const Strings& arguments, Nanos timeout);

}  // namespace fabricmark
