#include "results/trunk_loads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/units.hpp"
#include "model/case.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// The first in the list of doubts is the gravest.
void raise_doubt(TrunkDoubt& doubt, TrunkDoubt other) {
  if (other != TrunkDoubt::none && (doubt == TrunkDoubt::none || other < doubt)) doubt = other;
}

TrunkDoubt doubt_about(const Fabric& fabric, const LaneLoad& lane, const Route& route) {
  if (route.tables == TableStanding::unconfirmed) return TrunkDoubt::unconfirmed_tables;
  if (route.stretches.empty()) return TrunkDoubt::none;
  if (fabric.is_adaptive() || route.tables == TableStanding::adaptive) return TrunkDoubt::adaptive;
  if (route.tables == TableStanding::rerouted) return TrunkDoubt::rerouted;
  if (lane.is_whole_flow) return TrunkDoubt::too_many_lanes;
  if (!route.is_traced) return TrunkDoubt::no_route;
  if (route.has_silence) return TrunkDoubt::silent_hops;
  return route.counted_hops == 0 ? TrunkDoubt::untraced : TrunkDoubt::ambiguous;
}

double max_over_mean(const std::vector<double>& loads) {
  double sum = 0;
  for (const double each : loads) sum += each;
  return std::ranges::max(loads) * static_cast<double>(loads.size()) / sum;
}

double jains_index(const std::vector<double>& loads) {
  double sum = 0;
  double squares = 0;
  for (const double each : loads) {
    sum += each;
    squares += each * each;
  }
  return sum * sum / squares / static_cast<double>(loads.size());
}

class TrunkCounter {
 public:
  TrunkCounter(const TrunkInput& input, const WindowRecord& window)
      : input_(input), links_(input.fabric.links()), window_(window), loads_(links_.size()) {
    rows_.whole = {.case_id = window.case_id, .window = window.window};
  }

  WindowTrunks count() && {
    for (const LaneLoad& lane : input_.lanes) add(lane);
    TrunkDoubt& doubt = rows_.whole.doubt;
    if (input_.has_uncounted) raise_doubt(doubt, TrunkDoubt::uncounted);
    if (!input_.fabric.is_whole() && crosses_trunks_) raise_doubt(doubt, TrunkDoubt::no_plan);
    list_trunks();
    list_switches();
    return std::move(rows_);
  }

 private:
  struct Load {
    std::int64_t bytes = 0;
    std::int64_t lanes = 0;
    bool is_uplink = false;
  };

  /// A route climbs for the first half of its links. The uplinks of a switch are those that it
  /// could have chosen, and so not its cables to leaves that have no part in the run.
  void note_uplinks(std::span<const int> crossed, int last_switch) {
    for (const int link : crossed.first((crossed.size() + 1) / 2)) {
      loads_[link].is_uplink = true;
      if (!climbs_.emplace(links_[link].from, last_switch).second) continue;
      const auto& hops = input_.fabric.links_in({links_[link].from, last_switch});
      for (const int choice : hops.empty() ? std::vector<int>() : hops[0])
        loads_[choice].is_uplink = true;
    }
  }

  void add(const LaneLoad& lane) {
    if (lane.bytes == 0) return;
    const Route& route = input_.fabric.route(lane.path);
    const TrunkDoubt doubt = doubt_about(input_.fabric, lane, route);
    const bool is_unconfirmed = doubt == TrunkDoubt::unconfirmed_tables;
    const std::vector<int>& crossed = is_unconfirmed ? route.unconfirmed_links : route.links;
    rows_.whole.bytes += lane.bytes;
    raise_doubt(rows_.whole.doubt, doubt);
    crosses_trunks_ = crosses_trunks_ || !crossed.empty();
    counts_lanes_ = counts_lanes_ && !lane.is_whole_flow;
    if (doubt == TrunkDoubt::none || is_unconfirmed) {
      note_uplinks(crossed, input_.fabric.switch_of(lane.path.to));
    } else {
      rows_.whole.unknown_bytes += lane.bytes;
    }
    for (const int link : crossed) {
      loads_[link].bytes += lane.bytes;
      ++loads_[link].lanes;
    }
  }

  void list_trunks() {
    std::map<std::pair<std::string_view, std::string_view>, double> rates;
    for (const CableRecord& cable : input_.map.cables) {
      if (cable.gbps && !cable.port.empty()) rates[{cable.from, cable.port}] = *cable.gbps;
    }
    TrunkWindow& whole = rows_.whole;
    bool has_all_shares = true;
    for (std::size_t link = 0; link < links_.size(); ++link) {
      const SwitchLink& its = links_[link];
      const Load& load = loads_[link];
      TrunkLoad& row = rows_.loads.emplace_back(TrunkLoad{
          window_.case_id, window_.window, input_.fabric.switch_name(its.from), its.port,
          input_.fabric.switch_name(its.to), its.to_port.empty() ? its.to_address : its.to_port,
          load.is_uplink, load.bytes});
      row.doubt = whole.doubt;
      if (counts_lanes_) row.lanes = load.lanes;
      if (window_.seconds > 0)
        row.gbps = gigabits_per_second(static_cast<double>(load.bytes), window_.seconds);
      if (const auto rate = rates.find({row.switch_name, row.port});
          rate != rates.end() && row.gbps)
        row.share = *row.gbps / (rate->second * input_.efficiency);
      has_all_shares = has_all_shares && (row.share || load.bytes == 0);
    }
    if (!crosses_trunks_) return;
    const TrunkLoad& busiest = *std::ranges::max_element(
        rows_.loads, {}, has_all_shares ? &TrunkLoad::share : &TrunkLoad::gbps);
    whole.busiest_trunk =
        fmt::format("{}{} -> {}", busiest.switch_name,
                    busiest.port.empty() ? "" : " port " + busiest.port, busiest.peer_switch);
    whole.gbps = busiest.gbps;
    if (has_all_shares) whole.share = busiest.share;
  }

