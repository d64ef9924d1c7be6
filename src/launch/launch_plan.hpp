#pragma once

// From the hosts' replies to who runs, and what is missing.

#include "launch/survey.hpp"
#include "model/endpoint.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

struct LaunchPlan {
  std::vector<HostSlots> hosts;
  /// A seat for each rank, with the name that the host gives itself.
  std::vector<EndpointInfo> infos;
  /// Every host that was expected, by that name if it answered.
  Strings expected;
  /// As the settings of these names.
  StringMap absent;
  Strings unconfirmed;
  /// In place of `devices`, where a lone NIC has to be both ends.
  Strings shared_devices;
};

/// Throws an InputError if two replies come from hosts of one name.
void refuse_doubles(const std::vector<SurveyResult>& results, const Scenario& scenario);

/// Whether the head launches this run again when it has lost its ranks.
bool outlives_hosts(const Scenario& scenario);

/// A host that is unreachable and a NIC that is missing are `absent`. Throws for what is rather a
/// fault of the installation or the scenario, or if too little is left to measure.
LaunchPlan make_launch_plan(const std::vector<SurveyResult>& results, const Scenario& scenario);

}  // namespace fabricmark
