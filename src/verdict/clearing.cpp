#include "verdict/clearing.hpp"

#include <algorithm>

#include "base/ranges.hpp"
#include "model/case.hpp"

namespace fabricmark {
namespace {

/// The observations lack most flows of a NIC that has many, but the tables need none of them.
std::vector<std::int64_t> bytes_across_links(const CaseTally& tally, const Fabric& fabric) {
  std::vector<std::int64_t> bytes(fabric.links().size());
  for (const Observation& observed : tally.log().observations()) {
    const Route& route = fabric.route(observed.path);
    if (route.is_by_tables() && !observed.retest) continue;
    for (const int link : route.links) bytes[link] += observed.bytes;
  }
  if (!fabric.tables().are_worth_reading()) return bytes;
  for (const WorkloadTally& workload : tally.workloads()) {
    for (const FlowTotal& flow : workload.flows) {
      const KeyedPath path = workload.path_of(flow);
      const auto [standing, links] = fabric.tables().find(fabric.switch_of(path.from), path.to);
      if (standing != TableStanding::exact) continue;
      for (const int link : links) bytes[link] += flow.bytes;
    }
  }
  return bytes;
}

/// Flows between switches are held to each other, since trunks may be slower than NICs by design.
/// Where the subnet says that they are not, only a flow at a NIC's rate clears them.
std::vector<bool> links_at_their_rate(const PathEvidence& evidence) {
  const Fabric& fabric = evidence.fabric();
  std::vector<bool> passed(fabric.links().size());
  for (const Assessment& each : evidence.assessments().all) {
    if (!each.good || !each.could_fill_links()) continue;
    const KeyedPath& path = each.observed->path;
    const Route& route = fabric.route(path);
    const auto nics =
        std::min(fabric.endpoint(path.from).link_gbps, fabric.endpoint(path.to).link_gbps);
    const bool should_keep_up =
        route.is_by_tables() && nics && std::ranges::all_of(route.links, [&](int link) {
          return fabric.tables().gbps_of(link) >= nics;
        });
    if (should_keep_up && (!each.clears_nics[0] || !each.keeps_up[0])) continue;
    for (const int link : route.links) passed[link] = true;
  }
  return passed;
}

/// Returns nothing if our own congestion may have held it back. Rounding never lifts it to the
/// line.
std::optional<std::int32_t> percent_reached(const PathEvidence& evidence, NicSide side) {
  const double share = evidence.best_share(side);
  const double line = evidence.parameters().clears_from;
  if (!(share < line)) return std::nullopt;
  return static_cast<std::int32_t>(std::min(std::lround(100 * share), std::lround(100 * line) - 1));
}

}  // namespace

Clearances::Side& Clearances::at(NicSide side) {
  sides_.resize(std::max(sides_.size(), 2 * static_cast<std::size_t>(side.rank + 1)));
  return sides_[side.index()];
}

void Clearances::add(NicSide side, Reference reference) {
  using enum Reference;
  constexpr std::array weakest_first{none, peers, earlier, ceiling, limit};
  Reference& met = at(side).met;
  if (place_in(weakest_first, reference) > place_in(weakest_first, met)) met = reference;
}

void Clearances::add_shortfall(NicSide side, std::optional<std::int32_t> percent) {
  Side& its = at(side);
  its.fell_short = true;
  its.percent = std::max(its.percent, percent);
}

void Clearances::add(const std::vector<ClearanceRecord>& records) {
  for (const ClearanceRecord& record : records) {
    for (const Rank rank : expand_numbers(record.ranks)) {
      add({rank, record.direction}, record.reference);
      if (record.reference == Reference::none)
        add_shortfall({rank, record.direction}, record.percent);
    }
  }
}

std::vector<ClearanceRecord> Clearances::records(std::int32_t case_id) const {
  std::map<std::tuple<Direction, Reference, std::optional<std::int32_t>>, std::vector<int>> ranks;
  for (const NicSide side : all_sides(std::ssize(sides_) / 2)) {
    const auto& [met, fell_short, percent] = sides_[side.index()];
    if (met != Reference::none) {
      ranks[{side.direction, met, std::nullopt}].push_back(side.rank);
    } else if (fell_short) {
      ranks[{side.direction, met, percent}].push_back(side.rank);
    }
  }
  std::vector<ClearanceRecord> rows;
  rows.reserve(ranks.size());
  for (const auto& [key, its] : ranks) {
    const auto& [direction, reference, percent] = key;
    rows.push_back({case_id, direction, reference, fold_numbers(its), percent});
  }
  return rows;
}

void LinkCoverage::add(const std::vector<LinkVerdict>& records) {
  for (const LinkVerdict& record : records) {
    const auto [entry, is_new] = links_.try_emplace(
        {record.switch_name, record.port, record.peer_switch, record.peer_port}, record);
    if (is_new) continue;
    LinkVerdict& known = entry->second;
    if (record.bytes) known.bytes = known.bytes.value_or(0) + *record.bytes;
    known.crossed = known.crossed || record.crossed;
    if (known.standing != HostStanding::bad && record.standing != HostStanding::untested)
      known.standing = record.standing;
  }
}

std::vector<ClearanceRecord> clear_nics(const CaseTally& tally, const Case& asked,
                                        const PathEvidence& evidence,
                                        const Conclusions& conclusions) {
  const Fabric& fabric = evidence.fabric();
  const BlameParameters& parameters = evidence.parameters();
  // A flow that is blamed on a link may miss its limit without a word against its NICs.
  std::vector<bool> is_excused(2 * static_cast<std::size_t>(fabric.size()));
  for (const auto& [ends, outcome] : conclusions.pair_outcomes) {
    if (outcome != PairOutcome::blamed) continue;
    for (const NicSide side : sides_of({ends.first, ends.second})) is_excused[side.index()] = true;
  }
  Clearances met;
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadSettings& settings = asked.workloads.at(workload.record.workload).settings;
    if (settings.limits.expect != Expect::automatic || settings.measure != Measure::bandwidth ||
        settings.process.is_set())
      continue;
    std::set<std::string_view> hosts;
    for (Rank rank = 0; rank < fabric.size(); ++rank) {
      if (workload.tx[rank].has_working_flow || workload.rx[rank].has_working_flow ||
          evidence.is_cleared({rank, Direction::tx}))
        hosts.insert(fabric.endpoint(rank).host);
    }
    for (const NicSide side : all_sides(fabric.size())) {
      const bool sends = side.direction == Direction::tx;
      const bool worked = workload.at(side).has_working_flow;
      const NicSideComparison total =
          parameters.totals.empty()
              ? NicSideComparison{.has_peers = std::ssize(hosts) > threshold::confirmations,
                                  .is_bottleneck = !tally.log().contended()}
              : parameters.totals[side.index()];
      const bool has_limit =
          (sends ? settings.limits.min_tx_gbps || settings.limits.min_tx_share
                 : settings.limits.min_rx_gbps || settings.limits.min_rx_share) ||
          (total.is_bottleneck && (settings.limits.min_gbps || settings.limits.min_share));
      // A total that misses its limit always fails, but a flow's miss may be excused.
      const bool has_met_limit = parameters.retests == 0 && !is_excused[side.index()] ? worked
                                 : parameters.totals.empty() ? evidence.has_kept_up(side)
                                                             : evidence.is_cleared(side);
      if (has_limit && has_met_limit) met.add(side, Reference::limit);
      // A paced flow shows nothing of what its NIC can reach.
      if (!parameters.judges_speed || is_paced(settings)) continue;
      const auto hold_to = [&](Reference reference) {
        if (evidence.has_kept_up(side)) {
          met.add(side, reference);
        } else if (evidence.had_flows(side)) {
          met.add_shortfall(side, percent_reached(evidence, side));
        }
      };
      if (parameters.floor > 0 && !has_limit && conclusions.usual >= parameters.usual_floor())
        hold_to(Reference::ceiling);
      if (parameters.earlier) hold_to(Reference::earlier);
      if (total.has_peers && (total.is_bottleneck || !worked)) hold_to(Reference::peers);
    }
  }
  return met.records(tally.record().case_id);
}

