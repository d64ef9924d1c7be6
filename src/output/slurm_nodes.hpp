#pragma once

// The lists of hosts that go to Slurm.

#include "model/run_record.hpp"
#include "model/verdicts.hpp"

namespace fabricmark {

/// Gives the hosts their names in Slurm. A node of the run's job keeps its name. Any other host
/// loses its domain, as in Slurm's default, unless another host would then have the same name.
std::vector<HostVerdict> as_slurm_nodes(std::vector<HostVerdict> hosts, const RunHeader& header);

/// Lists the nodes of that standing, in Slurm's range syntax.
std::string host_list(const std::vector<HostVerdict>& nodes, HostStanding standing);
/// Makes an scontrol command for each bad node, or a comment if it has only an address.
Strings drain_lines(const std::vector<HostVerdict>& nodes);
/// Makes the scontrol command that returns each of these nodes to service, likewise.
Strings resume_lines(const Strings& nodes);

}  // namespace fabricmark
