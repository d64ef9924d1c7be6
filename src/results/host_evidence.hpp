#pragma once

// What the hosts and their ports recorded beside the traffic, added up over a case's windows.

#include <algorithm>
#include <map>
#include <vector>

#include "base/arithmetic.hpp"
#include "blame/nic_side.hpp"
#include "model/evidence.hpp"
#include "model/run_record.hpp"

namespace fabricmark {

/// One counter of one port, over a case.
struct CounterTotal {
  Rank rank{};
  std::string port;
  CounterSource source{};
  std::string name;
  Meaning meaning{};
  /// The change is nullopt if some window could not tell it.
  std::optional<std::int64_t> change = 0;
  bool saturated{};

  static constexpr auto columns() {
    using R = CounterTotal;
    return std::tuple{
        column("rank", &R::rank, "", ""),          column("port", &R::port, "", ""),
        column("source", &R::source, "", ""),      column("name", &R::name, "", ""),
        column("meaning", &R::meaning, "", ""),    column("change", &R::change, "", ""),
        column("saturated", &R::saturated, "", "")};
  }
};

struct MeanCpuLoad {
  std::optional<std::int32_t> cores;
  Mean busy;
  Mean system;
  Mean interrupt;
  Mean stolen;
};

/// A workload's ceilings, as means over its windows.
struct WorkloadCeilings {
  Mean negotiated;
  Mean expected;
  /// This direction limits the total.
  Direction tighter = Direction::both;
  std::map<std::pair<Rank, Direction>, Mean> expected_at_endpoints;

  void add(const CeilingRecord& ceiling);
  std::optional<double> of(NicSide side) const;
  /// Returns the expected ceiling of a flow that has both its NICs to itself.
  std::optional<double> of(const KeyedPath& path) const {
    return std::min(of(sides_of(path)[0]), of(sides_of(path)[1]));
  }
};

struct HostEvidence {
  std::map<std::tuple<Rank, std::string, CounterSource, std::string>, CounterTotal> counters;
  /// Each rank has the placement of its last window.
  std::map<Rank, PlacementRecord> placements;
  /// A host's load is under its first rank.
  std::map<Rank, MeanCpuLoad> loads;
  /// Each bypassed port has the window and direction in which it counted least of its payload.
  std::map<Rank, PortTraffic> bypassed;
  /// The first two cover the ports that could count, and the third covers all ports.
  double counted_bytes = 0;
  double checked_payload_bytes = 0;
  double payload_bytes = 0;

  void add(const CounterRecord& counter);
  void add(const PlacementRecord& placement) { placements[placement.rank] = placement; }
  void add(const HostLoad& load);
  void add(const PortTraffic& traffic);
};

}  // namespace fabricmark
