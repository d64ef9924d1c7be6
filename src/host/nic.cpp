#include "host/nic.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/owned.hpp"
#include "host/own_addresses.hpp"
#include "host/pcie_paths.hpp"
#include "host/pcie_tree.hpp"

namespace fabricmark {
namespace {

std::optional<double> interface_gbps(const Sysfs& sysfs, const std::string& name) {
  const auto megabits = sysfs.number("class/net/" + name + "/speed", 100'000'000);
  if (megabits.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*megabits) / 1000;
}

/// The leading number of a text such as "400 Gb/sec (4X NDR)".
std::optional<double> leading_number(const std::optional<std::string>& text) {
  const double gbps = text ? std::strtod(text->c_str(), nullptr) : 0;
  return gbps > 0 && gbps < 1e6 ? std::optional(gbps) : std::nullopt;
}

/// A virtual function has no port of its own.
std::string physical_function(const Sysfs& sysfs, const std::string& device) {
  return sysfs.exists(device + "/physfn") ? device + "/physfn" : device;
}

Strings lower_interfaces(const Sysfs& sysfs, const std::string& name) {
  constexpr std::string_view prefix = "lower_";
  Strings lower;
  for (const auto& entry : sysfs.entries("class/net/" + name)) {
    if (entry.starts_with(prefix)) lower.push_back(entry.substr(prefix.size()));
  }
  return lower;
}

std::optional<double> pcie_gbps_of_cards(const Sysfs& sysfs, const Strings& interfaces) {
  std::set<std::string> cards;
  double sum = 0;
  for (const auto& name : interfaces) {
    const Slot slot = read_slot(sysfs, "class/net/" + name);
    if (!slot.pcie_gbps) return std::nullopt;
    if (cards.insert(split(slot.pci_address, '.')[0]).second) sum += *slot.pcie_gbps;
  }
  return sum;
}

std::string cable_of_interface(const Sysfs& sysfs, const std::string& name) {
  const auto chip = sysfs.text("class/net/" + name + "/phys_switch_id").value_or("");
  const auto port = sysfs.text("class/net/" + name + "/phys_port_name").value_or("");
  return chip.empty() || port.empty() ? name : chip + "/" + port;
}

/// One chip has one system image GUID, and the same function number for a port in every slot.
std::string cable_of_port(const Sysfs& sysfs, const RdmaPort& port) {
  const auto directory = "class/infiniband/" + port.device;
  const auto chip = sysfs.text(directory + "/sys_image_guid").value_or("");
  const auto function = sysfs.real_path(physical_function(sysfs, directory + "/device"));
  if (chip.find_first_not_of("0:") == std::string::npos || port.slot.pci_address.empty())
    return port.name();
  return fmt::format("{}/{}/{}", chip, function.back(), port.number);
}

}  // namespace

std::optional<IpAddress> address_of(const sockaddr* socket_address) {
  if (socket_address == nullptr) return std::nullopt;
  if (socket_address->sa_family == AF_INET)
    return IpAddress::of(&reinterpret_cast<const sockaddr_in*>(socket_address)->sin_addr, 4);
  if (socket_address->sa_family != AF_INET6) return std::nullopt;
  const auto address =
      IpAddress::of(&reinterpret_cast<const sockaddr_in6*>(socket_address)->sin6_addr, 16);
  return address.is_link_local() ? std::nullopt : std::optional(address);
}

Slot read_slot(const Sysfs& sysfs, const std::string& directory) {
  if (!sysfs.exists(directory + "/device")) {
    // A VLAN or a bond sits where the interface below it does.
    for (const auto& entry : sysfs.entries(directory)) {
      if (entry.starts_with("lower_")) return read_slot(sysfs, directory + "/" + entry);
    }
    return {};
  }
  Slot slot;
  slot.is_virtual = false;
  slot.pci_address = pci_address_of(sysfs, directory + "/device");
  for (const char* file : {"/device/numa_node", "/device/../numa_node"}) {
    const auto node = sysfs.number(directory + file);
    if (node && !slot.numa_node) slot.numa_node = static_cast<int>(*node);
  }
  if (const auto link = read_pcie_link(sysfs, slot.pci_address)) slot.pcie_gbps = link->gbps();
  return slot;
}

Strings physical_interfaces(const Sysfs& sysfs, const std::string& name) {
  if (sysfs.exists("class/net/" + name + "/device")) return {name};
  Strings ports;
  for (const auto& lower : lower_interfaces(sysfs, name)) {
    for (auto& port : physical_interfaces(sysfs, lower)) ports.push_back(std::move(port));
  }
  return ports.empty() ? Strings{name} : ports;
}

void complete_from_sysfs(const Sysfs& sysfs, Interface& interface) {
  const auto directory = "class/net/" + interface.name;
  if (const auto mtu = sysfs.number(directory + "/mtu")) interface.mtu = static_cast<int>(*mtu);
  interface.gbps = interface_gbps(sysfs, interface.name);
  interface.slot = read_slot(sysfs, directory);
  const Strings ports = physical_interfaces(sysfs, interface.name);
  interface.slot.pcie_gbps = pcie_gbps_of_cards(sysfs, ports);
  interface.cable = cable_of_interface(sysfs, ports[0]);
  for (Strings level{interface.name}; !level.empty(); level = lower_interfaces(sysfs, level[0])) {
    const auto own = "class/net/" + level[0];
    if (sysfs.text(own + "/uevent") == "DEVTYPE=vlan") ++interface.vlan_tags;
    if (sysfs.exists(own + "/bonding")) interface.bond_members = static_cast<int>(ports.size());
  }
}

std::vector<Interface> list_interfaces(const Sysfs& sysfs, std::optional<std::int64_t> ip_version) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw RunError("cannot list the interfaces: " + errno_text(errno));
  const Owned<ifaddrs, freeifaddrs> owner(first);
  std::map<std::string, Interface, decltype(&natural_less)> by_name(natural_less);
  for (const auto* entry = first; entry != nullptr; entry = entry->ifa_next) {
    auto& interface = by_name[split(entry->ifa_name, ':')[0]];
    interface.up = (entry->ifa_flags & IFF_UP) != 0 && (entry->ifa_flags & IFF_RUNNING) != 0;
    interface.loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0;
  }
  for (const OwnAddress& own : list_own_addresses()) {
    const bool is_ipv4 = own.network.base.is_ipv4();
    auto& interface = by_name[own.interface];
    if (ip_version && is_ipv4 != (ip_version == 4)) continue;
    if (interface.address && (!is_ipv4 || interface.address->is_ipv4())) continue;
    interface.address = own.network.base;
    interface.subnet = own.network.text();
  }
  std::vector<Interface> interfaces;
  for (auto& [name, interface] : by_name) {
    interface.name = name;
    complete_from_sysfs(sysfs, interface);
    interfaces.push_back(interface);
  }
  return interfaces;
}

