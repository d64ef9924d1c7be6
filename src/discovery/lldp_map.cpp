#include "discovery/lldp_map.hpp"

#include <algorithm>
#include <set>

#include "base/ip_address.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

/// A port's ID may be an address or an index, and its description is then usually its name. Gives
/// an empty text where neither is one that a plan could have.
std::string name_of_far_port(const LldpNeighbour& far) {
  const std::string& label = far.port_description;
  const bool is_one_word = label.find(' ') == std::string::npos;
  if (hardware_id(far.port_id) || parse_address(far.port_id)) return is_one_word ? label : "";
  const bool is_index = whole_number(far.port_id) && label.find('/') != std::string::npos;
  return is_index && is_one_word ? label : far.port_id;
}

class LldpMapper {
 public:
  LldpMapper(const std::vector<LldpNic>& nics, const HostNames& hosts) : hosts_(hosts) {
    for (const LldpNic& nic : nics) {
      for (const LldpPort& port : nic.answer.ports) own_macs_.insert({nic.mac, port.mac});
    }
    own_macs_.erase("");
    for (const LldpNic& nic : nics) {
      for (const LldpPort& port : nic.answer.ports) hear(nic, port);
    }
    name_switches();
    std::set<std::pair<std::string, std::string>> done;
    for (const LldpNic& nic : nics) {
      if (done.emplace(nic.host, nic.device).second) add_rows(nic);
    }
  }

  LldpMap take() { return std::move(made_); }

 private:
  using FarPort = std::pair<std::string, std::string>;

  /// A NIC's firmware may speak for itself, by the NIC's address and with no name or capability.
  /// A host that forwards for its containers calls itself a bridge.
  std::vector<const LldpNeighbour*> switches_on(const LldpPort& port) const {
    std::map<LldpRole, std::map<std::string, const LldpNeighbour*>> by_role;
    for (const LldpNeighbour& far : port.neighbours) {
      const bool is_ours = own_macs_.contains(far.chassis_id) || own_macs_.contains(far.port_id) ||
                           (!far.name.empty() && !hosts_.find(far.name).empty());
      const bool says_nothing = far.role == LldpRole::unstated && far.name.empty() &&
                                hardware_id(far.port_id).has_value();
      if (!is_ours && !says_nothing) by_role[far.role].emplace(identity_of(far), &far);
    }
    const bool some_forward = by_role.contains(LldpRole::forwards);
    std::vector<const LldpNeighbour*> switches;
    for (const auto& [id, far] : by_role[some_forward ? LldpRole::forwards : LldpRole::unstated])
      switches.push_back(far);
    return switches;
  }

  static const std::string& identity_of(const LldpNeighbour& far) {
    return far.chassis_id.empty() ? far.name : far.chassis_id;
  }

  void hear(const LldpNic& nic, const LldpPort& port) {
    const auto switches = switches_on(port);
    if (switches.size() != 1 || identity_of(*switches[0]).empty()) {
      (switches.size() > 1 ? made_.ambiguous : made_.silent).push_back(nic.host + ":" + nic.device);
      return;
    }
    const LldpNeighbour& far = *(heard_[&port] = switches[0]);
    switches_.try_emplace(identity_of(far),
                          SwitchRecord{far.name, far.chassis_id, far.description});
    hearers_[{identity_of(far), name_of_far_port(far)}].insert(nic.host + ":" + port.interface);
  }

  /// Switches that keep their factory's name all have the same.
  void name_switches() {
    std::map<std::string, int> bearers;
    for (const auto& [id, each] : switches_) ++bearers[each.name];
    for (auto& [id, each] : switches_) {
      if (each.name.empty()) {
        each.name = id;
      } else if (bearers[each.name] > 1) {
        each.name += " (" + id + ")";
      }
      made_.map.switches.push_back(each);
    }
    std::ranges::sort(made_.map.switches, natural_less, &SwitchRecord::name);
  }

  /// A port that several interfaces hear leads to an unmanaged switch, so it is none of theirs.
  /// Of the VLANs or virtual functions of one interface, the first stands for the cable.
  std::string own_port(const LldpNeighbour& far) {
    const FarPort port(identity_of(far), name_of_far_port(far));
    return hearers_.at(port).size() == 1 && taken_.insert(port).second ? port.second : "";
  }

  void add_rows(const LldpNic& nic) {
    std::vector<NicPortRecord> rows;
    std::set<std::string> reached;
    for (const LldpPort& port : nic.answer.ports) {
      const auto far = heard_.find(&port);
      if (far == heard_.end()) continue;
      const std::string& name = switches_.at(identity_of(*far->second)).name;
      rows.push_back({nic.host, port.interface, name, own_port(*far->second), port.mac});
      reached.insert(name);
    }
    if (reached.size() == 1 && rows.size() == nic.answer.ports.size()) {
      made_.map.nics.push_back({.host = nic.host,
                                .device = nic.device,
                                .switch_name = rows[0].switch_name,
                                .switch_port = rows.size() == 1 ? rows[0].switch_port : "",
                                .id = nic.mac,
                                .rank = nic.rank});
      return;
    }
    made_.map.nics.insert(made_.map.nics.end(), rows.begin(), rows.end());
    if (nic.rank && !rows.empty()) made_.bonds[*nic.rank].assign(reached.begin(), reached.end());
  }

  const HostNames& hosts_;
  std::set<std::string> own_macs_;
  std::map<const LldpPort*, const LldpNeighbour*> heard_;
  std::map<std::string, SwitchRecord> switches_;
  std::map<FarPort, std::set<std::string>> hearers_;
  std::set<FarPort> taken_;
  LldpMap made_;
};

}  // namespace

LldpMap map_lldp(const std::vector<LldpNic>& nics, const HostNames& hosts) {
  return LldpMapper(nics, hosts).take();
}

}  // namespace fabricmark
