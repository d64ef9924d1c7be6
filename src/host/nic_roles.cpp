#include "host/nic_roles.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "host/machine.hpp"

namespace fabricmark {
namespace {

/// The root port above a device, which two devices share only through a PCIe switch.
std::string root_port_of(const Sysfs& sysfs, const std::string& device) {
  for (const auto& part : split(sysfs.real_path(device), '/')) {
    if (is_pci_address(part)) return part;
  }
  return "";
}

bool is_gpu(const Sysfs& sysfs, const std::string& device) {
  const auto kind = sysfs.text(device + "/class").value_or("").substr(0, 6);
  if (kind == "0x0302" || kind == "0x0380" || kind == "0x1200") return true;
  // The board's own display is a VGA controller too.
  const auto vendor = sysfs.text(device + "/vendor");
  return kind == "0x0300" && (vendor == "0x10de" || vendor == "0x1002");
}

std::set<std::string> root_ports_of_gpus(const Sysfs& sysfs) {
  std::set<std::string> roots;
  for (const auto& address : sysfs.entries("bus/pci/devices")) {
    const auto device = "bus/pci/devices/" + address;
    if (is_gpu(sysfs, device)) roots.insert(root_port_of(sysfs, device));
  }
  return roots;
}

std::string device_of(const RdmaPort& port) {
  return "class/infiniband/" + port.device + "/device";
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
    made.model = sysfs.text(device_of(port) + "/device").value_or("");
  }
  for (const auto& interface : host.interfaces) {
    if (made.subnet.empty() && std::ranges::count(port.interfaces, interface.name) > 0)
      made.subnet = interface.subnet;
  }
  return made;
}

class Sieve {
 public:
  using Test = std::function<bool(const RdmaPort&)>;

  Sieve(const std::vector<RdmaPort>& ports, std::vector<Candidate>& candidates)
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

void keep_one_link_layer(Sieve& sieve) {
  const auto ethernet = sieve.rates(is_ethernet);
  const auto infiniband = sieve.rates(std::not_fn(is_ethernet));
  if (ethernet.empty() || infiniband.empty()) return;
  if (ethernet.size() > infiniband.size() &&
      std::ranges::max(ethernet) >= std::ranges::max(infiniband)) {
    sieve.leave_out(std::not_fn(is_ethernet), "it is InfiniBand beside a larger RoCE fabric");
  } else {
    sieve.leave_out(is_ethernet, "it is Ethernet beside an InfiniBand fabric");
  }
}

}  // namespace

std::vector<Candidate> find_candidates(const Sysfs& sysfs, const HostNics& host,
                                       const std::string& management_interface) {
  std::vector<Candidate> candidates;
  candidates.reserve(host.ports.size());
  for (const auto& port : host.ports) candidates.push_back(describe(sysfs, host, port));
  if (candidates.size() < 2) return candidates;

  Sieve sieve(host.ports, candidates);
  sieve.leave_out([&](auto& port) { return manages_nvswitch(sysfs, port); },
                  "it manages the NVSwitches");
  sieve.leave_out([](auto& port) { return port.problem.empty() && port.slot.is_virtual; },
                  "it is a software device beside real ones");
  const auto gpus = root_ports_of_gpus(sysfs);
  const bool paired = sieve.leave_out(
      [&](auto& port) { return !gpus.contains(root_port_of(sysfs, device_of(port))); },
      "it shares no PCIe switch with a GPU, as others do");
  keep_one_link_layer(sieve);
  if (!paired) {
    sieve.leave_out(
        [&](auto& port) {
          return is_ethernet(port) && std::ranges::count(port.interfaces, management_interface) > 0;
        },
        "it has the host's own address or default route");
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
