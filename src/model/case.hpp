#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/window_settings.hpp"
#include "model/workload_settings.hpp"

namespace fabricmark {

/// One point of a test's sweep.
struct Case {
  std::string test;
  std::string name;
  WindowSettings window;
  std::vector<Workload> workloads;
  /// This says why the case cannot run, and is empty if it can.
  std::string skip_reason{};
  /// The case is legal, and is skipped only because these NICs cannot run it.
  bool unsupported{};
  /// This is the position of its test in the scenario.
  std::size_t test_number{};
  /// A repeat has this many windows. The number is known once the endpoints are.
  std::int64_t rounds = 1;
  /// The first of the neighbouring cases that differ only in placement or `process`, if any do.
  std::optional<std::int32_t> comparison{};
  /// The earlier case in which its victims run alone.
  std::optional<std::int32_t> baseline{};
  /// The ranks that cannot take part, and rest while the others run it.
  std::vector<std::int32_t> unable{};
  /// The keys and values of the swept settings that its name shows.
  std::vector<std::pair<std::string, std::string>> swept{};

  bool skipped() const { return !skip_reason.empty(); }
  bool is_soak() const { return window.soak > 0; }
  std::int64_t windows() const {
    if (skipped()) return 0;
    return is_soak() ? (window.soak + window.duration - 1) / window.duration
                     : rounds * window.repeat;
  }
};

inline bool has_a_job(const Case& each) {
  return std::ranges::any_of(each.workloads,
                             [](const Workload& one) { return one.settings.job.is_set(); });
}

}  // namespace fabricmark