std::optional<double> link_gbps(int width_code, int speed_code, LinkLayer layer) {
  struct Lane {
    double nominal;
    double after_encoding;
  };
  static const std::map<int, int> lanes{{1, 1}, {2, 4}, {4, 8}, {8, 12}, {16, 2}};
  static const std::map<int, Lane> speeds{{1, {2.5, 2}},  {2, {5, 4}},       {4, {10, 8}},
                                          {8, {10, 10}},  {16, {14, 13.64}}, {32, {25, 25}},
                                          {64, {50, 50}}, {128, {100, 100}}, {256, {200, 200}}};
  if (!lanes.contains(width_code) || !speeds.contains(speed_code)) return std::nullopt;
  const Lane& lane = speeds.at(speed_code);
  return lanes.at(width_code) *
         (layer == LinkLayer::infiniband ? lane.after_encoding : lane.nominal);
}

void complete_from_sysfs(const Sysfs& sysfs, RdmaPort& port) {
  const auto directory = "class/infiniband/" + port.device;
  port.slot = read_slot(sysfs, directory);
  port.cable = cable_of_port(sysfs, port);

  const auto add_interface = [&names = port.interfaces](const std::string& name) {
    if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
  };
  for (const auto& entry : port.gids) add_interface(entry.interface);
  for (const auto& name : sysfs.entries(directory + "/device/net")) {
    const auto dev_port = sysfs.number("class/net/" + name + "/dev_port");
    if (port.ports_on_device == 1 || dev_port == port.number - 1) add_interface(name);
  }

  // Older verbs headers report XDR as NDR. No encoding takes as much as a third, so a rate that is
  // so much higher is the true one.
  const auto shown =
      leading_number(sysfs.text(fmt::format("{}/ports/{}/rate", directory, port.number)));
  if (shown > port.gbps.value_or(0) * 1.5) port.gbps = shown;
  // Verbs reports a bond as one of its members, and older Intel drivers every link as 100 Gb/s.
  if (port.link_layer == LinkLayer::roce && !port.interfaces.empty()) {
    if (const auto gbps = interface_gbps(sysfs, port.interfaces[0])) port.gbps = gbps;
  }

  constexpr std::string_view prefix = "Global tclass=";
  const auto line = sysfs.text(fmt::format("{}/tc/{}/traffic_class", directory, port.number));
  if (line && line->starts_with(prefix)) {
    const auto value = whole_number(line->substr(prefix.size()));
    if (value && *value <= 255) port.traffic_class = static_cast<int>(*value);
  }
}

}  // namespace fabricmark
