#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "output/finding_text.hpp"
#include "output/report.hpp"

namespace fabricmark {
namespace {

std::string escaped(const std::string& raw) {
  std::string safe;
  for (const char c : printable_lines(raw)) {
    const bool is_markup = std::string_view("<>&\"\n").find(c) != std::string_view::npos;
    safe += is_markup ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return safe;
}

struct TestCase {
  std::string name;
  Verdict verdict{};
  std::string message;
  Strings details{};
  double seconds = 0;
};

/// JUnit knows no warning, so that passes, with its text as output.
std::string element_of(const TestCase& test, std::string_view suite) {
  const auto head =
      fmt::format(R"(    <testcase classname="fabricmark.{}" name="{}" time="{:.3f}")", suite,
                  escaped(test.name), test.seconds);
  const auto details = escaped(join(test.details, "\n"));
  if (test.verdict == Verdict::pass) return head + "/>\n";
  if (test.verdict == Verdict::warn)
    return fmt::format("{}><system-out>warning: {}&#10;{}</system-out></testcase>\n", head,
                       escaped(test.message), details);
  const auto* tag = test.verdict == Verdict::fail      ? "failure"
                    : test.verdict == Verdict::skipped ? "skipped"
                                                       : "error";
  return fmt::format("{0}><{1} message=\"{2}\">{3}</{1}></testcase>\n", head, tag,
                     escaped(test.message), details);
}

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
    TestCase& test = cases_.emplace_back(
        TestCase{tally.record().name, judgement.verdict.verdict, judgement.verdict.reason,
                 finding_lines(judgement.findings), tally.seconds()});
    if (test.verdict == Verdict::incomplete) test.message = "it did not finish";
    for (const CriterionRecord& each : judgement.criteria) {
      if (each.is_missed())
        test.details.push_back(fmt::format("missed: {} ({})", each.rule, each.detail));
    }
  }

  void end(const RunJudgement& run) override {
    const RunVerdict& verdict = run.verdict;
    std::vector<TestCase> hosts;
    for (const auto& [host, standing, reason, next_step] : run.hosts)
      hosts.push_back({host,
                       standing == HostStanding::good  ? Verdict::pass
                       : standing == HostStanding::bad ? Verdict::fail
                                                       : Verdict::skipped,
                       reason});
    fmt::print(out_,
               "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"fabricmark\">\n");
    print_suite("run", {{"verdict", verdict.verdict, verdict.reason, finding_lines(run.findings)}});
    print_suite("checks", checks());
    print_suite("cases", cases_);
    print_suite("hosts", hosts);
    fmt::print(out_, "</testsuites>\n");
  }

 private:
  /// Makes one test case of each check, over all the endpoints.
  std::vector<TestCase> checks() const {
    std::vector<TestCase> tests;
    for (const CheckRecord& check : header_->checks) {
      auto test = std::ranges::find(tests, check.check, &TestCase::name);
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

  void print_suite(std::string_view name, const std::vector<TestCase>& tests) const {
    if (tests.empty()) return;
    const auto count = [&](Verdict verdict) {
      return std::ranges::count(tests, verdict, &TestCase::verdict);
    };
    fmt::print(out_,
               "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
               "timestamp=\"{}\">\n",
               name, tests.size(), count(Verdict::fail), count(Verdict::incomplete),
               count(Verdict::skipped), escaped(header_->info.started_utc));
    for (const TestCase& test : tests) fmt::print(out_, "{}", element_of(test, name));
    fmt::print(out_, "  </testsuite>\n");
  }

  std::FILE* out_;
  const RunHeader* header_ = nullptr;
  std::vector<TestCase> cases_;
};

}  // namespace

std::unique_ptr<Report> junit_report(std::FILE* out) { return std::make_unique<JunitReport>(out); }

}  // namespace fabricmark
