#pragma once

#include <string>

#include "base/clock.hpp"
#include "cluster/launcher_environment.hpp"

namespace fabricmark {

/// Keeps MPI off the fabric under test, where it would add traffic and die with a bad link. What
/// the user chose wins, and Open MPI gets `patience` to say what that is. Call it before MPI starts
/// and while there is no other thread, whose locks the child that it forks would wait for.
void prefer_management_network(const LauncherEnvironment& launch, Nanos patience);

/// The folder above that of the MPI library which this process has loaded; empty if unknown.
std::string mpi_prefix();

/// The library, and the network that it was told to use.
std::string describe_mpi();

}  // namespace fabricmark
