#pragma once

// A NIC that is down, hangs, or lacks the address, partition or MTU of a case is a finding. It is
// left out, and the others run the case.

#include "placement/placement.hpp"

namespace fabricmark {

/// Why one rank's NIC is unfit for one case.
struct UnfitRank {
  Rank rank{};
  std::size_t case_id{};
  FindingKind kind{};
  std::string cause;

  static auto members(auto& self) {
    return std::tie(self.rank, self.case_id, self.kind, self.cause);
  }
};

/// Adds such ranks to each case's `unable`, and their findings to `placement`. A case that no NIC
/// is fit for is left to skip_unsupported. Every rank must call it.
void rest_unfit_nics(Messenger& messenger, Placement& placement, Scenario& scenario);

/// Makes one finding for each NIC and kind of fault.
std::vector<Finding> findings_of_unfit(const std::vector<UnfitRank>& all,
                                       const EndpointTable& table, const std::vector<Case>& cases);

/// Adds the ranks to their cases' `unable`, and skips a case that is left without traffic.
void leave_out_unfit(Messenger& messenger, const EndpointTable& table,
                     const std::vector<UnfitRank>& all, std::vector<Case>& cases);

}  // namespace fabricmark
