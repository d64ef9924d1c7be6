// What a workload's settings mean for GPUs.
#pragma once

#include "model/endpoint.hpp"
#include "model/operations.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// The memory at a flow's initiator, or at its target.
Memory memory_at(const WorkloadSettings& settings, bool initiator);
bool uses_memory(const WorkloadSettings& settings, Memory memory);
bool needs_gpu(const WorkloadSettings& settings);
bool needs_gpu(const Case& each);
/// Some payload is sent or written from GPU memory.
bool sends_from_gpu(const WorkloadSettings& settings);

/// Its pattern says who sends to whom. Otherwise its operation and groups do.
bool follows_pattern(const WorkloadSettings& settings);
/// Its pattern, or else its transport.
std::string pattern_name(const WorkloadSettings& settings);
bool has_root(Operation op);
bool reduces(Operation op);
/// Each rank has a piece of `size`.
bool is_in_pieces(Operation op);
bool copies_with_host(Operation op);
/// Never automatic.
Grouping grouping_of(const WorkloadSettings& settings);

/// What one rank does in a workload of nccl or gpu_copy. Each list rises.
struct GroupPart {
  std::vector<Rank> members;
  Rank root{};
  /// The peers that it sends to over a pattern, or whose memory it copies to or from.
  std::vector<Rank> targets{};
  /// The peers that have it as a target.
  std::vector<Rank> sources{};
  bool spans_hosts{};
};

/// NCCL's operations are on floats, as those of nccl-tests.
inline constexpr std::int64_t element_size = 4;
/// NCCL is much slower on pieces that are not aligned to this, so nccl-tests rounds to it.
inline constexpr std::int64_t piece_alignment = 16;

/// The size that nccl-tests would report: rounded down to whole elements, or to an aligned piece
/// for each rank.
std::int64_t collective_size(Operation op, std::int64_t size, std::int64_t ranks);
/// Turns a collective's algorithm bandwidth into its bus bandwidth, as nccl-tests defines it.
double bus_factor(Operation op, std::int64_t ranks);

}  // namespace fabricmark
