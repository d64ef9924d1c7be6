#pragma once

#include "traffic/engine.hpp"

namespace fabricmark {

struct FlowOutcome {
  /// Without its keys.
  FlowRecord record;
  /// Empty if it is ok.
  std::string cause;
};

struct FlowParameters {
  /// The length of the workload's window; nullopt with iterations.
  std::optional<Nanos> length;
  std::optional<double> ceiling_gbps{};
  Nanos start_delay{};
  Nanos flow_timeout{};
  bool lossy{};
  bool paced{};
  bool validate{};
  bool timed{};
};

/// One flow's result, from what its initiator and its target each know.
FlowOutcome join_ends(const EndReport& src, const EndReport& dst, const FlowParameters& parameters);

/// One lane's result, likewise, without the keys of its row.
PathRecord join_lane_ends(const EndReport& src, const EndReport& dst,
                          const FlowParameters& parameters);

}  // namespace fabricmark
