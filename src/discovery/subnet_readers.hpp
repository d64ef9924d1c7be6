#pragma once

// Which ranks read the InfiniBand subnets. Subnets can share a prefix and LIDs, so only a reading
// shows which NICs are on one.

#include <set>

#include "discovery/subnet.hpp"

namespace fabricmark {

class SubnetReaders {
 public:
  /// So many hosts are tried in vain for a rail, before it is given up.
  static constexpr std::size_t most_failures = 3;

  struct Reading {
    Rank reader{};
    SubnetDiscovery found;
  };

  /// `endpoints` must outlive it. Those that have a LID and a GUID can read.
  explicit SubnetReaders(const std::vector<Endpoint>& endpoints) : endpoints_(endpoints) {}

  /// For each rail that has NICs on no known subnet, the one to try next.
  std::vector<Rank> candidates() const;
  bool is_on_known_subnet(Rank rank) const;
  void take(Rank reader, SubnetDiscovery found);

  /// One for each subnet, whose number is its position.
  const std::vector<Reading>& readings() const { return readings_; }
  /// The refusals of the NICs whose subnet nobody could read.
  std::vector<std::pair<Rank, SubnetRefusal>> refusals() const;

 private:
  const std::vector<Endpoint>& endpoints_;
  std::vector<Reading> readings_;
  std::set<std::string> known_guids_;
  std::map<std::int32_t, std::set<std::string>> failed_hosts_;
  std::vector<std::pair<Rank, SubnetRefusal>> refusals_;
};

/// Whether two readings have a switch in common, and so are of one subnet.
bool share_a_switch(const FabricMap& one, const FabricMap& other);

}  // namespace fabricmark
