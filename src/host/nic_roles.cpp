#include "host/nic_roles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "host/machine.hpp"
#include "host/pcie_tree.hpp"

namespace fabricmark {
namespace {

std::string device_of(const RdmaPort& port) {
  return "class/infiniband/" + port.device + "/device";
}

std::string model_of(const Sysfs& sysfs, const RdmaPort& port) {
  return sysfs.text(device_of(port) + "/device").value_or("");
}

/// A switchdev representor, or a port with RoCE turned off, is active all the same.
bool lacks_gid_table(const Sysfs& sysfs, const RdmaPort& port) {
  const auto table = fmt::format("class/infiniband/{}/ports/{}/gids", port.device, port.number);
  return sysfs.exists(table) && sysfs.entries(table).empty();
}

/// Only root can read the mark, and only some functions of the card bear it.
bool manages_nvswitch(const Sysfs& sysfs, const RdmaPort& port) {
  const auto& address = port.slot.pci_address;
  if (address.empty() || port.link_layer != LinkLayer::infiniband) return false;
  const auto first_function = split(address, '.')[0] + ".0";
  return sysfs.contents("bus/pci/devices/" + first_function + "/vpd").find("SMDL=SW_MNG") !=
         std::string::npos;
}

Candidate describe(const Sysfs& sysfs, const HostNics& host, const RdmaPort& port) {
  Candidate made{.name = port.name(), .problem = port.problem};
  // A device that verbs could not open has no slot yet.
  if (const auto address = read_slot(sysfs, "class/infiniband/" + port.device).pci_address;
      !address.empty()) {
    made.position = fmt::format("{}/{}", address, port.number);
    made.model = model_of(sysfs, port);
  }
  for (const auto& interface : host.interfaces) {
    if (made.subnet.empty() && std::ranges::count(port.interfaces, interface.name) > 0)
      made.subnet = interface.subnet;
  }
  return made;
}

class PortFilter {
 public:
  using Test = std::function<bool(const RdmaPort&)>;

  PortFilter(const std::vector<RdmaPort>& ports, std::vector<Candidate>& candidates)
      : ports_(ports), candidates_(candidates) {}

  /// The rates of the ports that are still taken and pass `test`.
  std::vector<double> rates(const Test& test) const {
    std::vector<double> found;
    for (std::size_t index = 0; index < ports_.size(); ++index) {
      if (candidates_[index].is_taken() && test(ports_[index]))
        found.push_back(ports_[index].gbps.value_or(0));
    }
    return found;
  }

  /// Does nothing, and returns false, if no port would remain.
  bool leave_out(const Test& test, const char* role) {
    if (rates(std::not_fn(test)).empty()) return false;
    for (std::size_t index = 0; index < ports_.size(); ++index) {
      if (candidates_[index].other_role.empty() && test(ports_[index]))
        candidates_[index].other_role = role;
    }
    return true;
  }

 private:
  const std::vector<RdmaPort>& ports_;
  std::vector<Candidate>& candidates_;
};

bool is_ethernet(const RdmaPort& port) { return port.link_layer == LinkLayer::roce; }

void keep_one_link_layer(PortFilter& filter) {
  const auto ethernet = filter.rates(is_ethernet);
  const auto infiniband = filter.rates(std::not_fn(is_ethernet));
  if (ethernet.empty() || infiniband.empty()) return;
  if (ethernet.size() > infiniband.size() &&
      std::ranges::max(ethernet) >= std::ranges::max(infiniband)) {
    filter.leave_out(std::not_fn(is_ethernet), "it is InfiniBand beside a larger RoCE fabric");
  } else {
    filter.leave_out(is_ethernet, "it is Ethernet beside an InfiniBand fabric");
  }
}

/// Where the tree pairs no NIC with a GPU, the compute NICs are the kind that has a card for each.
void keep_cards_for_gpus(const Sysfs& sysfs, const std::vector<RdmaPort>& ports, std::size_t gpus,
                         PortFilter& filter) {
  std::map<std::string, std::set<std::string>> cards;
  for (const RdmaPort& port : ports)
    cards[model_of(sysfs, port)].insert(split(port.slot.pci_address + ".", '.')[0]);
  const auto is_rare = [&](const RdmaPort& port) {
    return port.problem.empty() && cards[model_of(sysfs, port)].size() < gpus;
  };
  const auto rare = filter.rates(is_rare);
  const auto others = filter.rates(std::not_fn(is_rare));
  if (!rare.empty() && !others.empty() && std::ranges::max(rare) <= std::ranges::max(others))
    filter.leave_out(is_rare, "the host has a card of another kind for each GPU");
}

}  // namespace

std::vector<Candidate> find_candidates(const Sysfs& sysfs, const HostNics& host,
                                       const std::string& management_interface) {
  std::vector<Candidate> candidates;
  candidates.reserve(host.ports.size());
  for (const auto& port : host.ports) candidates.push_back(describe(sysfs, host, port));
  if (candidates.size() < 2) return candidates;

  PortFilter filter(host.ports, candidates);
  filter.leave_out([&](auto& port) { return manages_nvswitch(sysfs, port); },
                   "it manages the NVSwitches");
  filter.leave_out([](auto& port) { return port.problem.empty() && port.slot.is_virtual; },
                   "it is a software device beside real ones");
  filter.leave_out([&](auto& port) { return lacks_gid_table(sysfs, port); },
                   "it has no GID table, so RoCE is off or it is a representor");
  const PcieTree tree(sysfs);
  const auto gpus = tree.gpus();
  const auto is_away_from_gpus = [&](const RdmaPort& port) {
    const PciFunction nic = tree.find(pci_address_of(sysfs, device_of(port)));
    return port.data_direct_path.empty() && std::ranges::none_of(gpus, [&](const PciFunction& gpu) {
             return gpu.bridges_shared_with(nic) > 0;
           });
  };
  const bool paired =
      filter.leave_out(is_away_from_gpus, "it shares no PCIe switch with a GPU, as others do");
  keep_one_link_layer(filter);
  if (!paired) {
    filter.leave_out(
        [&](auto& port) {
          return is_ethernet(port) && std::ranges::count(port.interfaces, management_interface) > 0;
        },
        "it has the host's own address or default route");
    keep_cards_for_gpus(sysfs, host.ports, gpus.size(), filter);
  }
  // A longer PCI domain is a higher one.
  std::stable_sort(candidates.begin(), candidates.end(), [](auto& a, auto& b) {
    return std::pair(a.position.size(), a.position) < std::pair(b.position.size(), b.position);
  });
  return candidates;
}

std::vector<Candidate> find_candidates(const HostNics& host) {
  // Finding that interface may wait for a name server.
  return find_candidates(Sysfs(), host, host.ports.size() > 1 ? management_interface() : "");
}

}  // namespace fabricmark
