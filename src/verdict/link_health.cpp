#include "verdict/link_health.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include "fabric/cabling/run_reach.hpp"
#include "results/port_differences.hpp"
#include "verdict/link_health_limits.hpp"

namespace fabricmark {
namespace {

bool is_on_trunk(const PortRecord& port) {
  return !port.switch_name.empty() && !port.peer_switch.empty();
}

/// The host of a NIC outside the run may be rebooted at any time.
bool is_outside_the_run(const PortRecord& port) { return !port.rank && !is_on_trunk(port); }

/// Both ends of a cable give the same key.
std::string key_of_cable(const PortRecord& port) {
  const auto one = join({port.switch_name, port.host, port.device, port.port}, "\n");
  const auto other =
      join({port.peer_switch, port.peer_host, port.peer_device, port.peer_port}, "\n");
  return std::min(one, other) + "\n" + std::max(one, other) + (port.rank ? "\nin the run" : "");
}

bool is_graver(const LinkSign& one, const LinkSign& other) {
  return is_worse(one.severity, other.severity);
}

LinkFault fault_at(const PortRecord& port, std::vector<LinkSign> signs) {
  std::ranges::stable_sort(signs, is_graver);
  if (is_outside_the_run(port)) {
    for (LinkSign& sign : signs) sign.severity = Verdict::warn;
  }
  return {port, std::move(signs), port.rank ? PartKind::nic : PartKind::link};
}

bool stands_out(const LinkSign& its, const LinkSign& typical) {
  const FindingKind kind = kind_of_symptom(its.symptom);
  const bool most_fail = typical.severity == Verdict::fail;
  if (its.severity != Verdict::fail ||
      (most_fail && (kind == FindingKind::link_down || kind == FindingKind::retrained)))
    return false;
  const double factor = most_fail ? link_limit::raw_over_peers : link_limit::over_peers;
  return its.symptom != typical.symptom ||
         (its.count > 0 &&
          static_cast<double>(its.count) >= factor * static_cast<double>(typical.count));
}

/// Makes one fault of those of a kind that most cables of a switch have, or without a switch, most
/// of all. It is as grave as the gravest of them. A link that is far worse than those stays named.
void join_common_faults(std::vector<LinkFault>& faults, FindingKind kind,
                        const std::string& switch_name, std::int64_t cables_read) {
  const auto is_among = [&](const LinkFault& each) {
    return each.links == 0 && each.kind() == kind && !is_outside_the_run(each.port) &&
           (switch_name.empty() || each.port.switch_name == switch_name ||
            each.port.peer_switch == switch_name);
  };
  std::vector<const LinkFault*> alike;
  std::set<std::string> cables;
  for (const LinkFault& each : faults) {
    if (!is_among(each)) continue;
    alike.push_back(&each);
    cables.insert(key_of_cable(each.port));
  }
  if (cables.size() <= 2 || 2 * std::ssize(cables) <= cables_read) return;
  std::ranges::stable_sort(alike, {}, [](const LinkFault* each) { return each->signs[0].count; });
  LinkFault common = *alike[alike.size() / 2];
  common.part = switch_name.empty() ? PartKind::cluster : PartKind::whole_switch;
  common.switch_name = switch_name;
  common.links = std::ssize(cables);
  common.of = cables_read;
  const LinkSign typical = common.signs[0];
  std::erase_if(faults, [&](const LinkFault& each) {
    if (!is_among(each) || stands_out(each.signs[0], typical)) return false;
    worsen(common.signs[0].severity, each.signs[0].severity);
    return true;
  });
  faults.push_back(std::move(common));
}

void join_common_faults(std::vector<LinkFault>& faults, const std::vector<PortRecord>& ports) {
  // The cables are listed under each of their switches, and all of them under no name.
  std::map<std::string, std::set<std::string>> read;
  for (const PortRecord& port : ports) {
    if (is_outside_the_run(port) || (port.seconds == 0 && !port.is_up)) continue;
    const std::string cable = key_of_cable(port);
    for (const auto& place : {std::string(), port.switch_name, port.peer_switch})
      read[place].insert(cable);
  }
  std::map<std::pair<std::string, FindingKind>, std::int64_t> counts;
  for (const LinkFault& each : faults) {
    ++counts[{"", each.kind()}];
    // A NIC's weak signal says nothing of its switch.
    if (each.kind() == FindingKind::weak_signal) continue;
    for (const auto& place : {each.port.switch_name, each.port.peer_switch}) {
      if (!place.empty()) ++counts[{place, each.kind()}];
    }
  }
  for (const auto& [where, count] : counts) {
    if (const auto cables = std::ssize(read[where.first]); 2 * count > cables)
      join_common_faults(faults, where.second, where.first, cables);
  }
}

/// Errors that are stray at each port may still be too many for all together. That fails only if
/// most cables have some.
std::vector<LinkFault> faults_of_sums(const std::vector<const PortRecord*>& ports,
                                      const PortErrorJudge& judge) {
  std::map<PortErrorJudge::Kind, std::vector<const PortRecord*>> kinds;
  for (const PortRecord* port : ports) {
    if (own_errors(*port) && watched_bits(*port) > 0)
      kinds[PortErrorJudge::kind_of(*port)].push_back(port);
  }
  std::vector<LinkFault> faults;
  for (const auto& [kind, alike] : kinds) {
    PortRecord sum{.is_infiniband = alike[0]->is_infiniband};
    std::set<std::string> read;
    std::set<std::string> erring;
    double seconds = 0;
    for (const PortRecord* port : alike) {
      add_port_row(sum, *port);
      seconds = std::max(seconds, port->seconds);
      read.insert(key_of_cable(*port));
      if (own_errors(*port) > 0) erring.insert(key_of_cable(*port));
    }
    sum.seconds = seconds;
    auto sign = judge.sign_of_sum(sum);
    if (!sign || erring.size() <= 2) continue;
    if (2 * erring.size() <= read.size()) sign->severity = Verdict::warn;
    faults.push_back({.port = sum,
                      .signs = {*sign},
                      .part = PartKind::cluster,
                      .links = std::ssize(erring),
                      .of = std::ssize(read),
                      .is_sum = true});
  }
  return faults;
}

void weigh_by_reach(std::vector<LinkFault>& faults, const RunHeader& header) {
  if (faults.empty()) return;
  const CablingGraph graph(header.fabric);
  const RunReach reach(graph, header.endpoints);
  for (LinkFault& fault : faults) {
    const PortRecord& port = fault.port;
    fault.is_out_of_reach =
        fault.part == PartKind::whole_switch
            ? !reach.has_switch(fault.switch_name)
            : fault.part == PartKind::link && !reach.has_trunk(port.switch_name, port.peer_switch);
  }
}

/// Blame has the NICs' own counts of lost links, and accuses a part that loses packets.
class PartsNamedBefore {
 public:
  void add(const Finding& finding) {
    using enum FindingKind;
    const FindingKind kind = finding.kind;
    if (kind == lost_host) lost_hosts_.insert(finding.host);
    if (finding.severity != Verdict::fail || finding.proof == Proof::none ||
        !finding.alternatives.empty())
      return;
    if (kind == lossy) lossy_.insert(key_of(finding));
    if (kind == intermittent || kind == outage || kind == unreachable || kind == port_down ||
        kind == missing_cable)
      interrupted_.insert(key_of(finding));
  }

