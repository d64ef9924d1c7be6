#include <fmt/core.h>

#include <algorithm>

#include "output/finding_text.hpp"
#include "output/junit.hpp"
#include "output/report.hpp"

namespace fabricmark {
namespace {

Strings finding_lines(const std::vector<Finding>& findings) {
  Strings lines;
  for (const Finding& each : findings)
    lines.push_back(fmt::format("{}: {}; next: {}", headline(each), each.evidence, each.next_step));
  return lines;
}

class JunitReport final : public Report {
 public:
  explicit JunitReport(std::FILE* out) : out_(out) {}

  void begin(const RunHeader& header) override { header_ = &header; }

  void add_case(const CaseTally& tally, const Judgement& judgement) override {
    JunitTest& test = cases_.emplace_back(
        JunitTest{tally.record().name, judgement.verdict.verdict, judgement.verdict.reason,
                  finding_lines(judgement.findings), tally.seconds()});
    if (test.verdict == Verdict::incomplete) test.message = "it did not finish";
    for (const CriterionRecord& each : judgement.criteria) {
      if (each.is_missed())
        test.details.push_back(fmt::format("missed: {} ({})", each.rule, each.detail));
    }
  }

  void end(const RunJudgement& run) override {
    const RunVerdict& verdict = run.verdict;
    JunitSuite hosts{"hosts"};
    for (const HostVerdict& each : run.hosts)
      hosts.tests.push_back({each.host, junit_verdict_of(each.standing), each.reason});
    print_junit(
        out_, header_->info.started_utc,
        {{"run", {{"verdict", verdict.verdict, verdict.reason, finding_lines(run.findings)}}},
         {"checks", checks()},
         {"cases", cases_},
         hosts});
  }

 private:
  /// Makes one test case of each check, over all the endpoints.
  std::vector<JunitTest> checks() const {
    std::vector<JunitTest> tests;
    for (const CheckRecord& check : header_->checks) {
      auto test = std::ranges::find(tests, check.check, &JunitTest::name);
      if (test == tests.end())
        test = tests.insert(test, {check.check, Verdict::skipped, check.found});
      if (check.outcome == Verdict::skipped) continue;
      if (test->verdict == Verdict::skipped || is_worse(check.outcome, test->verdict)) {
        test->verdict = check.outcome;
        test->message = check.found;
      }
      if (check.outcome != Verdict::pass)
        test->details.push_back(
            fmt::format("{} {}: {}; fix: {}", check.host, check.device, check.found, check.fix));
    }
    return tests;
  }

  std::FILE* out_;
  const RunHeader* header_ = nullptr;
  std::vector<JunitTest> cases_;
};

}  // namespace

std::unique_ptr<Report> junit_report(std::FILE* out) { return std::make_unique<JunitReport>(out); }

}  // namespace fabricmark
