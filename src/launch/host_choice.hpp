#pragma once

// Which hosts are asked, and by which names they are known.

#include "launch/survey.hpp"

namespace fabricmark {

/// Reads and parses the scenario, and puts the hosts that are to run in `hosts`: those named, or of
/// the host file, or of the Slurm allocation, less those excluded, each by a name that the launcher
/// takes. It stays empty if this host is to run.
ParsedScenario with_launch_hosts(const ScenarioSource& source);

/// Throws an InputError without a place for an address that no launcher can be given.
void require_names_for_launcher(const Strings& hosts);

/// Each host's name, and then what the resolver adds. An address gives way to its name.
std::vector<Strings> look_up_hosts(const Strings& hosts);

/// Fills in the names of the surveyed hosts. A silent host keeps those that it had.
void name_results(std::vector<SurveyResult>& results);

}  // namespace fabricmark
