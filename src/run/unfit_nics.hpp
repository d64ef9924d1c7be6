#pragma once

// A NIC that is down, hangs, or lacks the address, partition or MTU of a case is a finding. It
// rests, and the others run the case.

#include "window/window_run.hpp"

namespace fabricmark {

/// Adds such ranks to each case's `unable`, and their findings to `placement`. A case that no NIC
/// is fit for is left to skip_unsupported. Every rank must call it.
void rest_unfit_nics(Messenger& messenger, Placement& placement, Scenario& scenario);

/// Follows the drivers that hang once the run has begun.
class HangWatch {
 public:
  /// Records those that have hung since the last call, and rests them from case `next` on. Every
  /// rank must call it.
  void look(RankSession& session, std::vector<Case>& cases, std::size_t next);

 private:
  bool has_told_ = false;
};

}  // namespace fabricmark
