#pragma once

// Chooses the few cleared hosts beside which blame can accuse or clear the open parts.

#include "fabric/fabric.hpp"
#include "retest/open_parts.hpp"

namespace fabricmark {

struct PartnerRequest {
  /// All hosts of the first run, in its order.
  Strings order;
  /// These are retested.
  Strings hosts{};
  std::vector<OpenPlace> places{};
  /// These are cleared, and can be had.
  std::set<std::string> cleared{};
  /// The NICs of the map and of the plan tell the switches of a host that had no rank.
  std::vector<NicPortRecord> nics{};
  /// The forwarding tables may be out of date, so a link needs all hosts of the leaves beside it.
  bool doubts_tables{};
};

struct PartnerChoice {
  /// They are in the first run's order.
  Strings partners;
  /// These places are in doubt, and have no hosts on one of their sides.
  Strings out_of_reach;
};

/// Takes two partners on each switch of a retested host and two on another, and two on each of the
/// leaves on both sides of a place. The partners then number at least as many as the retested
/// hosts, if there are enough.
PartnerChoice choose_partners(const Fabric& fabric, const PartnerRequest& request);

}  // namespace fabricmark
