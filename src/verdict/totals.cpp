#include "verdict/totals.hpp"

#include <algorithm>

#include "base/rate.hpp"
#include "blame/usual_speed.hpp"
#include "model/queue_pairs.hpp"

namespace fabricmark {
namespace {

struct SideLoad {
  NicSide side;
  int flows = 0;
  int local_flows = 0;
  /// It has at least as many flows as the other end of one of them.
  bool is_bottleneck = false;
  double score = NAN;
  /// This part of `score` stays on its switch.
  double local_score = 0;
  /// Only the flows that worked count.
  Mean bytes;
  /// Its partners' other flows carried this much on average.
  Mean partners_bytes;

  /// NICs that limit their flows all run at their own rate, however many flows each has.
  auto role() const { return std::tuple(side.direction, is_bottleneck, is_bottleneck ? 0 : flows); }
  /// The share is 0 if its partners have no other flows.
  double share_of_partners() const {
    const double usual = partners_bytes.value().value_or(0);
    return usual > 0 ? *bytes.value() / usual : 0;
  }
  double local_share() const { return static_cast<double>(local_flows) / flows; }

  /// Returns its score if only this share of its flows stayed on its switch, and the others ran as
  /// those that leave it do. If none leaves it, that is NaN.
  double score_with(double share) const {
    if (share >= local_share()) return score;
    if (local_flows == flows) return NAN;
    return std::min(score, local_score * share / local_share() +
                               (score - local_score) * (1 - share) / (1 - local_share()));
  }
};

/// Returns an entry for each NicSide::index, with only its flows, its score and its role.
std::vector<SideLoad> loads_of(const WorkloadTally& workload) {
  std::vector<SideLoad> loads;
  const bool has_ceilings = workload.has_all_ceilings();
  const std::vector<bool> limiting = find_bottlenecks(workload);
  for (const NicSide side : all_sides(std::ssize(workload.tx))) {
    const DirectionTotal& sums = workload.at(side);
    const double ceiling = has_ceilings ? workload.ceilings.of(side).value_or(1) : 1;
    loads.push_back({.side = side, .flows = sums.flows, .is_bottleneck = limiting[side.index()]});
    if (sums.seconds > 0)
      loads.back().score = gigabits_per_second(sums.bytes, sums.seconds) / ceiling;
  }
  return loads;
}

/// Adds what the flows of each side carried. Without `switches`, no flow is local.
void add_flows_to_loads(const WorkloadTally& workload, const Strings& switches,
                        std::vector<SideLoad>& loads) {
  const auto ends_of = [&](const FlowTotal& flow) {
    const auto [tx, rx] = sides_of(workload.path_of(flow));
    return std::array{&loads[tx.index()], &loads[rx.index()]};
  };
  for (const FlowTotal& flow : workload.flows) {
    const bool is_local = !switches.empty() && switches[flow.src] == switches[flow.dst];
    for (SideLoad* end : ends_of(flow)) {
      if (flow.ok()) end->bytes.add(static_cast<double>(flow.bytes));
      if (!is_local) continue;
      ++end->local_flows;
      end->local_score += end->score * static_cast<double>(flow.bytes) /
                          std::max(1.0, workload.at(end->side).bytes);
    }
  }
  for (const FlowTotal& flow : workload.flows) {
    const auto ends = ends_of(flow);
    for (const auto& [end, partner] : {std::pair(ends[0], ends[1]), {ends[1], ends[0]}}) {
      if (flow.ok() && partner->bytes.count > 1)
        end->partners_bytes.add((partner->bytes.sum - static_cast<double>(flow.bytes)) /
                                static_cast<double>(partner->bytes.count - 1));
    }
  }
}

/// Returns the median score of a role, had its sides only this share of local flows, or else NaN.
double usual_score(const std::vector<const SideLoad*>& role, double local_share) {
  std::vector<double> scores;
  for (const SideLoad* each : role) {
    if (const double score = each->score_with(local_share); !std::isnan(score))
      scores.push_back(score);
  }
  const double median = scores.size() > 1 ? upper_median(scores) : 0;
  return median > 0 ? median : NAN;
}

void compare_role(const std::vector<const SideLoad*>& role, const std::vector<Endpoint>& endpoints,
                  std::vector<NicSideComparison>& totals) {
  std::set<std::string_view> hosts;
  std::map<double, double> usual{{1, NAN}};
  for (const SideLoad* each : role) {
    hosts.insert(endpoints[each->side.rank].host);
    usual.emplace(each->local_share(), NAN);
  }
  for (auto& [local_share, score] : usual) score = usual_score(role, local_share);
  for (const SideLoad* each : role) {
    totals[each->side.index()] = {
        .share = each->score / usual.at(each->local_share()),
        .plain_share = each->score / usual.at(1),
        .has_peers = std::ssize(hosts) > threshold::confirmations && !std::isnan(usual.at(1)),
        .is_bottleneck = each->is_bottleneck};
  }
}

struct FlowLoss {
  KeyedPath path;
  double loss{};
};

/// RC counts loss by port, so a flow is given that of its worse port.
std::vector<FlowLoss> losses_of_flows(const CaseTally& tally) {
  const WorkloadTally& workload = tally.workloads()[0];
  std::vector<double> at_port(tally.endpoints().size());
  for (const auto& [key, counter] : tally.evidence().counters) {
    if (counter.meaning != Meaning::sequence_error) continue;
    const double bytes = workload.tx[counter.rank].bytes + workload.rx[counter.rank].bytes;
    const double packets = bytes / tally.endpoints()[counter.rank].mtu.value_or(smallest_mtu);
    at_port[counter.rank] +=
        static_cast<double>(counter.change.value_or(0)) / std::max(1.0, packets);
  }
  std::vector<FlowLoss> flows;
  for (const Observation& observed : tally.log().observations()) {
    if (observed.retest || is_failure(observed.status)) continue;
    flows.push_back(
        {observed.path, std::isnan(observed.losses)
                            ? std::max(at_port[observed.path.from], at_port[observed.path.to])
                            : observed.loss()});
  }
  return flows;
}

/// Returns the 20th percentile of each side's losses, since at a fault nearly all its flows lose.
std::vector<double> steady_losses(const std::vector<FlowLoss>& flows, std::size_t sides) {
  std::vector<std::vector<double>> by_side(sides);
  for (const auto& [path, loss] : flows) {
    for (const NicSide side : sides_of(path)) by_side[side.index()].push_back(loss);
  }
  std::vector<double> steady(sides);
  for (std::size_t side = 0; side < sides; ++side) {
    std::ranges::sort(by_side[side]);
    if (by_side[side].size() > 2) steady[side] = by_side[side][(by_side[side].size() - 1) / 5];
  }
  return steady;
}

/// Our own load costs the mean loss of the flows that avoid the sides that lose most. If
/// those are the minority, it is the loss of those sides.
double background_loss(const std::vector<FlowLoss>& flows, const std::vector<double>& steady) {
  const double most = std::ranges::max(steady);
  Mean rest;
  for (const auto& [path, loss] : flows) {
    if (std::ranges::none_of(sides_of(path),
                             [&](NicSide side) { return 2 * steady[side.index()] > most; }))
      rest.add(loss);
  }
  return 2 * rest.count > std::ssize(flows) ? *rest.value() : most;
}

void mark_losses(const std::vector<FlowLoss>& flows, double limit,
                 std::vector<NicSideComparison>& totals) {
  const auto steady = steady_losses(flows, totals.size());
  const double background = background_loss(flows, steady);
  for (std::size_t side = 0; side < totals.size(); ++side) {
    NicSideComparison& total = totals[side];
    // A port whose queue we overflow still carries its full rate.
    total.is_lossy = total.is_bottleneck && total.share < 1 - steady[side] / 2 &&
                     steady[side] > threshold::loss_spread * std::max(limit, background);
  }
  for (const FlowLoss& flow : flows)
    totals[sides_of(flow.path)[0].index()].is_congested = background > limit;
}

}  // namespace

std::vector<NicSideComparison> compare_totals(const CaseTally& tally, const Strings& switches,
                                              double loss_limit) {
  auto loads = loads_of(tally.workloads()[0]);
  add_flows_to_loads(tally.workloads()[0], switches, loads);
  std::map<decltype(loads[0].role()), std::vector<const SideLoad*>> roles;
  for (const SideLoad& each : loads) {
    if (each.flows > 0 && !std::isnan(each.score)) roles[each.role()].push_back(&each);
  }
  std::vector<NicSideComparison> totals(loads.size());
  for (const auto& [role, sides] : roles) compare_role(sides, tally.endpoints(), totals);
  mark_losses(losses_of_flows(tally), loss_limit, totals);
  // Slow partners excuse a low total, but not loss.
  for (const SideLoad& each : loads) {
    double& share = totals[each.side.index()].share;
    if (share < each.share_of_partners()) share = each.share_of_partners();
  }
  return totals;
}

std::vector<bool> find_bottlenecks(const WorkloadTally& workload) {
  std::vector<bool> limiting(2 * workload.tx.size());
  for (const FlowTotal& flow : workload.flows) {
    const auto [tx, rx] = sides_of(workload.path_of(flow));
    const int lead = workload.at(tx).flows - workload.at(rx).flows;
    if (lead >= 0) limiting[tx.index()] = true;
    if (lead <= 0) limiting[rx.index()] = true;
  }
  return limiting;
}

double usual_total(const WorkloadTally& workload) {
  std::vector<double> scores;
  for (const SideLoad& each : loads_of(workload)) {
    if (each.is_bottleneck) scores.push_back(each.score);
  }
  return usual_speed_of(std::move(scores)).score;
}

}  // namespace fabricmark
