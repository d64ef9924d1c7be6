// The objections of a file that stored none.

#include <fmt/core.h>

#include <algorithm>

#include "base/ranges.hpp"
#include "blame/thresholds.hpp"
#include "output/finding_text.hpp"
#include "signoff/stored_run.hpp"
#include "signoff/workload_test.hpp"

namespace fabricmark {
namespace {

class ImpliedEvidence {
 public:
  ImpliedEvidence(const StoredRun& run, const std::vector<WorkloadRecord>& workloads) : run_(run) {
    for (const WorkloadRecord& each : workloads) workloads_.emplace(each.case_id, &each);
    for (const HostVerdict& each : run.hosts) standings_[each.host] = each.standing;
    for (const Endpoint& each : run.endpoints) nics_by_host_[each.host].insert(nic_part(each));
  }

  void add(const Finding& finding, std::int32_t place) {
    using enum FindingKind;
    const bool is_link = finding.part == PartKind::link && finding.host.empty();
    const bool names_host = finding.part == PartKind::nic || finding.part == PartKind::host;
    const bool is_fault =
        finding.accuses() &&
        (is_link || (names_host && !finding.host.empty() &&
                     (standings_.empty() || is(finding.host, HostStanding::bad))));
    const bool is_doubt = finding.severity == Verdict::fail || finding.case_id ||
                          finding.is_about_an_unmeasured_nic() || finding.kind == lost_host;
    ObjectionRecord row{is_fault   ? Weight::fault
                        : is_doubt ? Weight::doubt
                                   : Weight::advice,
                        finding.severity,
                        finding.case_id,
                        place,
                        headline(finding),
                        finding.next_step};
    TestKind test{{}, "the same check"};
    if (finding.case_id) test = test_of_case(*finding.case_id, is_link);
    if (!finding.case_id ||
        std::ranges::count(std::array{slow, lossy, corrupting}, finding.kind) > 0)
      test.words.emplace(name_of(finding.kind));
    if (finding.kind == small_mtu && finding.case_id) test.words.insert("large");
    if (finding.unit == "Gb/s" && finding.expected)
      row.least = threshold::failing * *finding.expected;
    if (finding.case_id && !is_link && finding.direction != Direction::both && names_host)
      test.words.emplace(name_of(finding.direction));
    add(row, test, is_link ? fabric_parts_of(finding) : nics_named_by(finding));
  }

  /// Takes a failed case in which no finding names a part.
  void add(const std::string& name, const CaseVerdict& verdict,
           const std::vector<CriterionRecord>& criteria) {
    ObjectionRecord row{Weight::doubt,
                        Verdict::fail,
                        verdict.case_id,
                        std::nullopt,
                        fmt::format("\"{}\" failed: {}", name, verdict.reason),
                        "run that test again"};
    const TestKind test = test_of_case(verdict.case_id, false);
    add(row, test, nics_named_by({}));
    for (const CriterionRecord& each : criteria) {
      if (each.case_id != verdict.case_id || each.outcome != Verdict::fail || !each.limit) continue;
      row.least = each.name.starts_with("max_") ? -*each.limit : *each.limit;
      add(row, {test.with(each.name).words, test.text + ", with " + each.name}, nics_named_by({}));
    }
  }

  RunEvidence rows;

 private:
  bool is(const std::string& host, HostStanding standing) const {
    const auto found = standings_.find(host);
    return found != standings_.end() && found->second == standing;
  }

  TestKind test_of_case(std::int32_t case_id, bool of_link) const {
    const WorkloadRecord& workload = *workloads_.at(case_id);
    TestKind test = carrier_of(workload);
    if (of_link) test.words = {std::string(name_of(workload.transport))};
    test.text = fmt::format("a test like \"{}\" {}", run_.cases.at(case_id).first, test.text);
    return test.with(name_of(workload.measure));
  }

  /// What names no host concerns those that the run did not clear, or else all.
  std::vector<PartRecord> nics_named_by(const Finding& finding) const {
    std::vector<PartRecord> parts;
    for (const auto& [host, device] :
         {std::pair(finding.host, finding.device), {finding.peer_host, finding.peer_device}}) {
      const auto nics = nics_by_host_.find(host);
      if (host.empty() || (host != finding.host && finding.part != PartKind::path)) continue;
      if (!device.empty()) {
        parts.push_back({PartKind::nic, host, device});
      } else if (nics == nics_by_host_.end()) {
        parts.push_back(host_part(host));
      } else {
        parts.insert(parts.end(), nics->second.begin(), nics->second.end());
      }
    }
    for (const bool takes_all : {false, true}) {
      if (!parts.empty()) break;
      for (const auto& [host, nics] : nics_by_host_) {
        if (takes_all || !is(host, HostStanding::good))
          parts.insert(parts.end(), nics.begin(), nics.end());
      }
    }
    return parts;
  }

  void add(ObjectionRecord row, const TestKind& test, const std::vector<PartRecord>& parts) {
    std::vector<int> needs;
    std::vector<int> holds;
    for (const PartRecord& part : parts) {
      const auto [entry, is_new] = numbers_.try_emplace(part, static_cast<int>(rows.parts.size()));
      if (is_new) rows.parts.push_back(part);
      needs.push_back(entry->second);
      if (row.weight != Weight::advice &&
          !(is_on_a_host(part) && is(part.name, HostStanding::good)))
        holds.push_back(entry->second);
    }
    row.test = join({test.words.begin(), test.words.end()}, " ");
    row.test_text = test.text;
    row.needs = fold_numbers(needs);
    row.holds = fold_numbers(holds);
    rows.objections.push_back(std::move(row));
  }

  const StoredRun& run_;
  std::map<std::int32_t, const WorkloadRecord*> workloads_;
  std::map<std::string, HostStanding> standings_;
  std::map<std::string, std::set<PartRecord>> nics_by_host_;
  std::map<PartRecord, int> numbers_;
};

}  // namespace

RunEvidence implied_evidence(const StoredRun& run, const std::vector<WorkloadRecord>& workloads,
                             const std::vector<CriterionRecord>& criteria) {
  ImpliedEvidence implied(run, workloads);
  std::set<std::optional<std::int32_t>> explained;
  for (const auto& [case_id, findings] : run.findings) {
    for (std::int32_t place = 0; place < std::ssize(findings); ++place) {
      implied.add(findings[place], place);
      if (findings[place].severity == Verdict::fail) explained.insert(case_id);
    }
  }
  for (const auto& [name, verdict] : run.cases) {
    if (verdict.verdict == Verdict::fail && !explained.contains(verdict.case_id))
      implied.add(name, verdict, criteria);
  }
  return std::move(implied.rows);
}

}  // namespace fabricmark
