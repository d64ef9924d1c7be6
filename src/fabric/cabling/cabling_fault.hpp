#pragma once

#include "fabric/link_rate.hpp"
#include "model/fabric_map.hpp"
#include "model/findings.hpp"

namespace fabricmark {

/// One end of a cable: a port of a switch, or else a NIC.
struct CablingEnd {
  std::string switch_name{};
  std::string port{};
  /// Only a NIC has this.
  std::optional<NicPortRecord> nic{};
};

/// A cable between a NIC and a switch has the NIC first.
struct CablingEnds {
  CablingEnd from{};
  CablingEnd to{};
};

/// What a cable was held to.
enum class CablingReference : std::int8_t { plan, traces, rail, peers, enabled, forwarding };

struct CablingFault {
  FindingKind kind{};
  CablingReference reference{};
  Verdict severity = Verdict::warn;
  /// This is the cable as it was found, or as it should be if it is missing.
  CablingEnds cable{};
};

}  // namespace fabricmark
