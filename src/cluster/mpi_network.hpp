#pragma once

#include <string>

#include "cluster/launcher.hpp"

namespace fabricmark {

/// Keeps MPI off the fabric under test, where it would add traffic and die with a bad link. Call
/// it before MPI starts. What the user chose with mpirun's --mca options wins.
void prefer_management_network(const Launch& launch);

/// The library, and the network that it was told to use.
std::string describe_mpi();

}  // namespace fabricmark
