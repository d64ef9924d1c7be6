#pragma once

// From a scenario to the command that launches it.

#include "launch/roster.hpp"

namespace fabricmark {

/// Puts the hosts that are to run in `hosts`: those named, or of the host file, or of the Slurm
/// allocation, less those excluded. It stays empty if this host is to run. `source` has its text.
ScenarioSource with_launch_hosts(const ScenarioSource& source);

struct Preparation {
  Roster roster;
  Strings command;
  /// For the launcher's standard input: the scenario, if rank 0 cannot read it.
  std::string input;
  Strings notes;
};

/// `source` comes from with_launch_hosts.
std::vector<Reply> survey_for(const ScenarioSource& source);
Preparation prepare_launch(const ScenarioSource& source, const std::vector<Reply>& replies,
                           bool json);

/// The command if every host answers and gets so many ranks. It asks no host.
Strings assumed_command(const ScenarioSource& source, std::int64_t ranks_per_host);

}  // namespace fabricmark
