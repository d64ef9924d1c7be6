#pragma once

// From the neighbours that NICs have heard to their switches and ports.

#include "base/host_names.hpp"
#include "discovery/lldp.hpp"

namespace fabricmark {

/// An Ethernet NIC, and what was heard on its ports. Only a bond has several.
struct LldpNic {
  std::string host;
  std::string device;
  std::string mac{};
  std::optional<Rank> rank{};
  LldpAnswer answer{};

  static auto members(auto& self) {
    return std::tie(self.host, self.device, self.mac, self.rank, self.answer);
  }
};

struct LldpMap {
  /// It has no cables. A bond that reaches several switches has a row for each member, and those
  /// rows have no rank.
  FabricMap map{};
  /// The switches of each such bond, by its rank.
  std::map<Rank, Strings> bonds{};
  /// These NICs, as HOST:DEVICE, heard no switch on some port, and these heard several.
  Strings silent{};
  Strings ambiguous{};
};

/// A neighbour that is one of `hosts` is no switch, whatever it says of itself.
LldpMap map_lldp(const std::vector<LldpNic>& nics, const HostNames& hosts);

}  // namespace fabricmark