std::vector<LinkVerdict> clear_links(const CaseTally& tally, const PathEvidence& evidence,
                                     const Conclusions& conclusions, bool missed_a_limit) {
  const Fabric& fabric = evidence.fabric();
  std::map<int, HostStanding> named;
  for (const Diagnosis& each : conclusions.diagnoses) {
    const bool accuses =
        each.severity == Verdict::fail && each.proof != Proof::none && each.alternatives.empty();
    if (each.part.kind == PartKind::link)
      named[each.part.index] = accuses ? HostStanding::bad : HostStanding::untested;
  }
  const std::set<int>& slowing = evidence.assessments().slowing_links;
  if (!evidence.parameters().surveys_links && named.empty() && (!missed_a_limit || slowing.empty()))
    return {};
  const std::vector<std::int64_t> bytes = bytes_across_links(tally, fabric);
  const std::vector<bool> at_their_rate = links_at_their_rate(evidence);
  std::vector<LinkVerdict> rows;
  for (int link = 0; link < std::ssize(fabric.links()); ++link) {
    const Finding place = finding_about(fabric, {PartKind::link, link});
    const bool crossed = evidence.was_crossed(link) || named.contains(link) || bytes[link] > 0;
    const HostStanding standing =
        evidence.parameters().degraded_links.contains(link) ? HostStanding::bad
        : named.contains(link)                              ? named[link]
        : evidence.has_kept_up(link) && at_their_rate[link] ? HostStanding::good
                                                            : HostStanding::untested;
    rows.push_back({tally.record().case_id, place.switch_name, place.port, place.peer_switch,
                    place.peer_port, crossed, standing,
                    bytes[link] > 0 ? std::optional(bytes[link]) : std::nullopt});
  }
  return rows;
}

}  // namespace fabricmark
