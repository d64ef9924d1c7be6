#include "host/nic.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "base/error.hpp"
#include "base/owned.hpp"

namespace fabricmark {
namespace {

std::optional<double> interface_gbps(const Sysfs& sysfs, const std::string& name) {
  const auto megabits = sysfs.number("class/net/" + name + "/speed");
  if (megabits.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(*megabits) / 1000;
}

/// Like 0000:18:00.0; Azure and VMD have longer domains.
bool is_pci_address(const std::string& name) {
  return name.size() >= 12 && std::count(name.begin(), name.end(), ':') == 2 &&
         name[name.size() - 2] == '.';
}

/// The leading number of a text such as "400 Gb/sec (4X NDR)".
std::optional<double> parse_rate(const std::optional<std::string>& text) {
  const double gbps = text ? std::strtod(text->c_str(), nullptr) : 0;
  return gbps > 0 && gbps < 1e6 ? std::optional(gbps) : std::nullopt;
}

}  // namespace

std::optional<IpAddress> address_of(const sockaddr* socket_address) {
  if (socket_address == nullptr) return std::nullopt;
  IpAddress address;
  if (socket_address->sa_family == AF_INET) {
    address.bytes[10] = address.bytes[11] = 0xff;
    std::memcpy(&address.bytes[12], &reinterpret_cast<const sockaddr_in*>(socket_address)->sin_addr,
                4);
    return address;
  }
  if (socket_address->sa_family != AF_INET6) return std::nullopt;
  std::memcpy(address.bytes.data(),
              &reinterpret_cast<const sockaddr_in6*>(socket_address)->sin6_addr, 16);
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
  for (const auto& part : split(sysfs.real_path(directory + "/device"), '/')) {
    if (is_pci_address(part)) slot.pci_address = part;
  }
  for (const char* file : {"/device/numa_node", "/device/../numa_node"}) {
    const auto node = sysfs.number(directory + file);
    if (node && !slot.numa_node) slot.numa_node = static_cast<int>(*node);
  }
  return slot;
}

std::vector<Interface> list_interfaces(const Sysfs& sysfs) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw RunError("cannot list the interfaces: " + errno_text(errno));
  const Owned<ifaddrs, freeifaddrs> owner(first);
  std::map<std::string, Interface, decltype(&natural_less)> by_name(natural_less);
  for (const auto* entry = first; entry != nullptr; entry = entry->ifa_next) {
    // An address may carry a label, as in eth0:1.
    auto& interface = by_name[split(entry->ifa_name, ':')[0]];
    interface.up = (entry->ifa_flags & IFF_UP) != 0 && (entry->ifa_flags & IFF_RUNNING) != 0;
    interface.loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0;
    const auto address = address_of(entry->ifa_addr);
    if (address && (!interface.address || (address->is_ipv4() && !interface.address->is_ipv4()))) {
      interface.address = address;
    }
  }
  std::vector<Interface> interfaces;
  for (auto& [name, interface] : by_name) {
    interface.name = name;
    if (const auto mtu = sysfs.number("class/net/" + name + "/mtu"))
      interface.mtu = static_cast<int>(*mtu);
    interface.gbps = interface_gbps(sysfs, name);
    interface.slot = read_slot(sysfs, "class/net/" + name);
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

  const auto add_interface = [&names = port.interfaces](const std::string& name) {
    if (!name.empty() && std::find(names.begin(), names.end(), name) == names.end())
      names.push_back(name);
  };
  for (const auto& entry : port.gids) add_interface(entry.interface);
  for (const auto& name : sysfs.entries(directory + "/device/net")) {
    const auto dev_port = sysfs.number("class/net/" + name + "/dev_port");
    if (port.ports_on_device == 1 || dev_port == port.number - 1) add_interface(name);
  }

  // Older verbs headers report XDR as NDR, and a bond as one of its members. No encoding takes as
  // much as a third, so a rate that is so much higher is the true one.
  const auto prefer = [&](std::optional<double> gbps) {
    if (gbps && *gbps > port.gbps.value_or(0) * 1.5) port.gbps = gbps;
  };
  prefer(parse_rate(sysfs.text(fmt::format("{}/ports/{}/rate", directory, port.number))));
  if (port.link_layer == LinkLayer::roce && !port.interfaces.empty()) {
    prefer(interface_gbps(sysfs, port.interfaces[0]));
  }

  constexpr std::string_view prefix = "Global tclass=";
  const auto line = sysfs.text(fmt::format("{}/tc/{}/traffic_class", directory, port.number));
  if (line && line->starts_with(prefix)) {
    const auto value = whole_number(line->substr(prefix.size()));
    if (value && *value <= 255) port.traffic_class = static_cast<int>(*value);
  }
}

}  // namespace fabricmark
