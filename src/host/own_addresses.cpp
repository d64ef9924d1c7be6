#include "host/own_addresses.hpp"

#include <fmt/core.h>
#include <ifaddrs.h>

#include <algorithm>
#include <bit>
#include <span>

#include "base/error.hpp"
#include "base/owned.hpp"

namespace fabricmark {
namespace {

/// A default GID is made from the MAC address, even where IPv6 is off.
bool is_made_from_mac(const Sysfs& sysfs, const GidEntry& entry) {
  const auto& bytes = entry.gid.bytes;
  const auto mac = sysfs.text("class/net/" + entry.interface + "/address");
  return mac &&
         mac->ends_with(fmt::format("{:02x}:{:02x}:{:02x}", bytes[13], bytes[14], bytes[15]));
}

}  // namespace

std::vector<OwnAddress> list_own_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw RunError("cannot list the interfaces: " + errno_text(errno));
  const Owned<ifaddrs, freeifaddrs> owner(first);
  std::vector<OwnAddress> addresses;
  for (const auto* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const auto address = address_of(entry->ifa_addr);
    const auto mask = address_of(entry->ifa_netmask);
    if (!address || !mask) continue;
    // An IPv4 mask is mapped into IPv6 too, so its first twelve bytes do not count.
    const std::size_t mapped = address->is_ipv4() ? 12 : 0;
    int bits = 8 * static_cast<int>(mapped);
    for (const std::uint8_t byte : std::span(mask->bytes).subspan(mapped))
      bits += std::popcount(byte);
    // An address may carry a label, as in eth0:1.
    addresses.push_back({split(entry->ifa_name, ':')[0], {*address, bits}});
  }
  return addresses;
}

bool drops_packets_from(const Interface& interface, const std::string& other) {
  const Sysfs sysfs;
  // An interface in a VRF has local addresses of its own.
  if (interface.loopback || !interface.address->is_ipv4() ||
      sysfs.exists("class/net/" + interface.name + "/master"))
    return false;
  for (const std::string& scope : {std::string("all"), interface.name}) {
    if (first_line("/proc/sys/net/ipv4/conf/" + scope + "/accept_local") != "0") return false;
  }
  Strings names = sysfs.entries("class/infiniband/" + other + "/device/net");
  names.push_back(other);
  return std::ranges::any_of(list_own_addresses(), [&](const OwnAddress& each) {
    return each.interface != interface.name && std::ranges::count(names, each.interface) > 0;
  });
}

void keep_own_gids(const Sysfs& sysfs, const std::vector<OwnAddress>& addresses, RdmaPort& port) {
  if (port.link_layer != LinkLayer::roce) return;
  bool has_own = false;
  bool has_foreign = false;
  for (GidEntry& entry : port.gids) {
    if (entry.gid.is_link_local() || entry.gid == IpAddress{}) continue;
    const bool is_own = std::ranges::any_of(addresses, [&](const OwnAddress& each) {
      return each.interface == entry.interface && each.network.base == entry.gid;
    });
    (is_own ? has_own : has_foreign) = true;
    if (!is_own) entry.interface.clear();
  }
  for (GidEntry& entry : port.gids) {
    if (has_foreign && entry.gid.is_link_local() && !is_made_from_mac(sysfs, entry))
      entry.interface.clear();
  }
  if (has_own)
    std::erase_if(port.gids, [](const GidEntry& entry) { return entry.interface.empty(); });
}

}  // namespace fabricmark
