#include "host/shared_addresses.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

namespace fabricmark {
namespace {

constexpr int bits_in_address = 128;
constexpr int bits_before_ipv4 = 96;

/// Where each link has a subnet of its own, a fabric's addresses still come from one block.
Subnet block_of(const IpAddress& address) {
  return {address, address.is_ipv4() ? bits_before_ipv4 + 8 : 32};
}

bool is_on(const ChosenNic& nic, const std::string& interface) {
  if (nic.named_by_interface) return interface == nic.name;
  return nic.port && std::ranges::count(nic.port->interfaces, interface) > 0;
}

class NetworkCounts {
 public:
  explicit NetworkCounts(const std::vector<AddressOptions>& nics) {
    // On a single host, each NIC counts as a host.
    const bool one_host =
        std::ranges::all_of(nics, [&](auto& each) { return each.host == nics[0].host; });
    for (const AddressOptions& nic : nics) {
      std::int64_t position = 0;
      for (const Subnet& network : nic.networks) {
        for (const Subnet& range : {network, block_of(network.base)}) {
          Members& members = members_[range.text()];
          members.hosts.insert(one_host ? std::to_string(&nic - nics.data()) : nic.host);
          members.addresses.insert(network.base.bytes);
          members.positions += position;
        }
        ++position;
      }
    }
  }

  /// The lower is the better. It is the same for every NIC of a subnet, so that they choose alike.
  auto order_of(const Subnet& network) const {
    const auto name = network.text();
    const Members& near = members_.at(name);
    const bool is_shared = near.spread() > 1;
    return std::tuple(!network.base.is_ipv4(), is_self_assigned(network.base), -near.spread(),
                      -members_.at(block_of(network.base).text()).spread(),
                      is_shared ? near.positions : 0, is_shared ? name : "");
  }

 private:
  struct Members {
    std::set<std::string> hosts;
    std::set<decltype(IpAddress::bytes)> addresses;
    std::int64_t positions = 0;

    /// An address that every host has, as on a container bridge, joins none of them.
    std::int64_t spread() const { return std::min(std::ssize(hosts), std::ssize(addresses)); }
  };
  std::map<std::string, Members> members_;
};

/// Each partition has its number of full members, and the sum of its places in the ports' tables.
using PartitionCounts = std::map<int, std::pair<std::int64_t, std::int64_t>>;

PartitionCounts count_partitions(const std::vector<AddressOptions>& nics) {
  PartitionCounts counts;
  for (const AddressOptions& nic : nics) {
    for (int index = 0; index < std::ssize(nic.pkeys); ++index) {
      auto& [members, positions] = counts[nic.pkeys[index] & partition_mask];
      if ((nic.pkeys[index] & full_membership) != 0) ++members;
      positions += index;
    }
  }
  return counts;
}

}  // namespace

AddressOptions address_options(const std::string& host, const ChosenNic& nic,
                               const std::vector<OwnAddress>& own) {
  AddressOptions options{host, {}, {}};
  const auto add = [&](const Subnet& network) {
    if (std::ranges::count(options.networks, network.base, &Subnet::base) == 0)
      options.networks.push_back(network);
  };
  const auto add_interface = [&](const std::string& name) {
    for (const auto& [interface, network] : own) {
      if (interface == name && is_on(nic, name)) add(network);
    }
  };
  if (nic.interface) add_interface(nic.interface->name);
  if (!nic.port) return options;
  std::ranges::for_each(nic.port->interfaces, add_interface);
  // Nothing tells the subnet of a GID whose interface is not in sight.
  for (const GidEntry& entry : nic.port->gids) {
    if (nic.port->link_layer == LinkLayer::roce && entry.interface.empty() &&
        !entry.gid.is_link_local() && entry.gid != IpAddress{})
      add({entry.gid, bits_in_address});
  }
  std::ranges::copy_if(nic.port->pkeys, std::back_inserter(options.pkeys),
                       [](int pkey) { return (pkey & partition_mask) != 0; });
  return options;
}

std::vector<AddressPreference> choose_shared_addresses(const std::vector<AddressOptions>& nics) {
  const NetworkCounts networks(nics);
  const PartitionCounts partitions = count_partitions(nics);
  const auto order_of_pkey = [&](int pkey) {
    const auto [members, positions] = partitions.at(pkey & partition_mask);
    return std::tuple(-members, positions, pkey & partition_mask);
  };
  std::vector<AddressPreference> preferences;
  preferences.reserve(nics.size());
  for (const AddressOptions& nic : nics) {
    AddressPreference& preference = preferences.emplace_back();
    if (!nic.pkeys.empty()) preference.partition = std::ranges::min(nic.pkeys, {}, order_of_pkey);
    if (nic.networks.size() < 2) continue;
    auto sorted = nic.networks;
    std::ranges::stable_sort(sorted, {},
                             [&](const Subnet& each) { return networks.order_of(each); });
    for (const Subnet& network : sorted) preference.addresses.push_back(network.base);
  }
  return preferences;
}

void prefer_addresses(const AddressPreference& preference, const HostNics& host,
                      const std::vector<OwnAddress>& own, std::optional<std::int64_t> ip_version,
                      ChosenNic& nic) {
  nic.preferred_addresses = preference.addresses;
  nic.preferred_partition = preference.partition;
  for (const IpAddress& address : preference.addresses) {
    if (ip_version && address.is_ipv4() != (ip_version == 4)) continue;
    for (const auto& [name, network] : own) {
      const auto interface = std::ranges::find(host.interfaces, name, &Interface::name);
      if (network.base != address || !is_on(nic, name) || interface == host.interfaces.end() ||
          !interface->up)
        continue;
      nic.interface = *interface;
      nic.interface->address = address;
      nic.interface->subnet = network.text();
      return;
    }
  }
}

}  // namespace fabricmark