  /// With some routes unknown, an uplink may seem idle that was not.
  void list_switches() {
    TrunkWindow& whole = rows_.whole;
    if (whole.unknown_bytes > 0) return;
    std::map<int, std::pair<std::vector<double>, std::vector<double>>> uplinks;
    for (std::size_t link = 0; link < links_.size(); ++link) {
      if (!loads_[link].is_uplink) continue;
      auto& [bytes, lanes] = uplinks[links_[link].from];
      bytes.push_back(static_cast<double>(loads_[link].bytes));
      lanes.push_back(static_cast<double>(loads_[link].lanes));
    }
    for (const auto& [number, loads] : uplinks) {
      const auto& [bytes, lanes] = loads;
      UplinkBalance& row = rows_.switches.emplace_back(
          UplinkBalance{.case_id = window_.case_id,
                        .window = window_.window,
                        .switch_name = input_.fabric.switch_name(number),
                        .uplinks = static_cast<std::int32_t>(bytes.size()),
                        .idle_uplinks = static_cast<std::int32_t>(std::ranges::count(bytes, 0)),
                        .imbalance = max_over_mean(bytes),
                        .fairness = jains_index(bytes),
                        .doubt = whole.doubt});
      for (const double each : bytes) row.bytes += static_cast<std::int64_t>(each);
      if (counts_lanes_) row.lane_imbalance = max_over_mean(lanes);
      if (whole.imbalance < row.imbalance) whole.worst_switch = row.switch_name;
      whole.imbalance = std::max(whole.imbalance, std::optional(row.imbalance));
      whole.lane_imbalance = std::max(whole.lane_imbalance, row.lane_imbalance);
      whole.fairness = std::min(whole.fairness.value_or(1), row.fairness);
    }
  }

  const TrunkInput& input_;
  const std::vector<SwitchLink>& links_;
  const WindowRecord& window_;
  /// Each link has one.
  std::vector<Load> loads_;
  /// These are the switches whose choices are known, each with the leaf that it sent to.
  std::set<std::pair<int, int>> climbs_;
  bool crosses_trunks_ = false;
  bool counts_lanes_ = true;
  WindowTrunks rows_;
};

}  // namespace

bool wants_trunk_loads(const Case& asked) {
  return asked.window.trunk_loads == true ||
         (!asked.window.trunk_loads &&
          std::ranges::any_of(asked.workloads, [](const Workload& each) {
            return each.settings.limits.max_trunk_share || each.settings.limits.max_imbalance;
          }));
}

KeyedPath LaneLoads::data_path(std::int32_t workload, const KeyedPath& initiated) const {
  const WorkloadSettings& settings = running_.workloads.at(workload).settings;
  if (!settings.mix.empty() || settings.op != Operation::read) return initiated;
  return {initiated.to, initiated.from,
          initiated.key.reversed(transport_info(settings.transport).uses_rdma_port())};
}

void LaneLoads::add(const std::vector<FlowRecord>& flows) {
  for (const FlowRecord& flow : flows) {
    const WorkloadSettings& settings = running_.workloads.at(flow.workload).settings;
    has_uncounted_ = has_uncounted_ || is_failure(flow.status) || !flow.bytes ||
                     flow.lost_ops > 0 || settings.measure == Measure::pingpong ||
                     (!settings.mix.empty() && flow.reverse_bytes > 0);
    flows_[{flow.workload, flow.src, flow.dst}] = {flow.workload,
                                                   data_path(flow.workload, {flow.src, flow.dst}),
                                                   flow.bytes.value_or(0), true};
  }
}

void LaneLoads::add(const std::vector<PathRecord>& lanes) {
  for (const PathRecord& lane : lanes) {
    flows_.erase({lane.workload, lane.src, lane.dst});
    lanes_.push_back(
        {lane.workload,
         data_path(lane.workload, {lane.src, lane.dst, {lane.src_port, lane.dst_port}}),
         lane.bytes.value_or(0)});
  }
}

std::vector<LaneLoad> LaneLoads::all() const {
  std::vector<LaneLoad> loads = lanes_;
  for (const auto& [ends, flow] : flows_) loads.push_back(flow);
  return loads;
}

WindowTrunks trunk_loads_of(const TrunkInput& input, const WindowRecord& window) {
  return TrunkCounter(input, window).count();
}

TrunkSummary summarise_trunks(const std::vector<TrunkWindow>& windows) {
  if (windows.empty()) return {};
  const auto mean_of = [&](std::optional<double> TrunkWindow::*figure) {
    Mean mean;
    for (const TrunkWindow& each : windows) mean.add(each.*figure);
    return mean.value();
  };
  TrunkDoubt doubt = TrunkDoubt::none;
  for (const TrunkWindow& each : windows) raise_doubt(doubt, each.doubt);
  return {mean_of(&TrunkWindow::imbalance), mean_of(&TrunkWindow::lane_imbalance),
          mean_of(&TrunkWindow::fairness), mean_of(&TrunkWindow::share), doubt};
}

}  // namespace fabricmark
