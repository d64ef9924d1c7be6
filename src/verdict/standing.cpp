#include "verdict/standing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

std::string part_named_by(const Finding& finding) {
  auto nic = finding.host + (finding.device.empty() ? "" : ":" + finding.device);
  switch (finding.part) {
    case PartKind::path:
      return fmt::format("the path {} {} {}:{}", nic,
                         finding.direction == Direction::both ? "<->" : "->", finding.peer_host,
                         finding.peer_device);
    case PartKind::rail: return fmt::format("rail {}", finding.rail.value_or(0));
    case PartKind::uplinks: return "the uplinks of " + finding.switch_name;
    case PartKind::whole_switch: return "switch " + finding.switch_name;
    case PartKind::cluster: return "the cluster";
    default: return nic;
  }
}

bool touches(const Finding& finding, const Endpoint& endpoint) {
  switch (finding.part) {
    case PartKind::rail: return endpoint.rail == finding.rail;
    case PartKind::uplinks:
    case PartKind::whole_switch: return endpoint.switch_name == finding.switch_name;
    case PartKind::cluster: return true;
    default:
      return endpoint.host == finding.host &&
             (finding.device.empty() || endpoint.device == finding.device);
  }
}

/// The endpoints that a failed case leaves under suspicion, beside those that its findings name.
std::vector<bool> find_unexplained(const CaseTally& tally, const Judgement& judgement,
                                   const std::vector<Endpoint>& endpoints) {
  std::vector<bool> doubted(endpoints.size());
  if (judgement.verdict.verdict != Verdict::fail) return doubted;
  std::vector<bool> named(endpoints.size());
  for (const Finding& finding : judgement.findings) {
    for (const Endpoint& each : endpoints) {
      if (finding.severity == Verdict::fail && touches(finding, each)) named[each.rank] = true;
    }
  }
  for (const CriterionRecord& criterion : judgement.criteria) {
    if (criterion.outcome != Verdict::fail || criterion.ranks.empty()) continue;
    for (const Rank rank : expand_numbers(criterion.ranks)) doubted.at(rank) = true;
  }
  for (const WorkloadTally& workload : tally.workloads()) {
    for (const FlowTotal& flow : workload.flows) {
      if (is_failure(flow.status) && !named[flow.src] && !named[flow.dst])
        doubted[flow.src] = doubted[flow.dst] = true;
    }
  }
  if (std::count(named.begin(), named.end(), true) +
          std::count(doubted.begin(), doubted.end(), true) >
      0)
    return doubted;
  // Nothing says where the failure lies, so it may lie with any that took part.
  for (const WorkloadTally& workload : tally.workloads()) {
    for (Rank rank = 0; rank < std::ssize(endpoints); ++rank) {
      if (workload.tx[rank].has_flow || workload.rx[rank].has_flow || workload.gpus.has_rank(rank))
        doubted[rank] = true;
    }
  }
  return doubted;
}

}  // namespace

std::string headline(const Finding& finding) {
  constexpr auto adjectives =
      std::to_array<std::string_view>({"slow", "lossy", "intermittent", "corrupting", "unreachable",
                                       "bypassed", "untested", "congested"});
  std::string kind(name_of(finding.kind));
  std::ranges::replace(kind, '_', ' ');
  const char* link = std::ranges::count(adjectives, name_of(finding.kind)) == 0 ? ":"
                     : finding.part == PartKind::uplinks               ? " are"
                                                                       : " is";
  const bool one_way = finding.direction != Direction::both && finding.part != PartKind::path;
  return fmt::format("{}{} {}{}", part_named_by(finding), link, kind,
                     one_way ? fmt::format(" ({})", name_of(finding.direction)) : "");
}

Standings::Standings(const RunHeader& header) : header_(&header) {
  for (const Endpoint& endpoint : header.endpoints) hosts_.insert(endpoint.host);
}

void Standings::add(const Finding& finding) {
  const auto reason = headline(finding);
  const bool fails = finding.severity == Verdict::fail;
  const bool on_host = finding.part == PartKind::nic || finding.part == PartKind::host;
  const bool unmeasured = finding.is_about_an_unmeasured_nic();
  if (on_host && finding.accuses()) {
    if (Strings& reasons = bad_[finding.host]; std::ranges::count(reasons, reason) == 0)
      reasons.push_back(reason);
  } else if (!finding.host.empty()) {
    // A warning about the set-up is advice, and one about traffic is a suspicion.
    if (!fails && !finding.case_id && !unmeasured && finding.kind != FindingKind::lost_host) return;
    doubted_.emplace(finding.host, reason);
    if (!finding.peer_host.empty()) doubted_.emplace(finding.peer_host, reason);
  } else if (fails || finding.part != PartKind::cluster) {
    for (const Endpoint& endpoint : header_->endpoints) {
      if (touches(finding, endpoint)) doubted_.emplace(endpoint.host, reason);
    }
  }
  for (const auto& other : split(finding.alternatives, ',')) {
    const auto host = other.substr(0, other.find(':'));
    if (hosts_.contains(host)) doubted_.emplace(host, "it may be the cause of: " + reason);
  }
}

void Standings::add_case(const CaseTally& tally, const Judgement& judgement) {
  for (const Finding& finding : judgement.findings) add(finding);
  const auto unexplained = find_unexplained(tally, judgement, header_->endpoints);
  for (const Endpoint& endpoint : header_->endpoints) {
    for (const WorkloadTally& workload : tally.workloads()) {
      if (workload.tx[endpoint.rank].has_working_flow ||
          workload.rx[endpoint.rank].has_working_flow)
        worked_.insert(endpoint.name());
    }
    if (unexplained[endpoint.rank])
      doubted_.emplace(endpoint.host,
                       fmt::format("it failed in \"{}\", and no part that was named explains it",
                                   tally.record().name));
  }
}

std::vector<HostVerdict> Standings::finish(const RunVerdict& verdict,
                                           const std::vector<Finding>& findings) {
  for (const Finding& finding : findings) add(finding);
  Strings hosts;
  for (const Endpoint& endpoint : header_->endpoints) {
    hosts.push_back(endpoint.host);
    if (verdict.verdict == Verdict::incomplete)
      doubted_.emplace(endpoint.host, "the run is incomplete");
    if (!worked_.contains(endpoint.name()))
      doubted_.emplace(endpoint.host, endpoint.device + " had no flow that worked");
  }
  for (const LaunchRecord& launch : header_->launches) {
    const Strings names = expand_names(launch.hosts);
    const std::set there(names.begin(), names.end());
    for (const auto& host : hosts) {
      if (header_->launches.size() > 1 && !there.contains(host))
        doubted_.emplace(host, "it missed a part of the run");
    }
  }
  for (const auto& [host, reasons] : bad_) hosts.push_back(host);
  for (const auto& [host, reason] : doubted_) hosts.push_back(host);
  std::ranges::sort(hosts, natural_less);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());

  std::vector<HostVerdict> rows;
  for (const auto& host : hosts) {
    if (bad_.contains(host)) {
      rows.push_back({host, HostStanding::bad, join(bad_[host], "; ")});
    } else {
      rows.push_back({host, doubted_.contains(host) ? HostStanding::untested : HostStanding::good,
                      doubted_.contains(host) ? doubted_[host] : ""});
    }
  }
  return rows;
}

}  // namespace fabricmark
