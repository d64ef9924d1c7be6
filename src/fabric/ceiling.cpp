#include "fabric/ceiling.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <limits>
#include <utility>

#include "base/units.hpp"
#include "fabric/shared_cables.hpp"
#include "model/workload_settings.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

template <class Cost>
double payload_share(const std::vector<MixEntry>& mix, Cost&& bytes_of) {
  double payload = 0;
  double all = 0;
  for (const MixEntry& entry : mix) {
    payload += static_cast<double>(entry.weight * entry.kind.size);
    all += static_cast<double>(entry.weight) * bytes_of(entry.kind);
  }
  return payload / all;
}

bool is_read(const MixEntry& entry) { return entry.kind.op == Operation::read; }

/// One figure cannot stand for a mix that goes both ways, or that differs between initiators.
bool is_uniform(const std::vector<MixEntry>& mix) {
  return std::all_of(mix.begin(), mix.end(), [&](const MixEntry& entry) {
    return entry.initiators.empty() && is_read(entry) == is_read(mix[0]);
  });
}

std::optional<double> if_limited(double gbps) {
  return std::isfinite(gbps) ? std::optional(gbps) : std::nullopt;
}

double sum_of(const std::map<Rank, double>& limits) {
  double sum = 0;
  for (const auto& [rank, gbps] : limits) sum += gbps;
  return sum;
}

}  // namespace

Ceiling::Ceiling(const std::vector<Endpoint>& endpoints, const WorkloadSettings& settings)
    : endpoints_(endpoints),
      first_on_cable_(first_on_cable(endpoints)),
      transport_(settings.transport),
      mix_(mix_of(settings)),
      mtu_(settings.verbs.mtu),
      applies_(settings.measure == Measure::bandwidth && is_uniform(mix_)),
      pcie_efficiency_(
          payload_share(mix_, [&](MessageKind kind) { return bytes_on_pcie(transport_, kind); })),
      tx_memory_(memory_at(settings, !is_read(mix_[0]))),
      rx_memory_(memory_at(settings, is_read(mix_[0]))),
      prefers_data_direct_(settings.buffers.registration == Registration::automatic ||
                           settings.buffers.registration == Registration::data_direct) {}

Ceiling::Side Ceiling::make_side(const Endpoint& its, bool expected, Direction direction) const {
  Side side{.pcie_gbps = unlimited};
  const bool in_gpu = (direction == Direction::tx ? tx_memory_ : rx_memory_) == Memory::gpu;
  // Data Direct reaches the GPU through another PCIe link than the host's.
  if (!(expected ? its.expected_gbps : its.ceiling_gbps()) ||
      (in_gpu && prefers_data_direct_ && its.gpu_path == GpuPath::data_direct))
    return side;
  if (const auto own = expected ? its.expected_pcie_gbps : its.pcie_gbps)
    side.pcie_links.push_back({its.pci_address.substr(0, its.pci_address.find('.')), *own});
  const auto& to_gpu = expected ? its.expected_pcie_to_gpu : its.pcie_to_gpu;
  const auto& to_cpu = expected ? its.expected_pcie_above : its.pcie_above;
  std::ranges::move(parse_shared_links(in_gpu ? to_gpu : to_cpu),
                    std::back_inserter(side.pcie_links));
  for (const SharedLink& link : side.pcie_links)
    side.pcie_gbps = std::min(side.pcie_gbps, link.gbps);
  return side;
}

Ceiling::Basis Ceiling::make_basis(bool expected) const {
  Basis basis;
  for (const Endpoint& its : endpoints_) {
    const auto gbps = expected ? its.expected_gbps : its.ceiling_gbps();
    const auto socket_mtu = expected ? its.expected_interface_mtu : its.interface_mtu;
    const auto rdma_mtu = expected ? its.expected_mtu : its.mtu;
    basis.links.push_back(
        {gbps.value_or(unlimited),
         (transport_info(transport_).uses_interface() ? socket_mtu : rdma_mtu).value_or(0)});
    basis.tx.push_back(make_side(its, expected, Direction::tx));
    basis.rx.push_back(make_side(its, expected, Direction::rx));
  }
  return basis;
}

double Ceiling::efficiency(Basis& basis, Rank rank, int mtu) const {
  Link& link = basis.links[rank];
  if (std::exchange(link.last_mtu, mtu) != mtu) {
    const Framing framing = framing_of(endpoints_[rank], transport_);
    link.last_efficiency = payload_share(
        mix_, [&](MessageKind kind) { return bytes_on_wire(transport_, kind, framing, mtu); });
  }
  return link.last_efficiency;
}

void Ceiling::add_path(Basis& basis, Rank from, Rank to, bool internal) const {
  auto mtu = std::min(basis.links[from].mtu, basis.links[to].mtu);
  if (mtu_) mtu = std::min(mtu, static_cast<int>(*mtu_));
  const auto join = [&](Side& side, Rank own, const Side& other, Rank peer) {
    side.has_flow = true;
    side.internal = side.internal || internal || mtu < smallest_mtu;
    if (side.internal) return;
    const Link& theirs = basis.links[peer];
    side.efficiency = std::max(side.efficiency, efficiency(basis, own, mtu));
    side.peers_gbps +=
        std::min(theirs.gbps * efficiency(basis, peer, mtu), other.pcie_gbps * pcie_efficiency_);
  };
  join(basis.tx[from], from, basis.rx[to], to);
  join(basis.rx[to], to, basis.tx[from], from);
}

void Ceiling::add_flow(Rank src, Rank dst) {
  if (!applies_) return;
  if (is_read(mix_[0])) std::swap(src, dst);
  const bool internal =
      first_on_cable_.at(src) == first_on_cable_.at(dst) && !endpoints_[src].is_virtual;
  for (Basis* basis : {&negotiated_, &expected_}) add_path(*basis, src, dst, internal);
}

