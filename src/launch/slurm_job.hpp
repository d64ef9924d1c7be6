#pragma once

// What Slurm says about the job that this process is in.

#include <set>

#include "base/host_names.hpp"

namespace fabricmark {

/// The job's nodes; empty outside a job.
Strings slurm_allocation();

/// Counts of the generic resources that are devices, such as GPUs, by their name.
using Gres = std::map<std::string, std::int64_t>;
/// Each node's resources. A node that has none is left out.
using JobGres = std::map<std::string, Gres>;

/// What the job holds, however it asked for it. Prints a note if Slurm does not say.
JobGres ask_job_gres();
/// Reads the job's resources from the lines of `scontrol --details show job`.
JobGres read_job_gres(const Strings& lines, const std::string& job_id);
/// What all of the job's nodes have, for each of them. Any Slurm grants that to any step.
JobGres least_gres(const JobGres& gres);
/// Writes resources as srun's --gres takes them.
std::string gres_text(const Gres& gres);

/// The job's nodes, with their host names and addresses.
HostNames ask_node_names();
/// The job's nodes that Slurm holds to be down or not responding.
std::set<std::string> ask_nodes_down();

}  // namespace fabricmark
