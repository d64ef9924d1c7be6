#pragma once

// What a NIC should reach when nobody has said.

#include "model/queue_pairs.hpp"
#include "model/settings_fwd.hpp"
#include "results/tally.hpp"

namespace fabricmark {

/// What keeps the default floors from applying.
enum class FloorObstacle : std::int8_t {
  turned_off,
  own_floors,
  not_rc,
  not_plain,
  gpu_memory,
  small_messages,
  shared_nic,
  tuned_queues,
  unknown_rate,
  virtual_device,
  bond,
  placement,
  short_window,
  crowded_cores,
  held_alone
};

/// Nullopt if they apply: to traffic that the NIC alone should limit.
std::optional<FloorObstacle> why_no_default_floors(const CaseTally& tally, const Case& asked,
                                                   const std::vector<Endpoint>& endpoints);

/// Some worker or buffer may be on another socket than its NIC.
bool may_be_far(const CaseTally& tally, const std::vector<Endpoint>& endpoints);

/// Large RDMA messages between physical NICs of a known rate, as fast as they go. Whatever else
/// keeps the default floors from applying, such traffic should come somewhere near its ceiling.
bool is_bulk_rdma(const CaseTally& tally, const Case& asked,
                  const std::vector<Endpoint>& endpoints);

/// The expected ceilings of a workload's endpoints, as means over its windows.
class EndpointCeilings {
 public:
  explicit EndpointCeilings(const WorkloadTally& workload);

  std::optional<double> of(Rank rank, Direction side) const {
    return (side == Direction::tx ? tx_ : rx_)[rank];
  }
  /// For a flow that has both to itself.
  std::optional<double> between(Rank from, Rank to) const {
    return tx_[from] && rx_[to] ? std::min(tx_[from], rx_[to]) : std::nullopt;
  }
  /// Every side that had a flow has one.
  bool complete() const { return complete_; }

 private:
  std::vector<std::optional<double>> tx_;
  std::vector<std::optional<double>> rx_;
  bool complete_ = true;
};

}  // namespace fabricmark
