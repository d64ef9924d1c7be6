#pragma once

// The default floors say what a NIC should reach where the user has stated no limit.

#include "blame/diagnosis.hpp"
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

/// Returns nullopt if the floors apply, as they do to traffic that only the NIC should limit.
std::optional<FloorObstacle> why_no_default_floors(const CaseTally& tally, const Case& asked);

/// Some worker or buffer may be on another socket than its NIC.
bool may_be_far(const CaseTally& tally);

/// Bulk RDMA is large unpaced messages between physical NICs of a known rate. Whatever else
/// keeps the default floors from applying, such traffic should come somewhere near its ceiling.
bool is_bulk_rdma(const CaseTally& tally, const Case& asked);

/// Only NICs that share a PCIe switch with their GPUs have one, since a CPU between may be slow.
bool has_gpudirect_floor(const CaseTally& tally, const Case& asked);

/// Finds a default floor that the usual flow misses. That is the cluster's fault and no host's, and
/// the floor itself may be wrong.
std::optional<Diagnosis> find_shared_miss(const CaseTally& tally, const Case& asked,
                                          const Conclusions& conclusions);

}  // namespace fabricmark
