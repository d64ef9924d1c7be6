#pragma once

#include "host/nic_choice.hpp"

namespace fabricmark {

/// Returns NCCL's value for a variable: the environment's, or else that of its own files.
std::string nccl_setting(const char* name);

/// Has NCCL use these NICs and no others, and find its peers over the network that MPI uses,
/// unless the user has told it otherwise.
void point_nccl_at(const std::vector<ChosenNic>& nics);

}  // namespace fabricmark
