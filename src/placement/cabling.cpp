#include "placement/cabling.hpp"

#include <map>
#include <set>

#include "cluster/collectives.hpp"
#include "host/netlink.hpp"
#include "host/shared_addresses.hpp"
#include "model/run_settings.hpp"
#include "output/unfit_text.hpp"
#include "preflight/host_facts.hpp"

namespace fabricmark {

void agree_on_addresses(Messenger& messenger, const std::string& host, const HostNics& nics,
                        const RunSettings& run, ChosenNic& nic) {
  const auto own = list_own_addresses();
  const auto options = gather(messenger, std::vector{address_options(host, nic, own)});
  std::vector<AddressPreference> preferences;
  agree_with_root(messenger, [&] { preferences = choose_shared_addresses(options); });
  prefer_addresses(broadcast(messenger, preferences).at(messenger.rank()), nics, own,
                   run.ip_version, nic);
}

NicWiring wiring_of(const ChosenNic& nic, const Endpoint& endpoint) {
  NicWiring end;
  end.host = endpoint.host;
  end.rail = endpoint.rail;
  // InfiniBand's packets pay no heed to the subnets of its IP interfaces.
  if (!nic.problem.empty() || !nic.interface || !nic.interface->address ||
      (nic.port && nic.port->link_layer != LinkLayer::roce))
    return end;
  end.subnet = nic.interface->subnet;
  end.address = *nic.interface->address;
  end.gateways = gateways_of(nic.interface->name);
  return end;
}

bool follow_direct_cables(const std::vector<NicWiring>& ends, std::vector<EndpointInfo>& infos,
                          Placement& placement) {
  const auto cables = number_direct_cables(ends);
  if (!cables) return false;
  std::map<int, std::vector<const Endpoint*>> ends_by_cable;
  for (Endpoint& each : placement.endpoints) {
    each.rail = infos[each.rank].rail = (*cables)[each.rank];
    ends_by_cable[each.rail].push_back(&each);
  }
  for (const auto& [cable, its] : ends_by_cable) {
    for (std::size_t side = 0; side < its.size(); ++side) {
      placement.environment.push_back({its[side]->host, its[side]->device, cabled_to_fact,
                                       its.size() > 1 ? its[1 - side]->name() : "nothing", false});
    }
    // One without an address is unfit, which is a finding of its own.
    if (its.size() > 1 || ends[its[0]->rank].subnet.empty()) continue;
    Finding& finding = placement.findings.emplace_back();
    finding.kind = FindingKind::untested;
    finding.host = its[0]->host;
    finding.device = its[0]->device;
    finding.direction = Direction::both;
    finding.proof = Proof::none;
    describe_loose_end(finding, ends[its[0]->rank].subnet);
  }
  placement.warnings.emplace_back(
      "the subnets show cables from host to host and no switch, so each cable is a rail, and flows "
      "join only its two ends");
  return true;
}

void doubt_ends_of_dead_cables(bool lacks_switches, std::size_t hosts,
                               std::vector<Finding>& findings) {
  const auto is_dead_port = [](const Finding& each) {
    return each.kind == FindingKind::missing_nic || each.kind == FindingKind::port_down;
  };
  std::set<std::string> with_one;
  for (const Finding& each : findings) {
    if (is_dead_port(each)) with_one.insert(each.host);
  }
  // Two hosts look the same with a switch and without one.
  if (with_one.size() < 2 || (!lacks_switches && hosts > 2)) return;
  for (Finding& each : findings) {
    if (!is_dead_port(each)) continue;
    each.proof = Proof::none;
    each.evidence += "; without a switch, a bad cable or NIC takes both ends down";
  }
}

}  // namespace fabricmark