Ceiling::Alone Ceiling::alone(Rank rank, Direction direction) {
  const Link& link = expected_.links[rank];
  const auto mtu = static_cast<int>(std::min<std::int64_t>(link.mtu, mtu_.value_or(link.mtu)));
  const Side& side = (direction == Direction::tx ? expected_.tx : expected_.rx)[rank];
  return {mtu < smallest_mtu ? unlimited : link.gbps * efficiency(expected_, rank, mtu),
          side.pcie_gbps * pcie_efficiency_};
}

PortCeilings Ceiling::ports() {
  PortCeilings made;
  using Links = std::map<std::tuple<std::string_view, std::string_view, Direction>, int>;
  Links cables;
  Links pcie_links;
  const auto link_at = [&](Links& links, const Links::key_type& place, double gbps) {
    const auto [found, is_new] = links.try_emplace(place, static_cast<int>(made.gbps.size()));
    if (is_new) made.gbps.push_back(gbps);
    made.gbps[found->second] = std::max(made.gbps[found->second], gbps);
    return found->second;
  };
  for (Rank rank = 0; rank < std::ssize(endpoints_); ++rank) {
    const Endpoint& its = endpoints_[rank];
    const Link& expected = expected_.links[rank];
    const Link& negotiated = negotiated_.links[rank];
    const double gbps = std::max(expected.gbps, if_limited(negotiated.gbps).value_or(0));
    const auto mtu = static_cast<int>(
        std::min<std::int64_t>(std::max(expected.mtu, negotiated.mtu), mtu_.value_or(INT_MAX)));
    const double goodput = mtu < smallest_mtu ? unlimited : gbps * efficiency(expected_, rank, mtu);
    const auto side_of = [&](std::vector<Side> Basis::*sides, Direction direction) {
      const auto pcie_link_at = [&](const SharedLink& link) {
        return link_at(pcie_links, {its.host, link.address, direction},
                       link.gbps * pcie_efficiency_);
      };
      PortCeilings::Side links{link_at(cables, {its.host, its.cable, direction}, goodput)};
      for (const SharedLink& link : (expected_.*sides)[rank].pcie_links)
        links.pcie.push_back(pcie_link_at(link));
      for (const SharedLink& link : (negotiated_.*sides)[rank].pcie_links) pcie_link_at(link);
      return links;
    };
    made.ports.push_back(
        {side_of(&Basis::tx, Direction::tx), side_of(&Basis::rx, Direction::rx), !its.is_virtual});
  }
  return made;
}

/// The endpoints that share a cable or a PCIe link get equal parts of it.
std::map<Rank, double> Ceiling::limits(const Basis& basis, Direction direction) const {
  const auto& sides = direction == Direction::tx ? basis.tx : basis.rx;
  using Place = std::pair<std::string_view, std::string_view>;
  std::map<Place, int> on_cable;
  std::map<Place, int> on_pcie_link;
  for (Rank rank = 0; rank < std::ssize(sides); ++rank) {
    if (!sides[rank].has_flow) continue;
    const Endpoint& its = endpoints_[rank];
    ++on_cable[{its.host, its.cable}];
    for (const SharedLink& link : sides[rank].pcie_links) ++on_pcie_link[{its.host, link.address}];
  }
  std::map<Rank, double> found;
  for (Rank rank = 0; rank < std::ssize(sides); ++rank) {
    const Side& side = sides[rank];
    if (!side.has_flow) continue;
    const Endpoint& its = endpoints_[rank];
    double gbps = std::min(side.peers_gbps, basis.links[rank].gbps * side.efficiency /
                                                on_cable[{its.host, its.cable}]);
    for (const SharedLink& link : side.pcie_links)
      gbps = std::min(gbps, link.gbps * pcie_efficiency_ / on_pcie_link[{its.host, link.address}]);
    found[rank] = side.internal ? unlimited : gbps;
  }
  return found;
}

std::vector<CeilingRecord> Ceiling::records() const {
  std::vector<CeilingRecord> rows;
  if (std::ranges::none_of(expected_.tx, &Side::has_flow)) return rows;
  double negotiated_total = unlimited;
  std::map<Direction, double> expected_totals;
  for (const Direction direction : {Direction::tx, Direction::rx}) {
    const auto negotiated = limits(negotiated_, direction);
    const auto expected = limits(expected_, direction);
    for (const auto& [rank, gbps] : expected) {
      const CeilingRecord row{
          0, 0, rank, direction, if_limited(negotiated.at(rank)), if_limited(gbps)};
      if (row.negotiated_gbps || row.expected_gbps) rows.push_back(row);
    }
    negotiated_total = std::min(negotiated_total, sum_of(negotiated));
    expected_totals[direction] = sum_of(expected);
  }
  const double tx = expected_totals[Direction::tx];
  const double rx = expected_totals[Direction::rx];
  const Direction tighter = tx < rx * 0.999   ? Direction::tx
                            : rx < tx * 0.999 ? Direction::rx
                                              : Direction::both;
  if (!rows.empty()) {
    rows.push_back(
        {0, 0, std::nullopt, tighter, if_limited(negotiated_total), if_limited(std::min(tx, rx))});
  }
  return rows;
}

PortCeilings job_ceilings(const std::vector<Endpoint>& endpoints,
                          const WorkloadSettings& settings) {
  WorkloadSettings in_full_packets = settings;
  in_full_packets.size = gibibyte;
  return Ceiling(endpoints, in_full_packets).ports();
}

}  // namespace fabricmark
