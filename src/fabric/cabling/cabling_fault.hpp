#pragma once

#include "fabric/infiniband/routes.hpp"
#include "fabric/link_rate.hpp"
#include "model/findings.hpp"

namespace fabricmark {

/// One end of a cable: a port of a switch, or else a NIC.
struct CablingEnd {
  std::string switch_name{};
  std::string port{};
  std::optional<NicPortRecord> nic{};

  std::optional<Rank> rank() const { return nic ? nic->rank : std::nullopt; }
};

/// A cable between a NIC and a switch has the NIC first.
struct CablingEnds {
  CablingEnd from{};
  CablingEnd to{};
};

/// What a cable was held to: the plan, the plan by way of `traces`, the majority of its `rail` or
/// of its `peers`, what both of its ends have `enabled`, or the `forwarding` tables.
enum class CablingReference : std::int8_t { plan, traces, rail, peers, enabled, forwarding };

struct CablingFault {
  FindingKind kind{};
  CablingReference reference{};
  Verdict severity = Verdict::warn;
  /// The cable is as it was found, or as it should be if it is missing. A fault of a whole switch
  /// has only its first end, and a route has the switch where it stops and its destination.
  CablingEnds cable{};
  /// The cable should run so.
  std::optional<CablingEnds> proper{};
  /// This is the other cable of a swap, or that of the NIC that traces compared it with.
  std::optional<CablingEnds> other{};
  /// The fault is inferred, and what was seen has other explanations.
  bool is_inferred{};
  /// These count uplinks, the cables of a switch that is absent, or the NICs on a leaf that are of
  /// its rail and all that are on it.
  std::int64_t count{};
  std::int64_t expected_count{};
  /// The leaf is that of this rail, which goes by its number or by its NICs' name.
  std::string leaf_rail{};
  LinkRate rate{};
  LinkRate expected_rate{};
  WalkEnd route_end{};
};

/// Describes a swap with its other cable first.
CablingFault seen_from_other(CablingFault swap);

}  // namespace fabricmark
