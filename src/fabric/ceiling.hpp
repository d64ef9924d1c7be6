#pragma once

#include <algorithm>
#include <map>

#include "fabric/framing.hpp"
#include "model/evidence.hpp"
#include "model/pcie_link.hpp"
#include "model/port_ceilings.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// The most goodput that one workload's flows could have, if nothing else ran and the switches were
/// perfect. It keeps a few numbers for each endpoint, and none for a flow.
class Ceiling {
 public:
  /// `endpoints` must outlive it.
  Ceiling(const std::vector<Endpoint>& endpoints, const WorkloadSettings& settings);

  void add_flow(Rank src, Rank dst);

  /// A row for each endpoint and direction that has a ceiling, and last the total. None for a
  /// workload that has no ceiling. The caller fills in the window and the workload.
  std::vector<CeilingRecord> records() const;

  /// What an endpoint should reach while the rest of its host is idle. Infinite where unknown.
  struct Alone {
    double wire_gbps{};
    double pcie_gbps{};

    double gbps() const { return std::min(wire_gbps, pcie_gbps); }
  };
  Alone alone(Rank rank, Direction direction);
  /// Returns the ceiling of each cable and PCIe link. One that is slower than expected has the
  /// expected rate, and one that is faster has its own.
  PortCeilings ports();

 private:
  struct Link {
    double gbps;
    int mtu;
    /// The MTU of its last path and the efficiency there, since there may be millions of paths.
    int last_mtu = 0;
    double last_efficiency = 0;
  };
  /// One direction of one endpoint.
  struct Side {
    /// The PCIe links between the NIC and its buffers, the card's own first, and the slowest one's
    /// rate.
    std::vector<SharedLink> pcie_links;
    double pcie_gbps = 0;
    /// The link's efficiency on the best of its paths.
    double efficiency = 0;
    double peers_gbps = 0;
    bool has_flow = false;
    /// It has a flow that turns around inside the NIC.
    bool internal = false;
  };
  /// The links as they are, or as they should be. Each list is indexed by rank.
  struct Basis {
    std::vector<Link> links;
    std::vector<Side> tx;
    std::vector<Side> rx;
  };

  Basis make_basis(bool expected) const;
  Side make_side(const Endpoint& its, bool expected, Direction direction) const;
  double efficiency(Basis& basis, Rank rank, int mtu) const;
  void add_path(Basis& basis, Rank from, Rank to, bool internal) const;
  std::map<Rank, double> limits(const Basis& basis, Direction direction) const;

  const std::vector<Endpoint>& endpoints_;
  std::vector<Rank> first_on_cable_;
  Transport transport_;
  std::vector<MixEntry> mix_;
  std::optional<std::int64_t> mtu_;
  bool applies_;
  double pcie_efficiency_;
  /// Where the senders' and the receivers' buffers are.
  Memory tx_memory_;
  Memory rx_memory_;
  /// GPU memory goes by Data Direct where a NIC has it.
  bool prefers_data_direct_;
  Basis negotiated_ = make_basis(false);
  Basis expected_ = make_basis(true);
};

/// Returns what the links allow a job at best, which is in full packets, whatever its chunk size.
PortCeilings job_ceilings(const std::vector<Endpoint>& endpoints, const WorkloadSettings& settings);

}  // namespace fabricmark
