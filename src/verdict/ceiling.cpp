#include "verdict/ceiling.hpp"

#include <cmath>
#include <limits>

namespace fabricmark {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr int smallest_mtu = 256;

struct Link {
  double gbps = unlimited;
  double pcie_gbps = unlimited;
  std::optional<int> mtu;
};

Link link_of(const Endpoint& its, bool expected, Transport transport) {
  const auto gbps = expected ? its.expected_gbps : its.ceiling_gbps();
  const auto pcie = expected ? its.expected_pcie_gbps : its.pcie_gbps;
  const auto socket_mtu = expected ? its.expected_interface_mtu : its.interface_mtu;
  const auto rdma_mtu = expected ? its.expected_mtu : its.mtu;
  return {gbps.value_or(unlimited), gbps ? pcie.value_or(unlimited) : unlimited,
          is_socket(transport) ? socket_mtu : rdma_mtu};
}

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
      transport_(settings.transport),
      mix_(mix_of(settings)),
      mtu_(settings.mtu),
      applies_(settings.measure == Measure::bandwidth && is_uniform(mix_)),
      pcie_efficiency_(
          payload_share(mix_, [&](MessageKind kind) { return bytes_on_pcie(transport_, kind); })) {}

double Ceiling::efficiency(Basis& basis, const Endpoint& endpoint, int mtu) const {
  basis.latest.resize(endpoints_.size());
  auto& latest = basis.latest[endpoint.rank];
  if (latest.first != mtu) {
    const Framing framing = framing_of(endpoint, transport_);
    const auto bytes = [&](MessageKind kind) {
      return bytes_on_wire(transport_, kind, framing, mtu);
    };
    latest = {mtu, payload_share(mix_, bytes)};
  }
  return latest.second;
}

void Ceiling::add_path(Basis& basis, const Endpoint& from, const Endpoint& to) const {
  const Link out = link_of(from, basis.expected, transport_);
  const Link in = link_of(to, basis.expected, transport_);
  auto mtu = std::min(out.mtu.value_or(0), in.mtu.value_or(0));
  if (mtu_) mtu = std::min(mtu, static_cast<int>(*mtu_));
  const bool internal = from.host == to.host && from.cable == to.cable && !from.is_virtual;
  const auto join = [&](Side& side, const Endpoint& own, const Endpoint& peer, const Link& theirs) {
    side.internal = side.internal || internal || mtu < smallest_mtu;
    if (side.internal) return;
    side.efficiency = std::max(side.efficiency, efficiency(basis, own, mtu));
    side.peers_gbps +=
        std::min(theirs.gbps * efficiency(basis, peer, mtu), theirs.pcie_gbps * pcie_efficiency_);
  };
  join(basis.sides[{Direction::tx, from.rank}], from, to, in);
  join(basis.sides[{Direction::rx, to.rank}], to, from, out);
}

void Ceiling::add_flow(Rank src, Rank dst) {
  if (!applies_) return;
  if (is_read(mix_[0])) std::swap(src, dst);
  for (Basis* basis : {&negotiated_, &expected_})
    add_path(*basis, endpoints_.at(src), endpoints_.at(dst));
}

/// Endpoints on one cable, or on one card, get equal parts of it.
std::map<Rank, double> Ceiling::limits(const Basis& basis, Direction direction) const {
  const auto cable = [&](Rank rank) {
    return endpoints_[rank].host + " " + endpoints_[rank].cable;
  };
  const auto card = [&](Rank rank) {
    const auto& address = endpoints_[rank].pci_address;
    return endpoints_[rank].host + " " + address.substr(0, address.find('.'));
  };
  std::map<std::string, int> on_cable;
  std::map<std::string, int> on_card;
  for (const auto& [key, side] : basis.sides) {
    if (key.first != direction) continue;
    ++on_cable[cable(key.second)];
    ++on_card[card(key.second)];
  }
  std::map<Rank, double> found;
  for (const auto& [key, side] : basis.sides) {
    if (key.first != direction) continue;
    const Rank rank = key.second;
    const Link link = link_of(endpoints_[rank], basis.expected, transport_);
    found[rank] =
        side.internal
            ? unlimited
            : std::min({link.gbps * side.efficiency / on_cable[cable(rank)],
                        link.pcie_gbps * pcie_efficiency_ / on_card[card(rank)], side.peers_gbps});
  }
  return found;
}

std::vector<CeilingRecord> Ceiling::records() const {
  std::vector<CeilingRecord> rows;
  if (expected_.sides.empty()) return rows;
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

}  // namespace fabricmark
