#pragma once

// Which NICs of different hosts are on the same rail, where no `devices` says so.

#include "host/nic_roles.hpp"

namespace fabricmark {

struct Inventory {
  std::string host;
  int ranks{};
  std::vector<Candidate> nics;

  static auto members(auto& self) { return std::tie(self.host, self.ranks, self.nics); }
};

/// Settles the role of every NIC, gives those that are taken their rails, and sorts each host's by
/// rail. Returns notes on what was left out or is missing.
Strings match_rails(std::vector<Inventory>& hosts);

/// Matches the rails of this host by itself; `ranks` may be 0 if it is not known.
std::vector<Candidate> choose_alone(const HostNics& nics, int ranks);

}  // namespace fabricmark
