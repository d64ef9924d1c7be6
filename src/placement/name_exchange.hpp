#pragma once

#include "base/host_names.hpp"
#include "cluster/messenger.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Returns every name of every host: what the ranks know of their own, and what rank 0 was `told`.
/// Hosts that are absent count too. Every rank must call it.
HostNames exchange_host_names(Messenger& messenger, const RunSettings& run,
                              const std::vector<Strings>& told);

}  // namespace fabricmark
