#pragma once

#include "traffic/engine.hpp"

namespace fabricmark {

struct FlowOutcome {
  /// The caller fills in the keys of the row.
  FlowRecord record;
  /// The cause is empty if the flow is ok.
  std::string cause;
};

struct FlowParameters {
  /// The length of the workload's window; nullopt with iterations, and in a job.
  std::optional<Nanos> length;
  std::optional<double> ceiling_gbps{};
  Nanos start_delay{};
  Nanos flow_timeout{};
  bool lossy{};
  bool paced{};
  bool validate{};
  bool timed{};
  bool in_job{};
};

/// Makes one flow's result from what its initiator and its target each know.
FlowOutcome join_ends(const FlowEndReport& src, const FlowEndReport& dst,
                      const FlowParameters& parameters);

/// Makes one lane's result in the same way, without the keys of its row.
PathRecord join_lane_ends(const FlowEndReport& src, const FlowEndReport& dst,
                          const FlowParameters& parameters);

}  // namespace fabricmark
