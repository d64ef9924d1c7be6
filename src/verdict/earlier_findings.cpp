#include "verdict/earlier_findings.hpp"

#include <algorithm>

#include "model/case.hpp"
#include "transport/transport_info.hpp"
#include "verdict/blame_parameters.hpp"

namespace fabricmark {
namespace {

/// Twelve hours have one every half hour, and their retests stay few enough to keep in memory.
constexpr std::int64_t surveys_in_a_soak = 24;

bool can_survey(const Case& asked) {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  return is_retested(asked) && has_comparable_flows(asked) &&
         settings.measure == Measure::bandwidth && !is_paced(settings);
}

/// No key is sure to avoid a faulty link, so all traffic in and out of its leaf rests. For a part
/// above the leaves, that is all traffic between them.
std::set<int> leaves_behind(const Fabric& fabric, const Part& part) {
  std::set<int> ends{part.index};
  if (part.kind == PartKind::link)
    ends = {fabric.links()[part.index].from, fabric.links()[part.index].to};
  if (part.kind == PartKind::stretch) ends.insert(part.peer);
  std::erase_if(ends, [&](int at) { return fabric.ranks_on(at).empty(); });
  if (!ends.empty()) return ends;
  for (Rank rank = 0; rank < fabric.size(); ++rank) ends.insert(fabric.switch_of(rank));
  return ends;
}

}  // namespace

std::pair<Transport, bool> EarlierFindings::kind_of(const Case& asked) {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  return {settings.transport, needs_gpu(settings)};
}

void EarlierFindings::add_set_up(const std::vector<Finding>& findings) {
  std::ranges::copy_if(findings, std::back_inserter(degraded_cables_), [](const Finding& each) {
    return each.accuses() && each.part == PartKind::link &&
           (each.kind == FindingKind::narrow_link || each.kind == FindingKind::slow_link);
  });
}

void EarlierFindings::add(const CaseTally& tally, const Case& asked, const Judgement& judgement) {
  if (tally.windows().empty()) return;
  const Transport transport = asked.workloads[0].settings.transport;
  // A soak would add keys for ever, and those of the first survey show the whole fabric.
  if (!surveyed_.contains(transport))
    traces_.insert(traces_.end(), tally.traces().begin(), tally.traces().end());
  std::ranges::copy_if(tally.reroutes(), std::back_inserter(reroutes_),
                       [](const RerouteRecord& each) { return !each.switch_name.empty(); });
  if (can_survey(asked)) surveyed_.insert(transport);
  if (asked.is_soak()) {
    SoakState& soak = soaks_[tally.record().case_id];
    soak = {soak.windows + 1, !judgement.findings.empty()};
  } else {
    cleared_[kind_of(asked)].add(judgement.clearances);
  }
  for (const Finding& finding : judgement.findings) {
    const auto place_of = [](const Finding& each) {
      return std::tie(each.part, each.host, each.device, each.switch_name, each.peer_switch,
                      each.peer_port);
    };
    if (finding.accuses() && std::ranges::count(faults_, place_of(finding), place_of) == 0)
      faults_.push_back(finding);
  }
}

/// Full load hides loss and slow links, so a soak looks for them at even intervals that end with
/// its last window, and after each window that had a finding.
bool EarlierFindings::is_due_for_a_survey(const CaseTally& tally, const Case& asked) const {
  if (!surveyed_.contains(asked.workloads[0].settings.transport)) return true;
  if (!asked.is_soak()) return false;
  const auto known = soaks_.find(tally.record().case_id);
  const SoakState soak = known != soaks_.end() ? known->second : SoakState();
  const auto surveys_in = [&](std::int64_t windows) {
    return windows * surveys_in_a_soak / asked.windows();
  };
  return soak.last_had_findings || surveys_in(soak.windows + 1) > surveys_in(soak.windows);
}

void EarlierFindings::complete(BlameParameters& parameters, const CaseTally& tally,
                               const Case& asked) const {
  const WorkloadSettings& settings = asked.workloads[0].settings;
  parameters.surveys_links = can_survey(asked) && is_due_for_a_survey(tally, asked);
  parameters.is_first_survey = parameters.surveys_links && !surveyed_.contains(settings.transport);
  parameters.known_faults = faults_;
  parameters.degraded_cables = degraded_cables_;
  // Retests avoid what is known to be faulty, and a soak must see whether a link still is.
  if (asked.is_soak())
    std::erase_if(parameters.known_faults, [](const Finding& each) {
      return each.part != PartKind::nic && each.part != PartKind::host;
    });
  // Where every path loses packets, no partner is healthy, and a retest can prove nothing more.
  if (!asked.is_soak() && std::ranges::any_of(faults_, [](const Finding& each) {
        return each.part == PartKind::cluster && each.kind == FindingKind::lossy;
      }))
    parameters.retests = 0;
  const auto cleared = cleared_.find(kind_of(asked));
  if (cleared != cleared_.end() && !asked.is_soak() && !parameters.timed &&
      parameters.totals.empty()) {
    for (const NicSide side : all_sides(std::ssize(header_->endpoints)))
      parameters.cleared_before.push_back(cleared->second.of(side) != Reference::none);
  }
  if (parameters.surveys_links && tally.workloads()[0].effective.contains(resting_key) &&
      !needs_gpu(settings) && settings.pattern.from.empty() && settings.pattern.to.empty() &&
      !settings.pattern.host_slice && settings.pattern.flows.empty()) {
    for (const auto& [rank, placement] : tally.evidence().placements) {
      if (!tally.workloads()[0].effective.at(resting_key).contains(header_->endpoints[rank].name()))
        parameters.left_without_flows.insert(rank);
    }
  }
}

std::vector<TraceRecord> EarlierFindings::traces_of(Transport transport) const {
  std::vector<TraceRecord> its;
  std::ranges::copy_if(traces_, std::back_inserter(its),
                       [&](const TraceRecord& each) { return each.transport == transport; });
  return its;
}

ExcludedParts EarlierFindings::resting_in(const Case& asked,
                                          const std::vector<Finding>& set_up) const {
  std::vector<Finding> faults = faults_;
  if (needs_gpu(asked)) {
    std::ranges::copy_if(set_up, std::back_inserter(faults),
                         [](const Finding& each) { return each.accuses() && !each.host.empty(); });
  }
  // Blame can tell which flows a narrow link has slowed, but not which member of a collective.
  if (transport_info(asked.workloads[0].settings.transport).traffic == Traffic::collectives)
    faults.insert(faults.end(), degraded_cables_.begin(), degraded_cables_.end());
  if (faults.empty()) return {};
  const bool by_host = !has_flows(asked.workloads[0].settings.transport);
  const Fabric fabric(header_->endpoints, header_->fabric,
                      traces_.empty() ? traces_ : traces_of(traces_[0].transport));
  ExcludedParts resting{std::vector<int>(fabric.size()), {}};
  std::set<std::string> names;
  for (const Finding& finding : faults) {
    const auto part = part_named_by(fabric, finding);
    if (!part) continue;
    if (!part->is_on_a_host()) {
      for (const int leaf : leaves_behind(fabric, *part)) {
        names.insert("the uplinks of " + fabric.switch_name(leaf));
        for (const Rank rank : fabric.ranks_on(leaf))
          resting.groups[rank] = resting.groups[rank] < 0 ? -1 : 1 + leaf;
      }
      continue;
    }
    const bool whole_host = by_host || part->kind == PartKind::host;
    names.insert(whole_host ? finding.host : fabric.endpoint(part->index).name());
    for (Rank rank = 0; rank < fabric.size(); ++rank) {
      if (whole_host ? fabric.host_of(rank) == fabric.host_of(part->index) : rank == part->index)
        resting.groups[rank] = -1;
    }
  }
  resting.names.assign(names.begin(), names.end());
  return names.empty() ? ExcludedParts() : resting;
}

}  // namespace fabricmark
