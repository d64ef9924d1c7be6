#include "fabric/cabling/cabling_graph.hpp"

#include <set>

#include "fabric/cabling/tiers.hpp"

namespace fabricmark {
namespace {

void turn_trunk_round(Trunk& trunk) {
  std::swap(trunk.from, trunk.to);
  std::swap(trunk.cable.from, trunk.cable.to);
  std::swap(trunk.cable.port, trunk.cable.to_port);
  std::swap(trunk.cable.address, trunk.cable.to_address);
}

}  // namespace

CablingEnds Trunk::seen_from(int at) const {
  const CablingEnd lower{cable.from, cable.port};
  const CablingEnd upper{cable.to, cable.to_port};
  return at == from ? CablingEnds{lower, upper} : CablingEnds{upper, lower};
}

CablingGraph::CablingGraph(const FabricMap& map)
    : map_(&map), trunks_at_(map.switches.size()), nics_at_(map.switches.size()) {
  for (int at = 0; at < size(); ++at) rows_.emplace(name(at), at);
  for (int nic = 0; nic < std::ssize(map.nics); ++nic) {
    if (const auto at = find(map.nics[nic].switch_name)) nics_at_[*at].push_back(nic);
  }
  // Traces know a port only by its address.
  using End = std::pair<int, std::string_view>;
  std::set<std::pair<End, End>> seen;
  for (const CableRecord& cable : map.cables) {
    const auto from = find(cable.from);
    const auto to = find(cable.to);
    if (!from || !to) continue;
    const End one{*from, cable.port.empty() ? cable.address : cable.port};
    const End other{*to, cable.to_port.empty() ? cable.to_address : cable.to_port};
    if (!seen.emplace(std::min(one, other), std::max(one, other)).second) continue;
    trunks_at_[*from].push_back(static_cast<int>(trunks_.size()));
    if (from != to) trunks_at_[*to].push_back(static_cast<int>(trunks_.size()));
    trunks_.push_back({cable, *from, *to});
  }
  tiers_ = find_tiers(*this);
  for (Trunk& trunk : trunks_) {
    if (tier(trunk.from) > tier(trunk.to)) turn_trunk_round(trunk);
  }
}

std::optional<int> CablingGraph::find(const std::string& switch_name) const {
  const auto found = rows_.find(switch_name);
  return found != rows_.end() ? std::optional(found->second) : std::nullopt;
}

CablingEnds CablingGraph::nic_cable(int nic) const {
  const NicPortRecord& its = map_->nics[nic];
  return {{.nic = its}, {its.switch_name, its.switch_port}};
}

}  // namespace fabricmark
