// Which of the listed cables belong to the fabric.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "fabric/topology/names.hpp"
#include "fabric/topology/wiring.hpp"

namespace fabricmark {
namespace {

/// Tells the cables of a management network by the ports that they join.
class ManagementNetwork {
 public:
  ManagementNetwork(const Wiring& wiring, const RunHosts& run) {
    for (const RunNic& nic : run.nics) {
      for (const auto& device : {nic.device, nic.alias})
        run_devices_.emplace(nic.host, device_key(device));
    }
    for (const ListedCable& cable : wiring.cables) {
      for (const CableEnd* end : {&cable.one, &cable.other}) {
        if (is_named_like_switch_port(end->port)) with_front_ports_.insert(lower_case(end->name));
      }
    }
    std::set<std::string> in_fabric;
    for (const ListedCable& cable : wiring.cables) {
      for (const auto& [near, far] :
           {std::tie(cable.one, cable.other), std::tie(cable.other, cable.one)}) {
        if (!near.is_switch() || is_management_port(near)) continue;
        if (is_management_port(far)) {
          switches_.insert(lower_case(near.name));
        } else if (far.is_switch() ||
                   run_devices_.contains({run.names.own_name(far.name), device_key(far.port)})) {
          in_fabric.insert(lower_case(near.name));
        }
      }
    }
    for (const auto& name : in_fabric) switches_.erase(name);
  }

  bool has(const CableEnd& end) const {
    return is_management_port(end) || (end.is_switch() && switches_.contains(lower_case(end.name)));
  }

 private:
  bool is_management_port(const CableEnd& end) const {
    static const Strings of_hosts{"bmc", "ipmi", "idrac", "ilo", "psu", "power", "console"};
    static const Strings of_switches{"mgmt", "management", "ma",    "me",
                                     "fxp",  "psu",        "power", "console"};
    if (!end.is_switch()) return has_word(end.port, of_hosts);
    const auto word = end.port.substr(0, end.port.find_first_of(decimal_digits));
    return std::ranges::count(of_switches, lower_case(trim(word))) > 0 ||
           (end.port == "eth0" && with_front_ports_.contains(lower_case(end.name)));
  }

  std::set<std::pair<std::string, std::string>> run_devices_;
  std::set<std::string> with_front_ports_;
  /// These serve management ports, and have neither a trunk nor a NIC of the run.
  std::set<std::string> switches_;
};

}  // namespace

void keep_fabric_cables(Wiring& wiring, const RunHosts& run, const std::string& source) {
  const auto leave_out = [&](const char* what, const auto& is_such) {
    const auto first = std::ranges::find_if(wiring.cables, is_such);
    if (first == wiring.cables.end()) return;
    const auto example = fmt::format("{} to {}", first->one.text(), first->other.text());
    const auto count = std::erase_if(wiring.cables, is_such);
    wiring.notes.push_back(fmt::format("{}: left out {} {}, such as {}", source,
                                       counted(count, "cable"), what, example));
  };
  const ManagementNetwork management(wiring, run);
  leave_out("for management, power or patch panels", [&](const ListedCable& cable) {
    return cable.one.kind == EndKind::other || cable.other.kind == EndKind::other ||
           management.has(cable.one) || management.has(cable.other);
  });
  leave_out("between hosts",
            [](const ListedCable& cable) { return cable.one.is_host() && cable.other.is_host(); });
}

}  // namespace fabricmark
