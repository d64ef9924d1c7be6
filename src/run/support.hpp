#pragma once

#include "cluster/messenger.hpp"
#include "host/nic_choice.hpp"

namespace fabricmark {

/// Marks the cells of a sweep that some rank's NIC cannot run as skipped. Throws an AgreedError if
/// that leaves a test with none. Every rank must call it.
void skip_unsupported(Messenger& messenger, const ChosenNic& nic, std::vector<Case>& cases);

}  // namespace fabricmark
