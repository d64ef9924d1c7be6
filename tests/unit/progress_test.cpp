#include "output/progress.hpp"

#include "support.hpp"

namespace fabricmark::progress_test {
namespace {

constexpr Nanos traffic = 10 * second;

std::string words_at(const TimeLeft& left, Nanos now) { return describe_time_left(left.at(now)); }

/// Three windows are planned. The first has ended after 12 s, and the second begins.
TimeLeft in_second_window() {
  TimeLeft left;
  left.plan(3, traffic);
  left.begin_window({traffic}, 0);
  left.begin_window({traffic}, 12 * second);
  return left;
}

TEST(TimeLeft, CountsTheWorkBetweenWindows) {
  EXPECT_EQ(words_at(in_second_window(), 12 * second), "24 s");
  EXPECT_EQ(words_at(in_second_window(), 17 * second), "19 s");
}

TEST(TimeLeft, GivesRetestsARangeThatShrinks) {
  TimeLeft left = in_second_window();
  left.begin_window({second, false, 7}, 24 * second);
  EXPECT_EQ(words_at(left, 24 * second), "15 s to 36 s");
  left.begin_window({second, false, 6}, 27 * second);
  EXPECT_EQ(words_at(left, 27 * second), "15 s to 33 s");
  left.begin_window({traffic}, 100 * second);
  EXPECT_EQ(words_at(left, 100 * second), "12 s");
}

TEST(TimeLeft, PromisesNoEndToASearchOrAnOverdueWindow) {
  TimeLeft left = in_second_window();
  EXPECT_EQ(words_at(left, 60 * second), "at least 12 s");
  left.begin_window({second, false, std::nullopt}, 24 * second);
  EXPECT_EQ(words_at(left, 24 * second), "at least 15 s");
}

TEST(TimeLeft, LeavesOutWhatAnEarlierLaunchRan) {
  TimeLeft left;
  left.plan(100, traffic);
  left.skip(98, traffic);
  left.begin_window({traffic}, 0);
  EXPECT_EQ(words_at(left, 0), "20 s");
}

}  // namespace
}  // namespace fabricmark::progress_test
