#pragma once

#include <cstdint>
#include <vector>

#include "model/endpoint.hpp"

namespace fabricmark {

/// The goodput that each endpoint's cable and PCIe links allow. Endpoints may share a link.
struct PortCeilings {
  /// A link is one direction of a cable or of a PCIe link, and goes by its position in `gbps`.
  using Link = std::int32_t;
  struct Side {
    Link cable{};
    std::vector<Link> pcie{};
  };
  struct Port {
    Side tx;
    Side rx;
    /// Traffic to another endpoint of its cable turns around inside the NIC.
    bool turns_around{};
  };

  /// A rate that is unknown is infinite.
  std::vector<double> gbps;
  /// The ports are indexed by rank.
  std::vector<Port> ports;

  /// Gives each of `ranks` endpoints a cable of its own, and no PCIe link.
  static PortCeilings uniform(Rank ranks, double each_gbps) {
    PortCeilings made{std::vector(2 * static_cast<std::size_t>(ranks), each_gbps), {}};
    for (Rank rank = 0; rank < ranks; ++rank) made.ports.push_back({{2 * rank}, {2 * rank + 1}});
    return made;
  }
};

}  // namespace fabricmark
