#pragma once

// This folder is the head, a process that is no rank: it surveys the hosts, builds the command of
// mpirun or srun, and follows the launch.

#include <functional>

#include "base/error.hpp"
#include "launch/command.hpp"
#include "model/host_loss.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark {

/// Adds losses to the result file at this path.
using LossKeeper = std::function<void(const std::string&, const std::vector<HostLoss>&)>;

/// A run that no launcher started: surveys the hosts, starts the ranks, passes on their output and
/// any request to stop, and returns rank 0's status. A soak or an acceptance run that loses a host
/// goes on without it. `keep` gets the losses that no later launch has stored.
ExitStatus launch_ranks(const ScenarioSource& source, const RankCommand& command,
                        const LossKeeper& keep);

}  // namespace fabricmark
