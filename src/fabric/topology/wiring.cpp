#include "fabric/topology/wiring.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <tuple>

#include "base/ranges.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

CableEnd cable_end_of(const SwitchRecord& record) {
  return {.name = record.name,
          .kind = EndKind::fabric_switch,
          .id = record.id,
          .description = record.description,
          .lid = record.lid,
          .port_count = record.ports,
          .subnet = record.subnet,
          .routing = record.routing,
          .is_heard_only = record.is_heard_only};
}

CableEnd cable_end_of(const NicPortRecord& nic) {
  return {.name = nic.host.empty() ? nic.id : nic.host,
          .port = nic.device,
          .kind = EndKind::host,
          .address = nic.address,
          .id = is_guid(nic.id) ? nic.id : "",
          .mac = is_guid(nic.id) ? "" : nic.id,
          .description = nic.description,
          .lid = nic.lid,
          .adapter_port = nic.port};
}

void mark_shared_ports(std::vector<ListedCable>& cables) {
  const auto key_of = [](const CableEnd& end) {
    return std::tuple(end.kind, end.is_host() ? lower_case(end.name) : end.name,
                      end.is_host() ? device_key(end.port, end.adapter_port) : port_key(end.port));
  };
  std::map<std::tuple<EndKind, std::string, std::string>, int> uses;
  for (const ListedCable& cable : cables) {
    for (const CableEnd* end : {&cable.one, &cable.other}) ++uses[key_of(*end)];
  }
  for (ListedCable& cable : cables) {
    for (const CableEnd* end : {&cable.one, &cable.other})
      cable.shares_ports = cable.shares_ports || (!end->port.empty() && uses[key_of(*end)] > 1);
  }
}

}  // namespace

void Wiring::append(Wiring more) {
  const int file = cables.empty() ? 0 : cables.back().file + 1;
  for (ListedCable& cable : more.cables) cables.emplace_back(std::move(cable)).file = file;
  std::ranges::move(more.switches, std::back_inserter(switches));
  std::ranges::move(more.notes, std::back_inserter(notes));
}

Wiring wiring_of(const FabricMap& map, const std::string& place) {
  Wiring wiring;
  std::map<std::string, CableEnd> switches;
  for (const SwitchRecord& each : map.switches)
    switches[each.name] = wiring.switches.emplace_back(cable_end_of(each));
  const auto port_of = [&](const std::string& name, const std::string& port,
                           const std::string& address) {
    CableEnd end = switches.at(name);
    end.port = port;
    end.address = address;
    return end;
  };
  for (const NicPortRecord& nic : map.nics) {
    wiring.cables.push_back({cable_end_of(nic), port_of(nic.switch_name, nic.switch_port, ""),
                             place, LinkRate::of(nic)});
  }
  std::set<Strings> listed;
  for (const CableRecord& it : map.cables) {
    if (listed.contains({it.to, it.to_port, it.to_address, it.from, it.port, it.address})) continue;
    listed.insert({it.from, it.port, it.address, it.to, it.to_port, it.to_address});
    wiring.cables.push_back({port_of(it.from, it.port, it.address),
                             port_of(it.to, it.to_port, it.to_address), place, LinkRate::of(it),
                             false, it.traced});
  }
  mark_shared_ports(wiring.cables);
  return wiring;
}

std::string some_names(const Strings& names) {
  constexpr std::size_t most_listed = 5;
  Strings ranges = split(fold_names(names), ',');
  if (ranges.size() <= most_listed) return join(ranges);
  ranges.resize(most_listed);
  return fmt::format("{} and others, {} in all", join(ranges), names.size());
}

}  // namespace fabricmark
