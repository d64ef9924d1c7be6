#pragma once

#include "host/cores.hpp"
#include "model/settings_fwd.hpp"
#include "placement/placement.hpp"

namespace fabricmark {

/// Where this rank runs in one case.
struct CoreAssignment {
  CoreShare share;
  /// Threads that are not pinned may run on all of `roaming`, and `share` then only tells how
  /// crowded they are.
  bool pinned = true;
  Cores roaming;
  /// The caller fills in the row's window.
  PlacementRecord record;
};

/// This rank's cores and memory node for each case. Each is worked out from the binding that the
/// rank started with, so no case inherits anything from the one before.
class CorePlan {
 public:
  /// `placement` must outlive it.
  CorePlan(Messenger& messenger, const Placement& placement)
      : messenger_(messenger), placement_(placement) {}

  /// Throws an InputError if this rank cannot be placed as the case asks.
  void check(const Case& current);

  /// Shares out the cores with the machine's other ranks, and moves the main thread and its future
  /// memory there. Every rank must call it, before the case's buffers are made.
  const CoreAssignment& apply(const Case& current);

 private:
  const CorePreference& preference_of(const Case& current);
  CoreAssignment share(const CorePreference& preference, bool listed);

  Messenger& messenger_;
  const Placement& placement_;
  std::map<CoreRequest, CorePreference> preferences_;
  const CorePreference* preference_ = nullptr;
  CoreAssignment assignment_;
};

/// Fills in where the endpoints run in `first`, the run's first case, and warns of those that are
/// far from their NICs without having been asked to. Every rank must call it.
void describe_cores(Messenger& messenger, CorePlan& plan, const Case& first, Placement& placement);

}  // namespace fabricmark