  bool has(const LinkFault& fault, Finding finding) const {
    if (finding.kind == FindingKind::link_errors) return lossy_.contains(key_of(finding));
    if (finding.kind != FindingKind::link_down) return false;
    if (lost_hosts_.contains(finding.host) || interrupted_.contains(key_of(finding))) return true;
    if (finding.part == PartKind::nic) {
      const PortRecord& port = fault.port;
      const std::string& leaf = port.switch_name.empty() ? port.peer_switch : port.switch_name;
      return interrupted_.contains(key_of({.host = finding.host, .part = PartKind::host})) ||
             interrupted_.contains(key_of({.part = PartKind::whole_switch, .switch_name = leaf})) ||
             interrupted_.contains(key_of({.part = PartKind::cluster}));
    }
    if (finding.part != PartKind::link) return false;
    std::swap(finding.switch_name, finding.peer_switch);
    std::swap(finding.port, finding.peer_port);
    return interrupted_.contains(key_of(finding));
  }

 private:
  using Key = std::pair<PartKind, Strings>;
  static Key key_of(const Finding& finding) {
    if (!finding.host.empty()) return {finding.part, Strings{finding.host, finding.device}};
    return {finding.part,
            {finding.switch_name, finding.port, finding.peer_switch, finding.peer_port}};
  }

