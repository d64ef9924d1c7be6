#pragma once

#include <string>

#include "cluster/launcher_environment.hpp"

namespace fabricmark {

/// Keeps MPI off the fabric under test, where it would add traffic and die with a bad link. Call
/// it before MPI starts. What the user chose with mpirun's --mca options wins.
void prefer_management_network(const LauncherEnvironment& launch);

/// The folder above that of the MPI library which this process has loaded; empty if unknown.
std::string mpi_prefix();

/// The library, and the network that it was told to use.
std::string describe_mpi();

}  // namespace fabricmark
