#pragma once

#include <map>
#include <unordered_map>

#include "fabric/cabling/cabling_fault.hpp"

namespace fabricmark {

/// One cable between two switches, which go by their rows in the map.
struct Trunk {
  CableRecord cable;
  int from{};
  int to{};

  int other_than(int at) const { return at == from ? to : from; }
  const std::string& port_at(int at) const { return at == from ? cable.port : cable.to_port; }
  /// A row without ports may stand for any number of cables.
  bool has_ports() const { return !cable.port.empty() || !cable.to_port.empty(); }
  /// Gives its ends, beginning with that at a switch.
  CablingEnds seen_from(int at) const;
};

/// A map, indexed by switch. It has each cable between switches once, with the lower tier first.
class CablingGraph {
 public:
  /// `map` must outlive it.
  explicit CablingGraph(const FabricMap& map);

  const FabricMap& map() const { return *map_; }
  int size() const { return static_cast<int>(map_->switches.size()); }
  const std::string& name(int at) const { return map_->switches[at].name; }
  std::optional<int> find(const std::string& switch_name) const;
  bool is_heard_only(int at) const { return map_->switches[at].is_heard_only; }
  /// A switch that no cables join to a NIC has tier 0.
  int tier(int at) const { return tiers_[at]; }

  const std::vector<Trunk>& trunks() const { return trunks_; }
  const std::vector<int>& trunks_at(int at) const { return trunks_at_[at]; }
  const std::vector<int>& nics_at(int at) const { return nics_at_[at]; }
  bool is_uplink(const Trunk& trunk, int at) const { return tier(trunk.other_than(at)) > tier(at); }
  CablingEnds nic_cable(int nic) const;

 private:
  const FabricMap* map_;
  std::unordered_map<std::string, int> rows_;
  std::vector<int> tiers_;
  std::vector<Trunk> trunks_;
  std::vector<std::vector<int>> trunks_at_;
  std::vector<std::vector<int>> nics_at_;
};

/// Counts votes, and gives the value that has more than half of them.
template <class T>
struct Majority {
  std::map<T, int> votes{};
  int total = 0;

  void add(const T& value) {
    ++votes[value];
    ++total;
  }
  int count(const T& value) const { return votes.contains(value) ? votes.at(value) : 0; }
  std::optional<T> value() const {
    for (const auto& [each, its] : votes) {
      if (2 * its > total) return each;
    }
    return std::nullopt;
  }
};

}  // namespace fabricmark
