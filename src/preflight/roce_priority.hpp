#pragma once

// Which of Ethernet's eight priorities a NIC gives to RoCE packets.

#include <string>

namespace fabricmark {

/// A port's facts of these names; each is empty if it could not be read.
struct PortQos {
  std::string trust;
  /// Such as "24-26:3 48:6".
  std::string dscp_priorities;
};

/// A port that trusts DSCP goes by the traffic class, and any other by the service level.
int roce_priority(const PortQos& port, int traffic_class, int service_level);

}  // namespace fabricmark
