#include "store/legacy/crash_as_error.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace fabricmark::crash_as_error_test {
namespace {

void crash_under_guard(int number) {
  const CrashAsError guard(InputError("run.h5: is damaged"));
  std::raise(number);
}

void crash_after_guard() {
  { const CrashAsError guard(InputError("run.h5: is damaged")); }
  std::abort();
}

void crash_beside_guard() {
  const CrashAsError guard(InputError("run.h5: is damaged"));
  std::thread([] { std::abort(); }).join();
}

TEST(CrashAsErrorDeathTest, ACrashBecomesTheErrorAndItsStatus) {
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) {
    EXPECT_EXIT(crash_under_guard(number), testing::ExitedWithCode(2),
                "^fabricmark: error: run.h5: is damaged\n$");
  }
}

TEST(CrashAsErrorDeathTest, OtherCrashesStayCrashes) {
  EXPECT_EXIT(crash_after_guard(), testing::KilledBySignal(SIGABRT), "");
  EXPECT_EXIT(crash_beside_guard(), testing::KilledBySignal(SIGABRT), "");
}

}  // namespace
}  // namespace fabricmark::crash_as_error_test
