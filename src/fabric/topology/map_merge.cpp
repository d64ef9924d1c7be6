#include "fabric/topology/map_merge.hpp"

#include <algorithm>
#include <set>

#include "fabric/topology/names.hpp"
#include "fabric/topology/nic_matching.hpp"

namespace fabricmark {
namespace {

class MapCompleter {
 public:
  MapCompleter(const FabricMap& found, const FabricMap& plan)
      : found_(found), plan_(plan), map_(found), names_(match_switches(found, plan)) {
    for (const SwitchRecord& each : found.switches) {
      used_names_.insert(each.name);
      if (!each.subnet) continue;
      in_subnets_.insert(each.name);
      first_free_subnet_ = std::max(first_free_subnet_, *each.subnet + 1);
    }
    with_trunks_ = in_subnets_;
    for (const CableRecord& cable : found.cables) with_trunks_.insert(cable.from);
    for (const NicPortRecord& nic : found.nics) {
      if (!nic.switch_port.empty()) used_ports_.emplace(nic.switch_name, port_key(nic.switch_port));
    }
    for (const SwitchRecord& each : plan.switches) {
      planned_[each.name] = &each;
      if (names_.contains(each.name)) reached_.push_back(each.name);
    }
  }

  FabricMap complete() {
    add_nics();
    add_trunks();
    // The tables of a switch that was found may have changed since the plan was made.
    for (const ForwardingRecord& entry : plan_.forwarding) {
      if (added_.contains(entry.switch_name))
        map_.forwarding.emplace_back(entry).switch_name = names_[entry.switch_name];
    }
    return std::move(map_);
  }

 private:
  /// The name that a switch of the plan has in the result, to which it is added if need be.
  const std::string& name_of(const std::string& planned) {
    const auto [known, is_new] = names_.emplace(planned, planned);
    if (!is_new) return known->second;
    while (!used_names_.insert(known->second).second) known->second += " (plan)";
    SwitchRecord& record = map_.switches.emplace_back(*planned_.at(planned));
    record.name = known->second;
    if (record.subnet) *record.subnet += first_free_subnet_;
    added_.insert(planned);
    reached_.push_back(planned);
    return known->second;
  }

  bool is_among(const std::set<std::string>& switches, const std::string& planned) const {
    const auto name = names_.find(planned);
    return name != names_.end() && switches.contains(name->second);
  }

  bool is_used(const std::string& planned, const std::string& port) const {
    const auto name = names_.find(planned);
    return name != names_.end() && used_ports_.contains({name->second, port_key(port)});
  }

  void add_nics() {
    const NicRows rows = pair_nics(found_, plan_);
    HostNames hosts;
    for (const NicPortRecord& nic : found_.nics) {
      if (!nic.host.empty()) hosts.add(nic.host);
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const NicPortRecord& nic = plan_.nics[row];
      if (rows[row]) {
        NicPortRecord& seen = map_.nics[*rows[row]];
        if (!seen.host.empty() && (seen.rank || !nic.rank)) continue;
        std::tie(seen.host, seen.device, seen.rank) = std::tie(nic.host, nic.device, nic.rank);
        continue;
      }
      // A subnet is found whole, so a NIC outside the run that it lacks is not there.
      const bool is_covered = is_among(in_subnets_, nic.switch_name) ||
                              (nic.device.empty() && !hosts.find(nic.host).empty());
      if ((is_covered && !nic.rank) || is_used(nic.switch_name, nic.switch_port)) continue;
      const auto& name = name_of(nic.switch_name);
      map_.nics.emplace_back(nic).switch_name = name;
    }
  }

  /// Follows the plan from each switch whose trunks were not found. A switch that this does not
  /// reach would be joined to nothing.
  void add_trunks() {
    std::map<std::string, std::vector<const CableRecord*>> trunks;
    for (const CableRecord& it : plan_.cables) {
      if (!is_among(with_trunks_, it.from) && !is_among(with_trunks_, it.to) &&
          !is_used(it.from, it.port) && !is_used(it.to, it.to_port))
        trunks[it.from].push_back(&it);
    }
    // The list grows meanwhile.
    for (std::size_t next = 0; next < reached_.size(); ++next) {
      for (const CableRecord* planned : trunks[reached_[next]]) {
        CableRecord cable = *planned;
        cable.from = name_of(planned->from);
        cable.to = name_of(planned->to);
        map_.cables.push_back(std::move(cable));
      }
    }
  }

  const FabricMap& found_;
  const FabricMap& plan_;
  FabricMap map_;
  StringMap names_;
  std::map<std::string, const SwitchRecord*> planned_;
  /// These two have the plan's names.
  Strings reached_;
  std::set<std::string> added_;
  std::set<std::string> used_names_;
  std::set<std::string> in_subnets_;
  std::set<std::string> with_trunks_;
  std::set<std::pair<std::string, std::string>> used_ports_;
  std::int32_t first_free_subnet_ = 0;
};

}  // namespace

FabricMap completed_by(const FabricMap& found, const FabricMap& plan) {
  return found.is_empty() ? plan : MapCompleter(found, plan).complete();
}

}  // namespace fabricmark
