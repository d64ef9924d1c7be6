#pragma once

// From a scenario to the command that launches it.

#include "cluster/head_input.hpp"
#include "launch/command.hpp"
#include "launch/host_choice.hpp"
#include "launch/launch_plan.hpp"

namespace fabricmark {

struct Preparation {
  LaunchPlan launch_plan;
  Strings command;
  LaunchInput launch_input;
  /// The names of all hosts that were asked.
  HostNames names;
  Strings notes;
};

/// `parsed` comes from with_launch_hosts, and `earlier` from the last survey for it.
std::vector<SurveyResult> survey_for(const ParsedScenario& parsed,
                                     const std::vector<SurveyResult>& earlier = {});
Preparation prepare_launch(ParsedScenario parsed, const std::vector<SurveyResult>& results,
                           const RankCommand& command);

/// The command if every host answers and gets so many ranks. It asks no host.
Strings assumed_command(const ParsedScenario& parsed, std::int64_t ranks_per_host);

}  // namespace fabricmark
