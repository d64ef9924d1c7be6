#pragma once

#include "host/link_quality.hpp"
#include "run/run_state.hpp"

namespace fabricmark {

/// What a step gave, beside the rows of a window, which are already in the step's tallies.
struct StepResult {
  std::vector<TraceRecord> traces{};
  LinkQuality links{};
  /// The fabric, with the forwarding tables as they have just been read.
  FabricMap fabric{};
};

/// Decides on rank 0 what runs next. A procedure may pass on the steps of others.
class Procedure {
 public:
  virtual ~Procedure() = default;

  /// Returns the next step, or nullopt once it has finished.
  virtual std::optional<Step> next() = 0;
  /// Takes the result of that step. What it writes here is saved together with the step's rows.
  virtual void take(const StepResult& result) = 0;

  /// When a run is resumed, takes each stored window that was judged by itself.
  virtual void restore(const CaseTally& /*window*/) {}
  /// Writes what holds although no further step will run.
  virtual void cut_short() {}
};

/// Runs all cases in order, each by its own procedures. The arms of a comparison take turns, one
/// repeat each, so that a drift of the machine falls on all alike.
std::unique_ptr<Procedure> make_case_sequence(RunState& run, Messenger& messenger,
                                              const Placement& placement);

/// Has the ports read before, between and after the steps of `cases`, and writes what they counted.
std::unique_ptr<Procedure> with_port_readings(RunState& run, std::unique_ptr<Procedure> cases);

/// Runs the trials of a case that searches, and leaves it at the rate that they found.
std::unique_ptr<Procedure> make_loss_search(RunState& run, std::int32_t case_id);

/// Runs each round of each repeat of a case, then its retests, and closes it.
std::unique_ptr<Procedure> make_repeats(RunState& run, std::int32_t case_id);

/// Runs the windows of a soak, each with its own retests and judgement, and closes it.
std::unique_ptr<Procedure> make_soak(RunState& run, std::int32_t case_id);

/// Returns the case's next planned window, if one is left.
std::optional<Step> planned_window(RunState& run, std::int32_t case_id);

}  // namespace fabricmark
