#include "signoff/evidence_log.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/containers.hpp"
#include "model/case.hpp"
#include "model/run_settings.hpp"
#include "signoff/case_evidence.hpp"
#include "signoff/set_up_evidence.hpp"
#include "verdict/earlier_findings.hpp"

namespace fabricmark {
namespace {

std::optional<RateTest> as_first_rate_test(const WorkloadTest& test, const Judgement& judgement) {
  Clearances met;
  met.add(judgement.clearances);
  const auto sides = all_sides(std::ssize(test.workload().tx));
  const auto is_cleared = [&](NicSide side) {
    return met.of(side) != Reference::none && met.of(side.facing(side.rank)) != Reference::none;
  };
  if (!test.measures_rate() || std::ranges::none_of(sides, is_cleared)) return std::nullopt;
  RateTest rate{test.as_rate_test(), {}, INFINITY};
  for (const NicSide side : sides) {
    rate.least.push_back(test.least(side, Verdict::fail));
    if (is_cleared(side)) rate.lowest = std::min(rate.lowest, rate.least.back());
  }
  return rate;
}

/// As within a run, a NIC may answer under any load, and with any operation.
RateTest as_answer_to_shortfalls(const WorkloadTest& test) {
  RateTest rate{test.able_to_find_in_fabric(FindingKind::slow), {}};
  rate.test.words.erase("soak");
  for (const NicSide side : all_sides(std::ssize(test.workload().tx)))
    rate.least.push_back(test.least(side, Verdict::fail));
  return rate;
}

/// Returns nothing if the workload has no part for some other endpoint either, since it may then
/// have none for these.
std::vector<Rank> ranks_left_out(const CaseTally& tally, const WorkloadTally& workload,
                                 bool uses_gpus) {
  const auto& effective = tally.workloads()[0].effective;
  const auto names = effective.find(resting_key);
  if (names == effective.end()) return {};
  std::vector<Rank> ranks;
  for (const Endpoint& each : tally.endpoints()) {
    if (workload.has_part(each.rank) || (uses_gpus && each.gpu.empty())) continue;
    if (!names->second.contains(each.host) && !names->second.contains(each.name())) return {};
    ranks.push_back(each.rank);
  }
  return ranks;
}

}  // namespace

void EvidenceLog::add_case(const CaseTally& tally, const Case& asked, const Judgement& judgement,
                           const CaseJudge& judge) {
  links_.add(judgement.links);
  if (tally.windows().empty() || judgement.verdict.verdict == Verdict::skipped) return;
  const auto locator = judge.locate_faults(tally, asked);
  CaseEvidence evidence(ledger_, tally, asked, judgement, locator->evidence());
  evidence.add_passes();
  const WorkloadTest& first = evidence.tests().front();
  for (Claim& claim : evidence.claims())
    (first.measures_rate() ? with_rate_ : without_rate_).push_back(std::move(claim));
  if (!rate_test_) rate_test_ = as_first_rate_test(first, judgement);
  shortfalls_.add_case(tally, judgement);
  if (std::ranges::count(judgement.clearances, Reference::none, &ClearanceRecord::reference) > 0)
    shortfall_tests_.emplace(tally.record().case_id, as_answer_to_shortfalls(first));
  for (const WorkloadTally& workload : tally.workloads()) {
    TestKind carrier = carrier_of(workload.record);
    carrier.text = "traffic " + carrier.text;
    const bool uses_gpus = needs_gpu(asked.workloads.at(workload.record.workload).settings);
    Carried& its = carried_.try_emplace(carrier.words, Carried{carrier, uses_gpus}).first->second;
    for (const Endpoint& each : tally.endpoints()) {
      if (workload.has_part(each.rank)) its.nics.insert(ledger_.nic(each.rank));
    }
    for (const Rank rank : ranks_left_out(tally, workload, uses_gpus))
      its.left_out.insert(ledger_.nic(rank));
  }
}

void EvidenceLog::need_rate(Claim& claim) {
  if (!rate_test_) return;
  for (const Direction direction : {Direction::tx, Direction::rx}) {
    const TestKind test = rate_test_->test.with(name_of(direction));
    for (const int number : claim.held) {
      const PartRecord& part = ledger_.part(number);
      if (!is_on_a_host(part)) continue;
      const auto ranks = ledger_.ranks_of(part.name, part.member);
      if (ranks.empty())
        claim.need(test.on_nics(part.kind == PartKind::host ? ledger_.fewest_nics() : 1), number,
                   rate_test_->lowest, true);
      for (const Rank rank : ranks)
        claim.need(test, ledger_.nic(rank), rate_test_->least[NicSide{rank, direction}.index()],
                   true);
    }
  }
}

/// A faulty NIC rests in the later cases, so it has yet to carry their kinds of traffic.
void EvidenceLog::need_missed_traffic(Claim& claim) const {
  if (claim.about.weight != Weight::fault) return;
  for (const auto& [words, each] : carried_) {
    for (const int nic : claim.held) {
      if (each.left_out.contains(nic) && !each.nics.contains(nic)) claim.need(each.test, nic);
    }
  }
}

/// A NIC that a finding holds needs no second claim, and our own congestion withdraws no clearance.
void EvidenceLog::claim_shortfalls() {
  std::set<int> held;
  for (const Claim& claim : with_rate_) held.insert(claim.held.begin(), claim.held.end());
  std::map<std::int32_t, Claim> by_case;
  for (const NicSide side : all_sides(std::ssize(ledger_.header().endpoints))) {
    const auto shortfall = shortfalls_.of(side);
    const int nic = ledger_.nic(side.rank);
    if (!shortfall || !shortfall->percent || held.contains(nic)) continue;
    const std::int32_t case_id = shortfall->case_id;
    Claim& claim = by_case[case_id];
    claim.about = {Weight::doubt,
                   Verdict::warn,
                   case_id,
                   std::nullopt,
                   fmt::format("\"{}\" found NICs too slow to be cleared",
                               ledger_.header().cases.at(case_id).name),
                   "test them with `fabricmark retest`"};
    claim.held.insert(nic);
    const RateTest& answer = shortfall_tests_.at(case_id);
    claim.need(answer.test.with(name_of(side.direction)), nic, answer.least[side.index()], true);
  }
  for (auto& [case_id, claim] : by_case) with_rate_.push_back(std::move(claim));
}

RunEvidence EvidenceLog::finish(const RunJudgement& run, const LinkHealth& ports) {
  const std::vector<LinkVerdict> links = links_of_run(links_, run.links);
  SetUpEvidence set_up(ledger_, *settings_, values_of(carried_), ports, links,
                       rate_test_.has_value());
  for (std::int32_t place = 0; place < std::ssize(run.findings); ++place)
    without_rate_.push_back(set_up.claim_of(run.findings[place], place));
  set_up.add_passes(run.findings);
  for (Claim& claim : without_rate_) {
    need_rate(claim);
    with_rate_.push_back(std::move(claim));
  }
  claim_shortfalls();
  for (Claim& claim : with_rate_) {
    need_missed_traffic(claim);
    ledger_.add(std::move(claim));
  }
  return ledger_.finish(run, links);
}

}  // namespace fabricmark
