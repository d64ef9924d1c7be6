#pragma once

// Decides from the survey which ranks run, and what is missing.

#include "launch/survey.hpp"
#include "model/endpoint.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

struct LaunchPlan {
  std::vector<HostSlots> hosts;
  /// Each rank's endpoint, with the name that the host gives itself.
  std::vector<EndpointInfo> infos;
  /// Every host that was expected, by that name if it answered.
  Strings expected;
  /// These two become the settings of the same names.
  StringMap absent;
  Strings unconfirmed;
  /// This list replaces `devices` where a lone NIC has to be both ends.
  Strings shared_devices;
};

/// Throws an InputError if two surveyed hosts have one name.
void refuse_doubles(const std::vector<SurveyResult>& results, const Scenario& scenario);

/// Whether the head launches this run again when it has lost its ranks.
bool outlives_hosts(const Scenario& scenario);

/// Plans the ranks; an unreachable host and a missing NIC are `absent`. Throws for what is rather a
/// fault of the installation or the scenario, or if too little is left to measure.
LaunchPlan make_launch_plan(const std::vector<SurveyResult>& results, const Scenario& scenario);

}  // namespace fabricmark
