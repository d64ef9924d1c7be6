#pragma once

// Ranks that cannot do their part in a test of GPUs. They are left out, and the others run it.

#include "model/settings_fwd.hpp"
#include "placement/placement.hpp"

namespace fabricmark {

/// Why one rank cannot take part in one case, where that is a finding.
struct UnableRank {
  std::size_t case_id{};
  Rank rank{};
  std::string cause;

  static auto members(auto& self) { return std::tie(self.case_id, self.rank, self.cause); }
};

/// Rank 0 runs `decide`, which may set the cases' rounds and unable ranks, or skip them. The other
/// ranks then take those over. Every rank must call it.
void decide_on_root(Messenger& messenger, std::vector<Case>& cases,
                    const std::function<void()>& decide);

/// Fills in `unable` of each case that the other ranks can still run. Every rank must call it. The
/// result is whole only on rank 0, and also covers the cases that nobody can run.
std::vector<UnableRank> find_unable(Messenger& messenger, const Placement& placement,
                                    Scenario& scenario);

/// Adds a finding for each such host that `findings` do not name for its GPUs or as faulty.
void add_missed_tests(const std::vector<UnableRank>& unable_ranks, const Scenario& scenario,
                      const RunHeader& header, std::vector<Finding>& findings);

/// Returns `groups`, as in WindowOverrides, with -1 for the case's unable ranks.
std::vector<int> without_unable(std::vector<int> groups, const Case& each,
                                const EndpointTable& table);

/// Whether each workload still has a flow or a collective, with `groups` as in WindowOverrides.
bool has_traffic(const EndpointTable& table, const Case& each, const std::vector<int>& groups);

}  // namespace fabricmark
