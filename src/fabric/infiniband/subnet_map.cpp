#include "fabric/infiniband/subnet_map.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "fabric/infiniband/node_names.hpp"

namespace fabricmark {
namespace {

std::optional<std::int32_t> lid_if_unicast(int lid) {
  return is_unicast_lid(lid) ? std::optional(lid) : std::nullopt;
}

std::optional<std::int32_t> count_if_known(int number) {
  return number > 0 ? std::optional(number) : std::nullopt;
}

/// Completes what is known of a switch or an adapter's port.
void complete_node(auto& known, const auto& added) {
  if (is_unicast_lid(known.lid) && is_unicast_lid(added.lid) && known.lid != added.lid) {
    throw InputError(
        fmt::format("{} has LID {} and LID {}", guid_text(added.guid), known.lid, added.lid));
  }
  if (!is_unicast_lid(known.lid)) known.lid = added.lid;
  if (known.description.empty()) known.description = added.description;
}

/// Whether a link is better described by `added`, since the known rate is higher or incomplete.
bool replaces_rate(const LinkRate& added, const LinkRate& known) {
  if (!added.gbps) return !known.lanes;
  if (!known.gbps || *added.gbps != *known.gbps) return !known.gbps || *added.gbps < *known.gbps;
  // An end that does not answer the vendor's query shows FDR10 as QDR.
  return added.speed == "FDR10";
}

void add_forwarding_rows(const std::string& name, const std::vector<std::uint8_t>& table,
                         std::vector<ForwardingRecord>& rows) {
  std::map<int, std::vector<int>> lids_by_port;
  for (int lid = 1; lid < std::ssize(table); ++lid) {
    if (table[lid] != no_route) lids_by_port[table[lid]].push_back(lid);
  }
  for (auto& [port, lids] : lids_by_port)
    rows.push_back({name, port, fold_numbers(std::move(lids))});
}

}  // namespace

std::string guid_text(std::uint64_t guid) { return fmt::format("0x{:016x}", guid); }

void SubnetMapBuilder::add_switch(const SubnetSwitch& added) {
  SubnetSwitch& known = switches_.try_emplace(added.guid, added).first->second;
  peers_.try_emplace(added.guid);
  complete_node(known, added);
  known.ports = std::max(known.ports, added.ports);
  if (known.routing == Routing::unknown) known.routing = added.routing;
}

std::string SubnetMapBuilder::port_text(SubnetSwitchPort at) const {
  const auto& description = switches_.at(at.guid).description;
  return fmt::format("port {} of switch {}{}", at.port, guid_text(at.guid),
                     description.empty() ? "" : " (" + description + ")");
}

SubnetMapBuilder::Peer& SubnetMapBuilder::connect(SubnetSwitchPort at, const Peer& peer) {
  add_switch({at.guid});
  Peer& known = peers_[at.guid].try_emplace(at.port, peer).first->second;
  const auto [one, other] = std::minmax(known.adapter.guid, peer.adapter.guid);
  if (known.kind != peer.kind || known.trunk != peer.trunk || (one != 0 && one != other))
    throw InputError(port_text(at) + " has two cables");
  if (known.rate.gbps && peer.rate.gbps && known.rate.gbps != peer.rate.gbps)
    known.has_two_rates = true;
  if (replaces_rate(peer.rate, known.rate)) known.rate = peer.rate;
  return known;
}

void SubnetMapBuilder::add_trunk(SubnetSwitchPort one, SubnetSwitchPort other,
                                 const LinkRate& rate) {
  connect(one, {.kind = Peer::Kind::trunk, .trunk = other, .rate = rate});
  connect(other, {.kind = Peer::Kind::trunk, .trunk = one, .rate = rate});
}

void SubnetMapBuilder::add_adapter(SubnetSwitchPort at, const SubnetAdapterPort& adapter,
                                   const LinkRate& rate) {
  auto& known =
      connect(at, {.kind = Peer::Kind::adapter, .adapter = adapter, .rate = rate}).adapter;
  complete_node(known, adapter);
  if (adapter.guid == 0) return;
  known.guid = adapter.guid;
  const auto first = adapter_places_.try_emplace(adapter.guid, at).first->second;
  if (first != at) {
    throw InputError(fmt::format("adapter {} is on {} and on {}", guid_text(adapter.guid),
                                 port_text(first), port_text(at)));
  }
}

void SubnetMapBuilder::add_router(SubnetSwitchPort at) {
  connect(at, {.kind = Peer::Kind::router});
}

void SubnetMapBuilder::add_adapter_without_switch(std::uint64_t port_guid) {
  without_switch_.insert(port_guid);
}

void SubnetMapBuilder::add_forwarding(std::uint64_t guid, int first_lid,
                                      std::span<const std::uint8_t> ports) {
  add_switch({guid});
  auto& table = tables_[guid];
  for (int lid = first_lid; lid < first_lid + std::ssize(ports); ++lid) {
    const std::uint8_t port = ports[lid - first_lid];
    if (port == no_route || !is_unicast_lid(lid)) continue;
    if (lid >= std::ssize(table)) table.resize(lid + 1, no_route);
    if (table[lid] != no_route && table[lid] != port) {
      throw InputError(fmt::format("switch {} sends LID {} out of port {} and out of port {}",
                                   guid_text(guid), lid, table[lid], port));
    }
    table[lid] = port;
  }
}

std::map<std::uint64_t, int> SubnetMapBuilder::subnets_of(
    std::span<const std::uint64_t> in_order) const {
  std::map<std::uint64_t, int> subnets;
  int count = 0;
  for (const auto first : in_order) {
    if (!subnets.try_emplace(first, count).second) continue;
    for (std::vector waiting{first}; !waiting.empty();) {
      const auto guid = waiting.back();
      waiting.pop_back();
      for (const auto& [port, peer] : peers_.at(guid)) {
        if (peer.kind == Peer::Kind::trunk && subnets.try_emplace(peer.trunk.guid, count).second)
          waiting.push_back(peer.trunk.guid);
      }
    }
    ++count;
  }
  return subnets;
}

FabricMap SubnetMapBuilder::finish() const {
  const auto names = name_switches(switches_);
  std::vector<std::uint64_t> in_order;
  in_order.reserve(names.size());
  for (const auto& [guid, name] : names) in_order.push_back(guid);
  std::ranges::sort(
      in_order, [&](auto one, auto other) { return natural_less(names.at(one), names.at(other)); });
  const auto subnets = subnets_of(in_order);

  FabricMap map;
  for (const auto guid : in_order) {
    const SubnetSwitch& each = switches_.at(guid);
    const std::string& name = names.at(guid);
    map.switches.push_back({.name = name,
                            .id = guid_text(guid),
                            .description = each.description,
                            .subnet = subnets.at(guid),
                            .lid = lid_if_unicast(each.lid),
                            .ports = count_if_known(each.ports),
                            .routing = each.routing});
    for (const auto& [number, peer] : peers_.at(guid)) {
      const SubnetSwitchPort at{guid, number};
      const auto port = std::to_string(number);
      if (peer.kind == Peer::Kind::trunk && peer.trunk != at) {
        map.cables.push_back(
            {name, port, "", names.at(peer.trunk.guid), std::to_string(peer.trunk.port), ""});
        peer.rate.copy_to(map.cables.back());
      } else if (peer.is_nic()) {
        const SubnetAdapterPort& adapter = peer.adapter;
        map.nics.push_back({.host = "",
                            .switch_name = name,
                            .switch_port = port,
                            .id = adapter.guid != 0 ? guid_text(adapter.guid) : "",
                            .description = adapter.description,
                            .port = count_if_known(adapter.port),
                            .lid = lid_if_unicast(adapter.lid)});
        peer.rate.copy_to(map.nics.back());
      }
    }
    if (const auto table = tables_.find(guid); table != tables_.end())
      add_forwarding_rows(name, table->second, map.forwarding);
  }
  name_adapters(map.nics);
  return map;
}

Strings SubnetMapBuilder::notes() const {
  Strings notes;
  const auto note_ports = [&](std::string_view what, bool names_one, const auto& applies) {
    std::vector<SubnetSwitchPort> found;
    for (const auto& [guid, ports] : peers_) {
      for (const auto& [port, peer] : ports) {
        if (applies(SubnetSwitchPort{guid, port}, peer)) found.push_back({guid, port});
      }
    }
    if (found.empty()) return;
    notes.push_back(fmt::format("{}: {}{}", what, found.size(),
                                names_one ? ", first on " + port_text(found[0]) : ""));
  };
  note_ports(
      "SHARP aggregation nodes, which are not counted as NICs", false,
      [](auto, const Peer& peer) { return peer.kind == Peer::Kind::adapter && !peer.is_nic(); });
  note_ports("ports of InfiniBand routers, which are left out", false,
             [](auto, const Peer& peer) { return peer.kind == Peer::Kind::router; });
  if (!without_switch_.empty()) {
    notes.push_back(
        fmt::format("ports of adapters that are cabled to no switch, which are left out: {}",
                    without_switch_.size()));
  }
  note_ports(
      "switch ports that are looped back, which are left out", true,
      [](auto at, const Peer& peer) { return peer.kind == Peer::Kind::trunk && peer.trunk == at; });
  note_ports("links that were read at two rates, of which the lower counts", true,
             [](auto at, const Peer& peer) {
               return peer.has_two_rates && (peer.kind != Peer::Kind::trunk || at < peer.trunk);
             });
  note_ports("NICs that have no LID, and so no known routes", true, [](auto, const Peer& peer) {
    return peer.is_nic() && !is_unicast_lid(peer.adapter.lid);
  });

  std::vector<std::uint64_t> guids;
  guids.reserve(switches_.size());
  for (const auto& [guid, each] : switches_) guids.push_back(guid);
  const auto subnets = subnets_of(guids);
  std::map<std::pair<int, int>, int> lid_uses;
  for (const auto& [guid, each] : switches_) {
    const int subnet = subnets.at(guid);
    ++lid_uses[{subnet, each.lid}];
    for (const auto& [port, peer] : peers_.at(guid)) ++lid_uses[{subnet, peer.adapter.lid}];
  }
  note_ports(
      "NICs whose LID another port of their subnet has too", true, [&](auto at, const Peer& peer) {
        const int lid = peer.adapter.lid;
        return peer.is_nic() && is_unicast_lid(lid) && lid_uses.at({subnets.at(at.guid), lid}) > 1;
      });
  return notes;
}

bool SubnetMapBuilder::Peer::is_nic() const {
  return kind == Kind::adapter && !is_aggregation_node(adapter.description);
}

}  // namespace fabricmark
