#pragma once

// Of several addresses or partitions, a NIC takes the one that it has most in common with the other
// NICs of the run.

#include "host/nic_choice.hpp"
#include "host/own_addresses.hpp"

namespace fabricmark {

/// What one NIC could use, each in the order of its own tables.
struct AddressOptions {
  std::string host;
  /// The base of each is the NIC's address in it.
  std::vector<Subnet> networks;
  std::vector<std::uint16_t> pkeys;

  static auto members(auto& self) { return std::tie(self.host, self.networks, self.pkeys); }
};

struct AddressPreference {
  /// The best address comes first. The list is empty if there is no choice.
  std::vector<IpAddress> addresses;
  std::optional<std::int64_t> partition;

  static auto members(auto& self) { return std::tie(self.addresses, self.partition); }
};

AddressOptions address_options(const std::string& host, const ChosenNic& nic,
                               const std::vector<OwnAddress>& own);

/// Returns a preference for each of `nics`.
std::vector<AddressPreference> choose_shared_addresses(const std::vector<AddressOptions>& nics);

/// Gives the NIC its preference, and moves it to the interface, such as a VLAN, that has the best
/// address of the `ip_version`.
void prefer_addresses(const AddressPreference& preference, const HostNics& host,
                      const std::vector<OwnAddress>& own, std::optional<std::int64_t> ip_version,
                      ChosenNic& nic);

}  // namespace fabricmark
