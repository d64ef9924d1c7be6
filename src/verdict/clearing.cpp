#include "verdict/clearing.hpp"

#include <algorithm>

#include "base/ranges.hpp"
#include "model/case.hpp"

namespace fabricmark {

void Clearances::add(NicSide side, Reference reference) {
  references_.resize(std::max(references_.size(), side.index() + 1));
  using enum Reference;
  constexpr std::array weakest_first{none, peers, ceiling, limit};
  Reference& met = references_[side.index()];
  if (place_in(weakest_first, reference) > place_in(weakest_first, met)) met = reference;
}

void Clearances::add(const std::vector<ClearanceRecord>& records) {
  for (const ClearanceRecord& record : records) {
    for (const Rank rank : expand_numbers(record.ranks))
      add({rank, record.direction}, record.reference);
  }
}

std::vector<ClearanceRecord> Clearances::records(std::int32_t case_id) const {
  std::map<std::pair<Direction, Reference>, std::vector<int>> ranks;
  for (const NicSide side : all_sides((std::ssize(references_) + 1) / 2)) {
    if (of(side) != Reference::none) ranks[{side.direction, of(side)}].push_back(side.rank);
  }
  std::vector<ClearanceRecord> rows;
  rows.reserve(ranks.size());
  for (const auto& [key, its] : ranks)
    rows.push_back({case_id, key.first, key.second, fold_numbers(its)});
  return rows;
}

void LinkCoverage::add(const std::vector<LinkVerdict>& records) {
  for (const LinkVerdict& record : records) {
    LinkVerdict& known =
        links_
            .try_emplace({record.switch_name, record.port, record.peer_switch, record.peer_port},
                         record)
            .first->second;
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
  Clearances met;
  for (const WorkloadTally& workload : tally.workloads()) {
    const WorkloadSettings& settings = asked.workloads.at(workload.record.workload).settings;
    if (settings.limits.expect != Expect::automatic || settings.measure != Measure::bandwidth)
      continue;
    std::set<std::string_view> hosts;
    for (Rank rank = 0; rank < fabric.size(); ++rank) {
      if (workload.tx[rank].has_working_flow || workload.rx[rank].has_working_flow ||
          evidence.is_cleared({rank, Direction::tx}))
        hosts.insert(fabric.endpoint(rank).host);
    }
    for (const NicSide side : all_sides(fabric.size())) {
      const bool sends = side.direction == Direction::tx;
      const bool keeps_up = evidence.is_cleared(side);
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
      if (has_limit && (parameters.retests > 0 ? keeps_up : worked))
        met.add(side, Reference::limit);
      // A paced flow shows nothing of what its NIC can reach.
      if (!parameters.judges_speed || is_paced(settings) || !keeps_up) continue;
      if (parameters.floor > 0 && !has_limit && conclusions.usual >= parameters.usual_floor())
        met.add(side, Reference::ceiling);
      if (total.has_peers && (total.is_bottleneck || !worked)) met.add(side, Reference::peers);
    }
  }
  return met.records(tally.record().case_id);
}

std::vector<LinkVerdict> clear_links(std::int32_t case_id, const PathEvidence& evidence,
                                     const Conclusions& conclusions) {
  const Fabric& fabric = evidence.fabric();
  std::map<int, HostStanding> named;
  for (const Diagnosis& each : conclusions.diagnoses) {
    const bool accuses =
        each.severity == Verdict::fail && each.proof != Proof::none && each.alternatives.empty();
    if (each.part.kind == PartKind::link)
      named[each.part.index] = accuses ? HostStanding::bad : HostStanding::untested;
  }
  if (!evidence.parameters().surveys_links && named.empty()) return {};
  std::vector<LinkVerdict> rows;
  for (int link = 0; link < std::ssize(fabric.links()); ++link) {
    const Finding place = finding_about(fabric, {PartKind::link, link});
    rows.push_back({case_id, place.switch_name, place.port, place.peer_switch, place.peer_port,
                    evidence.was_crossed(link) || named.contains(link),
                    named.contains(link)        ? named[link]
                    : evidence.is_cleared(link) ? HostStanding::good
                                                : HostStanding::untested});
  }
  return rows;
}

}  // namespace fabricmark
