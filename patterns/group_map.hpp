#pragma once

#include "model/gpu_work.hpp"
#include "model/settings_fwd.hpp"
#include "patterns/flow_map.hpp"

namespace fabricmark {

/// Which GPUs work together in a workload of nccl or gpu_copy. Of the ranks that share a GPU, only
/// the first joins a group. `table` and `workload` must outlive it.
class GroupMap {
 public:
  /// Throws an InputError for a root that is no member. `numbers`, one for each rank, split the
  /// groups further: only equal ones stay together, and -1 takes no part.
  GroupMap(const EndpointTable& table, const Workload& workload, std::int64_t round = 0,
           const std::vector<int>& numbers = {});

  /// Each group is sorted. A GPU that has no other to work with is in none.
  const std::vector<Ranks>& groups() const { return groups_; }
  /// The part of a rank that is in no group has no members.
  GroupPart part_of(Rank self) const;
  /// Copies between GPUs take a window for each partner, which fills the matrix.
  std::int64_t rounds() const;

 private:
  std::size_t root_position() const;
  void add_group(Ranks members, Rank root);
  void add_flows(GroupPart& part, Rank self) const;
  void add_copies(GroupPart& part, Rank self) const;

  const EndpointTable& table_;
  const Workload& workload_;
  std::int64_t round_;
  std::optional<FlowMap> flows_;
  std::vector<Ranks> groups_;
  /// This has the root of each group.
  Ranks roots_;
  /// Each rank has the index of its group here, or -1.
  std::vector<int> group_of_;
};

}  // namespace fabricmark
