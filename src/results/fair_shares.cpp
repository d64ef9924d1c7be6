#include "results/fair_shares.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "blame/nic_side.hpp"

namespace fabricmark {
namespace {

/// One direction of a NIC, while its rate is dealt out.
struct SharedSide {
  std::vector<std::size_t> flows;
  double gbps_left{};
  std::ptrdiff_t flows_left{};

  double share() const { return gbps_left / static_cast<double>(flows_left); }
};

/// A NIC of unknown rate is taken to be as fast as the fastest.
std::vector<SharedSide> shared_sides(const std::vector<KeyedPath>& flows,
                                     const std::vector<Endpoint>& endpoints) {
  double fastest = 1;
  for (const Endpoint& each : endpoints)
    fastest = std::max(fastest, each.expected_gbps.value_or(0));
  std::vector<SharedSide> sides(2 * endpoints.size());
  for (std::size_t flow = 0; flow < flows.size(); ++flow) {
    for (const NicSide side : sides_of(flows[flow])) {
      SharedSide& its = sides.at(side.index());
      its.flows.push_back(flow);
      its.gbps_left = endpoints[side.rank].expected_gbps.value_or(fastest);
      ++its.flows_left;
    }
  }
  return sides;
}

}  // namespace

std::vector<std::vector<std::size_t>> group_by_bottleneck(const std::vector<KeyedPath>& flows,
                                                          const std::vector<Endpoint>& endpoints) {
  std::vector<SharedSide> sides = shared_sides(flows, endpoints);
  // The side with the smallest share fills first. Of equals, the one with more flows does.
  const auto place_of = [&](std::size_t side) {
    return std::tuple(sides[side].share(), -std::ssize(sides[side].flows), side);
  };
  std::set<decltype(place_of(0))> unfilled;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    if (sides[side].flows_left > 0) unfilled.insert(place_of(side));
  }

  std::vector<std::vector<std::size_t>> groups;
  std::map<double, std::vector<std::size_t>> alone_by_rate;
  std::vector<bool> is_limited(flows.size());
  while (!unfilled.empty()) {
    const SharedSide& full = sides[std::get<2>(*unfilled.begin())];
    const double share = full.share();
    auto& group = full.flows.size() == 1 ? alone_by_rate[share] : groups.emplace_back();
    for (const std::size_t flow : full.flows) {
      if (is_limited[flow]) continue;
      is_limited[flow] = true;
      group.push_back(flow);
      for (const NicSide side : sides_of(flows[flow])) {
        SharedSide& its = sides[side.index()];
        unfilled.erase(place_of(side.index()));
        its.gbps_left -= share;
        if (--its.flows_left > 0) unfilled.insert(place_of(side.index()));
      }
    }
  }
  for (auto& [rate, group] : alone_by_rate) groups.push_back(std::move(group));
  return groups;
}

std::vector<double> max_min_shares(double total, const std::vector<double>& demands) {
  std::vector<std::size_t> order(demands.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) { return demands[index]; });
  std::vector<double> shares(demands.size());
  auto left = static_cast<double>(demands.size());
  for (const std::size_t index : order) {
    shares[index] = std::min(demands[index], total / left--);
    total -= shares[index];
  }
  return shares;
}

}  // namespace fabricmark
