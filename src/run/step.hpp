#pragma once

#include "model/search_load.hpp"
#include "window/window_run.hpp"

namespace fabricmark {

/// How the traffic of a retest differs from its case's, as in RetestPlan.
struct RetestShape {
  RetestTraffic traffic{};
  Nanos duration{};
  Nanos warmup{};
  double gbps{};
};

/// One thing that all ranks do together, as rank 0 announces it.
struct Step {
  enum class Kind : std::int8_t { window, trace, read_tables, read_ports, end_of_run };

  Kind kind{};
  WindowKey key{};
  WindowOverrides flows{};
  /// The ranks that cannot take part.
  Ranks unable{};
  /// The load of the workload that searches. What is unset runs as planned.
  SearchLoad search{};
  /// This counts only if `key.retest` is set.
  RetestShape retest{};
  /// The signal that has asked some rank to stop, or 0.
  int stop_signal{};

  // These stay on rank 0.
  /// The paths to trace.
  std::vector<KeyedPath> traces{};
  /// What the progress display calls the window.
  std::string title{};
  /// So many retests may follow this one.
  std::int64_t retests_left{};
  /// The window's rows are added to each of these.
  std::vector<CaseTally*> tallies{};

  static auto members(auto& self) {
    return std::tie(self.kind, self.key, self.flows, self.unable, self.search, self.retest,
                    self.stop_signal);
  }
};

/// Returns the planned case as `step` runs it.
Case case_in(const Step& step, Case planned);

/// Returns the position of the workload that searches for its rate or burst, if there is one.
std::optional<std::size_t> searching_workload(const Case& asked);

}  // namespace fabricmark
