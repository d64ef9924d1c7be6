#pragma once

#include <set>

#include "host/link_quality.hpp"
#include "placement/placement.hpp"

namespace fabricmark {

/// Reads the ports at both ends of the links: each rank its NIC's, and one rank each subnet's.
class PortReader {
 public:
  /// Both must outlive it.
  PortReader(Messenger& messenger, const Placement& placement)
      : messenger_(messenger), placement_(placement) {}

  /// Every rank must call it. The result is whole only on rank 0, and has each port once.
  LinkQuality read();

 private:
  void send_maps();
  LinkQuality read_own_nic() const;
  std::vector<PortSample> read_subnet() const;
  void choose_sources(std::vector<PortSample>& own, std::vector<PortSample>& of_subnets);

  Messenger& messenger_;
  const Placement& placement_;
  /// This is the part of the fabric that this rank reads.
  std::optional<FabricMap> subnet_;
  /// These NICs answered their subnet's reader at first, so its figures are taken for them.
  std::optional<std::set<Rank>> read_by_subnet_;
};

}  // namespace fabricmark
