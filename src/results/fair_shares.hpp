#pragma once

// Which flows compete with each other, and what each of them is due.

#include <vector>

#include "model/endpoint.hpp"
#include "model/paths.hpp"

namespace fabricmark {

/// Groups the flows, as indexes into `flows`, by the NIC that would limit each in a max-min fair
/// network. Flows that share no such NIC can meet only inside the fabric, and are taken to do so:
/// those of one link rate make one group.
std::vector<std::vector<std::size_t>> group_by_bottleneck(const std::vector<KeyedPath>& flows,
                                                          const std::vector<Endpoint>& endpoints);

/// Divides `total` equally, except that nobody gets more than they demand.
std::vector<double> max_min_shares(double total, const std::vector<double>& demands);

}  // namespace fabricmark
