#include "signoff/evidence_ledger.hpp"

#include <algorithm>

#include "base/containers.hpp"
#include "base/ranges.hpp"
#include "output/figures.hpp"
#include "output/finding_text.hpp"
#include "verdict/host_classifier.hpp"

namespace fabricmark {
namespace {

/// Parts with nearly the same level then share a row. Needs and passes are rounded alike, so a
/// level that meets a need still does.
double to_three_digits(double level) {
  if (level == no_level || level == 0) return level;
  const double scale = std::pow(10, 2 - std::floor(std::log10(std::abs(level))));
  const double digits = std::floor(level * scale + 1e-6);
  return scale >= 1 ? digits / scale : digits * std::round(1 / scale);
}

std::map<double, std::vector<int>> by_level(const std::map<int, double>& levels) {
  std::map<double, std::vector<int>> parts;
  for (const auto& [part, level] : levels) parts[to_three_digits(level)].push_back(part);
  return parts;
}

std::optional<double> stored_level(double level) {
  return level == no_level ? std::nullopt : std::optional(level);
}

std::string spelled(const TestWords& words) { return join({words.begin(), words.end()}, " "); }

/// A part that has needs of its own is held by those, and any other by all.
void add_rows(const Claim& claim, std::vector<ObjectionRecord>& rows) {
  std::set<int> held_by_all = claim.held;
  std::map<std::string, double> rates;
  for (const auto& [words, needs] : claim.needs) {
    for (const auto& [part, least] : needs.least) {
      held_by_all.erase(part);
      if (needs.is_rate) rates[needs.text] = std::max(rates[needs.text], to_three_digits(least));
    }
  }
  for (const auto& [words, needs] : claim.needs) {
    for (const auto& [least, parts] : by_level(needs.least)) {
      std::vector<int> held(held_by_all.begin(), held_by_all.end());
      std::ranges::copy_if(parts, std::back_inserter(held),
                           [&](int part) { return claim.held.contains(part); });
      ObjectionRecord& row = rows.emplace_back(claim.about);
      row.test = spelled(words);
      row.test_text = needs.text;
      if (rates[needs.text] > 0)
        row.test_text += ", at " + format_gbps(rates[needs.text]) + " or more";
      row.least = stored_level(least);
      row.needs = fold_numbers(parts);
      row.holds = fold_numbers(held);
    }
  }
}

}  // namespace

TestKind TestKind::with(std::string_view word) const {
  TestKind more = *this;
  more.words.emplace(word);
  return more;
}

TestKind TestKind::on_nics(std::int64_t count) const {
  if (count == 1) return *this;
  return {with("nics>=" + std::to_string(count)).words, text + " on " + counted(count, "NIC")};
}

void Claim::need(const TestKind& test, int part, double least, bool is_rate) {
  Needs& its = needs.try_emplace(test.words, Needs{test.text}).first->second;
  double& known = its.least.try_emplace(part, least).first->second;
  known = std::max(known, least);
  its.is_rate = its.is_rate || is_rate;
}

EvidenceLedger::EvidenceLedger(const RunHeader& header) : header_(&header) {
  number_of({PartKind::cluster});
  for (const Endpoint& each : header.endpoints) {
    ranks_by_host_[each.host].push_back(static_cast<Rank>(nics_.size()));
    nics_.push_back(number_of(nic_part(each)));
  }
  std::map<std::string, std::int64_t> counts;
  for (const PartRecord& each : parts_) {
    if (each.kind == PartKind::nic) ++counts[each.name];
  }
  if (!counts.empty()) fewest_nics_ = std::ranges::min(values_of(counts));
}

int EvidenceLedger::number_of(const PartRecord& part) {
  const auto [entry, is_new] = numbers_.try_emplace(part, static_cast<int>(parts_.size()));
  if (is_new) parts_.push_back(part);
  return entry->second;
}

std::vector<Rank> EvidenceLedger::ranks_of(const std::string& host,
                                           const std::string& device) const {
  const auto found = ranks_by_host_.find(host);
  if (found == ranks_by_host_.end()) return {};
  std::vector<Rank> ranks = found->second;
  std::erase_if(ranks, [&](Rank rank) {
    return !device.empty() && header_->endpoints[rank].device != device;
  });
  return ranks;
}

void EvidenceLedger::hold_nics(Claim& claim, const std::string& host, const std::string& device) {
  if (!device.empty()) {
    claim.held.insert(number_of({PartKind::nic, host, device}));
    return;
  }
  for (const Rank rank : ranks_of(host)) claim.held.insert(nic(rank));
}

/// These are the NICs whose hosts the HostClassifier does not clear.
void EvidenceLedger::hold_doubted(Claim& claim, const Finding& finding) {
  hold_nics(claim, finding.peer_host, finding.peer_device);
  for (const AlternativeRecord& other : finding.alternative_rows) {
    const bool is_nic = other.part == PartKind::nic;
    for (const Rank rank : ranks_of(other.host)) {
      if (!is_nic || header_->endpoints[rank].name() == other.name) claim.held.insert(nic(rank));
    }
  }
  if (finding.host.empty()) {
    for (const Endpoint& each : header_->endpoints) {
      if (reaches(finding, each)) claim.held.insert(nic(each.rank));
    }
  }
  if (finding.kind != FindingKind::unsettled) return;
  for (const ObservationRecord& each : finding.observations)
    claim.held.insert({nic(each.transmitter), nic(each.receiver)});
}

Claim EvidenceLedger::claim_of(const Finding& finding, std::int32_t place) {
  Claim claim{{Weight::advice, finding.severity, finding.case_id, place, headline(finding),
               finding.next_step}};
  const bool is_link = finding.part == PartKind::link;
  // A link without a far switch is the cable of a NIC that is not in the run.
  if (is_advice(finding) || (is_link && finding.peer_switch.empty())) return claim;
  if (is_link) {
    for (const PartRecord& link : fabric_parts_of(finding)) claim.held.insert(number_of(link));
  } else if (finding.part == PartKind::host || (!finding.host.empty() && finding.device.empty())) {
    claim.held.insert(number_of(host_part(finding.host)));
    if (finding.case_id) hold_nics(claim, finding.host);
  } else {
    hold_nics(claim, finding.host, finding.device);
  }
  const bool can_be_faulty =
      is_link || finding.part == PartKind::nic || finding.part == PartKind::host;
  claim.about.weight = can_be_faulty && finding.accuses() ? Weight::fault : Weight::doubt;
  if (claim.about.weight == Weight::doubt) hold_doubted(claim, finding);
  return claim;
}

void EvidenceLedger::add(Claim claim) {
  if (claim.needs.empty()) {
    for (const int each : nics_) claim.need(any_traffic(), each);
  }
  claims_.push_back(std::move(claim));
}

void EvidenceLedger::pass(const TestWords& test, int part, double level) {
  double& best = passes_[test].try_emplace(part, level).first->second;
  best = std::max(best, level);
}

RunEvidence EvidenceLedger::finish(const RunJudgement& run, const std::vector<LinkVerdict>& links) {
  std::set<PartRecord> cleared;
  for (const HostVerdict& each : run.hosts) {
    if (each.standing == HostStanding::good) cleared.insert(host_part(each.host));
  }
  for (const LinkVerdict& each : links) {
    if (each.standing == HostStanding::good) cleared.insert(link_part(each));
  }
  RunEvidence rows{parts_, {}, {}};
  std::set<PartRecord> doubted;
  for (Claim& claim : claims_) {
    // The run's own verdict on a host or link holds.
    std::erase_if(claim.held, [&](int number) {
      const PartRecord& its = parts_[number];
      return cleared.contains(is_on_a_host(its) ? host_part(its.name) : its);
    });
    add_rows(claim, rows.objections);
    for (const int number : claim.held) {
      doubted.insert(parts_[number]);
      if (is_on_a_host(parts_[number])) doubted.insert(host_part(parts_[number].name));
    }
    for (const auto& [words, needs] : claim.needs) {
      for (const auto& [number, least] : needs.least) {
        if (claim.about.weight != Weight::advice && !is_on_a_host(parts_[number]))
          doubted.insert(parts_[number]);
      }
    }
  }
  if (run.verdict.verdict == Verdict::incomplete) return rows;
  for (auto& [words, levels] : passes_) {
    std::erase_if(levels, [&](const auto& each) { return doubted.contains(parts_[each.first]); });
    for (const auto& [level, parts] : by_level(levels))
      rows.passes.push_back({spelled(words), stored_level(level), fold_numbers(parts)});
  }
  return rows;
}

}  // namespace fabricmark
