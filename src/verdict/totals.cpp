#include "verdict/totals.hpp"

#include <algorithm>

#include "base/rate.hpp"
#include "blame/usual_speed.hpp"
#include "verdict/floors.hpp"

namespace fabricmark {
namespace {

struct SideLoad {
  NicSide side;
  int flows = 0;
  int local_flows = 0;
  /// It has at least as many flows as the other end of one of them.
  bool is_bottleneck = false;
  double score = NAN;

  /// NICs that limit their flows all run at their own rate, however many flows each has.
  auto role() const {
    return std::tuple(side.direction, is_bottleneck, is_bottleneck ? 0 : flows, local_flows);
  }
};

/// By NicSide::index. Without `switches`, no flow is local.
std::vector<SideLoad> loads_of(const WorkloadTally& workload, const Strings& switches) {
  std::vector<SideLoad> loads;
  const EndpointCeilings ceilings(workload);
  for (Rank rank = 0; rank < std::ssize(workload.tx); ++rank) {
    for (const NicSide side : {NicSide{rank, Direction::tx}, {rank, Direction::rx}}) {
      const Side& sums = (side.direction == Direction::tx ? workload.tx : workload.rx)[rank];
      const double ceiling =
          ceilings.complete() ? ceilings.of(rank, side.direction).value_or(1) : 1;
      loads.push_back({side});
      if (sums.seconds > 0)
        loads.back().score = gigabits_per_second(sums.bytes, sums.seconds) / ceiling;
    }
  }
  const auto ends_of = [&](const FlowTotal& flow) {
    const auto [tx, rx] = sides_of({workload.transmitter(flow), workload.receiver(flow)});
    return std::array{&loads[tx.index()], &loads[rx.index()]};
  };
  for (const FlowTotal& flow : workload.flows) {
    const bool is_local = !switches.empty() && switches[flow.src] == switches[flow.dst];
    for (SideLoad* end : ends_of(flow)) {
      ++end->flows;
      end->local_flows += is_local ? 1 : 0;
    }
  }
  for (const FlowTotal& flow : workload.flows) {
    const auto ends = ends_of(flow);
    const int most = std::max(ends[0]->flows, ends[1]->flows);
    for (SideLoad* end : ends) end->is_bottleneck = end->is_bottleneck || end->flows == most;
  }
  return loads;
}

/// The lower of two in the middle. NaN of nothing.
double lower_median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? NAN : values[(values.size() - 1) / 2];
}

/// Each side's median flow's, so that a lossy partner does not count against it. RC counts loss by
/// port, so a flow is given that of its worse port.
std::vector<double> usual_losses(const CaseTally& tally, const std::vector<Endpoint>& endpoints) {
  const WorkloadTally& workload = tally.workloads()[0];
  std::vector<double> at_port(endpoints.size());
  for (const auto& [key, counter] : tally.evidence().counters) {
    if (counter.meaning != Meaning::sequence_error) continue;
    const double bytes = workload.tx[counter.rank].bytes + workload.rx[counter.rank].bytes;
    const double packets = bytes / endpoints[counter.rank].mtu.value_or(smallest_mtu);
    at_port[counter.rank] +=
        static_cast<double>(counter.change.value_or(0)) / std::max(1.0, packets);
  }
  std::vector<std::vector<double>> by_side(2 * endpoints.size());
  for (const Observation& seen : tally.log().observations()) {
    if (seen.retest || is_failure(seen.status)) continue;
    const double loss = std::isnan(seen.losses)
                            ? std::max(at_port[seen.path.from], at_port[seen.path.to])
                        : seen.losses >= threshold::fewest_losses ? seen.loss()
                                                                  : 0;
    for (const NicSide side : sides_of(seen.path)) by_side[side.index()].push_back(loss);
  }
  std::vector<double> losses(by_side.size());
  std::ranges::transform(by_side, losses.begin(), lower_median);
  return losses;
}

}  // namespace

std::vector<SideTotal> compare_totals(const CaseTally& tally,
                                      const std::vector<Endpoint>& endpoints,
                                      const Strings& switches, double loss_limit) {
  const auto loads = loads_of(tally.workloads()[0], switches);
  const auto losses = usual_losses(tally, endpoints);
  std::map<decltype(loads[0].role()), std::vector<std::size_t>> roles;
  std::vector<SideTotal> compared(loads.size());
  for (const SideLoad& each : loads) {
    if (each.flows == 0 || std::isnan(each.score)) continue;
    roles[each.role()].push_back(each.side.index());
    compared[each.side.index()].is_bottleneck = each.is_bottleneck;
  }
  for (auto& [role, sides] : roles) {
    std::ranges::sort(sides, {}, [&](std::size_t side) { return loads[side].score; });
    const double usual = loads[sides[sides.size() / 2]].score;
    if (sides.size() < 2 || usual == 0) continue;
    std::vector<double> its_losses(sides.size());
    std::ranges::transform(sides, its_losses.begin(),
                           [&](std::size_t side) { return std::fmax(0, losses[side]); });
    const double line = threshold::loss_spread * std::max(loss_limit, lower_median(its_losses));
    for (const std::size_t side : sides) {
      compared[side].share = loads[side].score / usual;
      compared[side].is_lossy =
          loads[side].is_bottleneck && loads[side].flows > 2 && losses[side] > line;
    }
  }
  return compared;
}

double usual_total(const WorkloadTally& workload) {
  std::vector<double> scores;
  for (const SideLoad& each : loads_of(workload, {})) {
    if (each.is_bottleneck) scores.push_back(each.score);
  }
  return usual_speed_of(std::move(scores)).score;
}

}  // namespace fabricmark
