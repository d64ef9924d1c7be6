#pragma once

// JUnit XML, as CI systems read it.

#include <cstdio>

#include "model/verdicts.hpp"

namespace fabricmark {

struct JunitTest {
  std::string name;
  Verdict verdict{};
  std::string message;
  Strings details{};
  double seconds = 0;
};

struct JunitSuite {
  std::string name;
  std::vector<JunitTest> tests{};
};

/// A host or link that is not cleared counts as skipped.
Verdict junit_verdict_of(HostStanding standing);

/// Leaves out the suites that have no tests.
void print_junit(std::FILE* out, const std::string& timestamp,
                 const std::vector<JunitSuite>& suites);

}  // namespace fabricmark
