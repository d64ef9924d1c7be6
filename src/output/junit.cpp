#include "output/junit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"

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

/// JUnit knows no warning, so that passes, with its text as output.
std::string element_of(const JunitTest& test, std::string_view suite) {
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

void print_suite(std::FILE* out, const JunitSuite& suite, const std::string& timestamp) {
  const auto& tests = suite.tests;
  if (tests.empty()) return;
  const auto count = [&](Verdict verdict) {
    return std::ranges::count(tests, verdict, &JunitTest::verdict);
  };
  fmt::print(out,
             "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" "
             "timestamp=\"{}\">\n",
             suite.name, tests.size(), count(Verdict::fail), count(Verdict::incomplete),
             count(Verdict::skipped), escaped(timestamp));
  for (const JunitTest& test : tests) fmt::print(out, "{}", element_of(test, suite.name));
  fmt::print(out, "  </testsuite>\n");
}

}  // namespace

Verdict junit_verdict_of(HostStanding standing) {
  switch (standing) {
    case HostStanding::good: return Verdict::pass;
    case HostStanding::bad: return Verdict::fail;
    case HostStanding::untested: break;
  }
  return Verdict::skipped;
}

void print_junit(std::FILE* out, const std::string& timestamp,
                 const std::vector<JunitSuite>& suites) {
  fmt::print(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"fabricmark\">\n");
  for (const JunitSuite& suite : suites) print_suite(out, suite, timestamp);
  fmt::print(out, "</testsuites>\n");
}

}  // namespace fabricmark
