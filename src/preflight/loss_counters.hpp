#pragma once

#include "model/run_record.hpp"

namespace fabricmark {

/// RC hides loss from its users, so only a port's count of sequence errors shows it. Says which
/// RDMA NICs have no such counter by a name that is known.
Strings note_uncounted_loss(const std::vector<Endpoint>& endpoints,
                            const std::vector<CounterName>& counters);

}  // namespace fabricmark
