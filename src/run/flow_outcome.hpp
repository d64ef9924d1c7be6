#pragma once

#include "traffic/engine.hpp"

namespace fabricmark {

struct FlowOutcome {
  /// Without its keys.
  FlowRecord record;
  /// Empty if it is ok.
  std::string cause;
};

/// One flow's result, from what its initiator and its target each know.
FlowOutcome join_ends(const EndReport& src, const EndReport& dst, double seconds,
                      std::optional<double> ceiling_gbps);

}  // namespace fabricmark
