#pragma once

// Checks that a window's bytes went through the NICs that were named.

#include <map>
#include <vector>

#include "model/evidence.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Returns for each rank the first of its host with the same RDMA port, or with the same interface.
std::vector<Rank> first_on_port(const std::vector<Endpoint>& endpoints, bool verbs);

/// What a rank's NIC counted, by [verbs][direction].
using CountedBytes = std::array<std::array<std::optional<std::int64_t>, 2>, 2>;

/// Adds up the payload that each port must have carried.
class ExpectedPortBytes {
 public:
  explicit ExpectedPortBytes(const std::vector<Endpoint>& endpoints);

  void add(const FlowRecord& flow, const WorkloadSettings& settings);

  /// `counted` is indexed by rank. The caller fills in the window.
  std::vector<PortTraffic> compare(const std::vector<CountedBytes>& counted) const;

 private:
  std::vector<Rank> first_on_cable_;
  std::array<std::vector<Rank>, 2> first_on_port_;
  /// The payload is indexed by rank, and then as CountedBytes is.
  std::vector<std::array<std::array<std::int64_t, 2>, 2>> payload_;
};

}  // namespace fabricmark