  std::set<std::string> lost_hosts_;
  std::set<Key> lossy_;
  std::set<Key> interrupted_;
};

Direction direction_at_port(const LinkSign& sign) {
  const FindingKind kind = kind_of_symptom(sign.symptom);
  if (kind == FindingKind::link_down || kind == FindingKind::retrained) return Direction::both;
  if (sign.symptom != LinkSymptom::module) return Direction::rx;
  switch (sign.module.quantity) {
    case ModuleQuantity::rx_power: return Direction::rx;
    case ModuleQuantity::tx_power: return Direction::tx;
    case ModuleQuantity::temperature: break;
  }
  return Direction::both;
}

}  // namespace

Finding finding_about(const LinkFault& fault, const std::vector<Endpoint>& endpoints) {
  const PortRecord& port = fault.port;
  const Direction seen = direction_at_port(fault.signs[0]);
  Finding finding{.kind = fault.kind(),
                  .direction = Direction::both,
                  .severity = fault.severity(),
                  .part = fault.part,
                  .switch_name = fault.switch_name,
                  .found_utc = port.read_utc,
                  .proof = Proof::direct};
  if (fault.part != PartKind::nic && fault.part != PartKind::link) return finding;
  const bool is_at_nic = port.switch_name.empty();
  // What a switch's port receives, the other end has sent.
  finding.direction = is_at_nic || seen == Direction::both ? seen : Direction::tx;
  if (port.rank) {
    finding.host = endpoints.at(*port.rank).host;
    finding.device = endpoints.at(*port.rank).device;
  } else if (is_on_trunk(port)) {
    finding.switch_name = port.peer_switch;
    finding.port = port.peer_port;
    finding.peer_switch = port.switch_name;
    finding.peer_port = port.port;
  } else {
    finding.host = is_at_nic ? port.host : port.peer_host;
    finding.device = is_at_nic ? port.device : port.peer_device;
    finding.switch_name = is_at_nic ? port.peer_switch : port.switch_name;
    finding.port = is_at_nic ? port.peer_port : port.port;
  }
  return finding;
}

void LinkHealth::add(const std::vector<PortRecord>& rows) {
  for (const PortRecord& row : rows) {
    const auto [place, is_new] = places_.emplace(key_of_port(row), ports_.size());
    if (is_new) {
      ports_.push_back(row);
    } else {
      add_port_row(ports_[place->second], row);
    }
  }
}

void LinkHealth::add(const std::vector<ModuleRecord>& rows) {
  for (const ModuleRecord& row : rows) modules_[{row.rank, row.port}].push_back(row);
}

void LinkHealth::add_case(const Judgement& judgement, bool has_a_job) {
  has_a_job_ = has_a_job_ || has_a_job;
  case_links_.add(judgement.links);
  for (const Finding& finding : judgement.findings)
    case_findings_.emplace_back(finding).observations = {};
}

/// A link counts errors while it trains, so those of one that went down say nothing more.
std::vector<LinkFault> LinkHealth::find_faults(const std::vector<Finding>& findings) const {
  std::map<std::string, LinkFault> trained;
  for (const PortRecord& port : ports_) {
    const auto sign = sign_of_training(port);
    if (!sign) continue;
    const auto [known, is_new] = trained.emplace(key_of_cable(port), fault_at(port, {*sign}));
    if (!is_new && is_graver(*sign, known->second.signs[0]))
      known->second = fault_at(port, {*sign});
  }
  std::vector<LinkFault> faults = values_of(trained);
  std::erase_if(faults, [](const LinkFault& each) { return is_outside_the_run(each.port); });
  const PortErrorJudge judge(ports_);
  std::vector<const PortRecord*> without_signs;
  for (const PortRecord& port : ports_) {
    if (trained.contains(key_of_cable(port))) continue;
    std::vector<LinkSign> signs = judge.signs_of(port);
    if (signs.empty() && !is_outside_the_run(port)) without_signs.push_back(&port);
    if (const auto module = modules_.find({port.rank.value_or(-1), port.port});
        module != modules_.end() && port.switch_name.empty() && port.is_up != false) {
      if (const auto sign = sign_of_module(module->second)) signs.push_back(*sign);
    }
    if (!signs.empty()) faults.push_back(fault_at(port, std::move(signs)));
  }
  join_common_faults(faults, ports_);
  if (std::ranges::none_of(faults, [](const LinkFault& each) {
        return each.part == PartKind::cluster && each.kind() == FindingKind::link_errors;
      }))
    std::ranges::move(faults_of_sums(without_signs, judge), std::back_inserter(faults));
  // A link that has filled an error counter may still be erring, so its host is not cleared. These
  // are never joined, since a warning about a switch would clear the hosts again.
  for (const PortRecord* port : without_signs) {
    if (port->rank && port->gap == CounterGap::saturated)
      faults.push_back(fault_at(*port, {{LinkSymptom::saturated, Verdict::warn}}));
  }
  weigh_by_reach(faults, *header_);
  PartsNamedBefore named;
  for (const auto* list : {&case_findings_, &findings}) {
    for (const Finding& each : *list) named.add(each);
  }
  std::erase_if(faults, [&](const LinkFault& each) {
    return named.has(each, finding_about(each, header_->endpoints));
  });
  std::stable_partition(faults.begin(), faults.end(),
                        [](const LinkFault& each) { return each.severity() == Verdict::fail; });
  return faults;
}

std::optional<PortCoverage> LinkHealth::coverage() const {
  if (ports_.empty()) return std::nullopt;
  PortCoverage sums{.modules = std::ssize(modules_)};
  std::map<std::string, std::int64_t> reasons;
  bool has_bound = true;
  const PortErrorJudge judge(ports_);
  for (const PortRecord& port : ports_) {
    const std::int64_t errors =
        std::max({own_errors(port), port.recoveries, port.integrity_errors}).value_or(0);
    if (sign_of_training(port) || (errors > 0 && !judge.signs_of(port).empty())) {
      ++sums.with_errors;
    } else if (port.gap == CounterGap::saturated) {
      ++sums.saturated;
    } else if (port.gap == CounterGap::reset) {
      ++sums.reset;
    } else if (port.gap == CounterGap::unread || !own_errors(port) || port.is_up == false) {
      ++sums.unread;
      if (!port.unread.empty()) ++reasons[port.unread];
    } else if (errors > 0) {
      ++sums.with_stray_errors;
      sums.stray_errors += errors;
    } else {
      ++sums.clean;
      sums.seconds = std::min(sums.seconds.value_or(port.seconds), port.seconds);
      const auto bits = watched_bits(port);
      has_bound = has_bound && bits > 0;
      if (has_bound)
        sums.ber_bound =
            std::max(sums.ber_bound.value_or(0), link_limit::errors_at_95_percent / *bits);
    }
  }
  if (!has_bound) sums.ber_bound.reset();
  if (!reasons.empty())
    sums.why_unread =
        std::ranges::max_element(reasons, {}, [](auto& each) { return each.second; })->first;
  return sums;
}

}  // namespace fabricmark
