// The standing of each direction of each trunk at the end of a run.

#include <set>

#include "blame/part.hpp"
#include "verdict/link_health.hpp"
#include "verdict/link_health_limits.hpp"

namespace fabricmark {
namespace {

/// The sending switch and port, and the receiving ones.
using TrunkKey = std::array<std::string, 4>;

TrunkKey key_of_trunk(const auto& link) {
  return {link.switch_name, link.port, link.peer_switch, link.peer_port};
}

TrunkKey reversed_trunk(const TrunkKey& key) { return {key[2], key[3], key[0], key[1]}; }

bool has_carried_load(const PortRecord& sender) {
  return sender.tx_bytes.value_or(0) - link_limit::load_bytes >=
         WideCount{sender.tx_packets.value_or(0)} * link_limit::management_packet_bytes;
}

/// What the findings hold against trunks.
struct TrunkDoubts {
  /// The standing of each direction that is named is at best this.
  std::map<TrunkKey, HostStanding> named{};
  /// These links fit the evidence of an ambiguous finding too. They go by their names.
  std::set<std::string> alternatives{};
  /// Something on the way through these switches, or through all, is wrong or suspected.
  std::set<std::string> switches{};
  bool is_everywhere{};

  void add(const Finding& finding) {
    const FindingGroup group = info_of(finding.kind).group;
    for (const AlternativeRecord& other : finding.alternative_rows) {
      if (other.part == PartKind::link) alternatives.insert(other.name);
    }
    if (finding.part == PartKind::link) {
      const TrunkKey key = key_of_trunk(finding);
      name(key, finding);
      if (finding.direction == Direction::both) name(reversed_trunk(key), finding);
      return;
    }
    if (group != FindingGroup::symptom && group != FindingGroup::link_health) return;
    if (finding.part == PartKind::cluster) {
      is_everywhere = true;
    } else if (finding.part != PartKind::nic && finding.part != PartKind::host) {
      switches.insert({finding.switch_name, finding.peer_switch});
    }
  }

  void name(const TrunkKey& key, const Finding& finding) {
    HostStanding& standing = named.emplace(key, HostStanding::untested).first->second;
    if (finding.accuses()) standing = HostStanding::bad;
  }

  /// Returns the best standing that the findings leave this direction.
  HostStanding allows(const TrunkKey& key) const {
    if (const auto found = named.find(key); found != named.end()) return found->second;
    const bool is_alternative =
        !alternatives.empty() && alternatives.contains(part_name({.direction = Direction::tx,
                                                                  .part = PartKind::link,
                                                                  .switch_name = key[0],
                                                                  .port = key[1],
                                                                  .peer_switch = key[2],
                                                                  .peer_port = key[3]}));
    return is_alternative ? HostStanding::untested : HostStanding::good;
  }

  bool surrounds(const TrunkKey& key) const {
    return is_everywhere || switches.contains(key[0]) || switches.contains(key[2]);
  }
};

}  // namespace

std::vector<LinkVerdict> links_of_run(const LinkCoverage& cases,
                                      const std::vector<LinkVerdict>& whole_run) {
  std::map<TrunkKey, LinkVerdict> links;
  for (const LinkVerdict& row : whole_run) links.emplace(key_of_trunk(row), row);
  for (const LinkVerdict& row : cases.records()) {
    LinkVerdict& known = links.emplace(key_of_trunk(row), row).first->second;
    if (row.standing == HostStanding::bad) known.standing = row.standing;
    if (!known.bytes) known.bytes = row.bytes;
  }
  return values_of(links);
}

/// Counters clear a direction if its sender sent load and its receiver was read throughout. That
/// does not show its rate, so they clear none that lies where a finding has a symptom.
std::vector<LinkVerdict> LinkHealth::judge_trunks(const std::vector<Finding>& findings) const {
  std::map<TrunkKey, LinkVerdict> rows;
  const auto row_at = [&](const TrunkKey& key) -> LinkVerdict& {
    return rows.try_emplace(key, LinkVerdict{{}, key[0], key[1], key[2], key[3]}).first->second;
  };
  std::set<TrunkKey> watched;
  std::set<TrunkKey> unwell;
  const PortErrorJudge judge(ports_);
  for (const PortRecord& port : ports_) {
    if (port.switch_name.empty() || port.peer_switch.empty()) continue;
    const TrunkKey sent = key_of_trunk(port);
    row_at(sent).bytes = port.tx_bytes;
    row_at(sent).crossed = has_carried_load(port);
    row_at(reversed_trunk(sent));
    if (port.gap == CounterGap::none && own_errors(port)) watched.insert(reversed_trunk(sent));
    if (!judge.signs_of(port).empty()) unwell.insert(reversed_trunk(sent));
    if (sign_of_training(port)) unwell.insert({sent, reversed_trunk(sent)});
  }
  // A slow trunk that only a job has crossed would leave no symptom.
  TrunkDoubts doubts{.is_everywhere = has_a_job_};
  for (const Finding& finding : findings) doubts.add(finding);
  std::set<std::string_view> switches;
  for (const SwitchRecord& each : header_->fabric.switches) switches.insert(each.name);
  for (const auto& [key, standing] : doubts.named) {
    if (switches.contains(key[0]) && switches.contains(key[2])) row_at(key);
  }
  for (const Finding& finding : case_findings_) doubts.add(finding);

  for (auto& [key, row] : rows) {
    if (row.crossed && watched.contains(key) && !doubts.surrounds(key))
      row.standing = HostStanding::good;
  }
  for (const LinkVerdict& of_cases : case_links_.records()) {
    const TrunkKey key = key_of_trunk(of_cases);
    // What one case has cleared, another may have cast doubt on.
    if (of_cases.standing == HostStanding::good && doubts.allows(key) != HostStanding::good)
      row_at(key);
    const auto row = rows.find(key);
    if (row == rows.end()) continue;
    row->second.crossed = row->second.crossed || of_cases.crossed;
    if (of_cases.standing != HostStanding::untested) row->second.standing = of_cases.standing;
  }
  for (auto& [key, row] : rows) {
    if (row.standing == HostStanding::bad) continue;
    if (unwell.contains(key)) row.standing = HostStanding::untested;
    if (const HostStanding best = doubts.allows(key); best != HostStanding::good)
      row.standing = best;
  }
  return values_of(rows);
}

}  // namespace fabricmark
