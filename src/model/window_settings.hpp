#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "base/port_range.hpp"
#include "model/setting_values.hpp"

namespace fabricmark {

/// The settings that a case's workloads share. Names, defaults, bounds and help are in
/// settings/window_table.cpp. An empty optional is `auto`, or not set.
struct WindowSettings {
  Nanos duration{};
  Nanos warmup{};
  Nanos cooldown{};
  Nanos interval{};
  std::int64_t repeat{};
  bool optional{};
  Nanos soak{};
  Nanos flow_timeout{};
  std::optional<Spelled<PortRange>> data_ports;
  std::optional<Nanos> gpu_start_timeout;
  std::int64_t flow_samples{};
  std::int64_t flow_histograms{};
  std::int64_t flow_paths{};
  std::optional<std::int64_t> iterations;
  bool counters{};
  Nanos counter_interval{};
  CoreList cores;
  NumaChoice numa;
  std::optional<NumaChoice> src_numa;
  std::optional<NumaChoice> dst_numa;
  std::optional<bool> blame;
  std::int64_t retests{};
  std::optional<bool> trunk_loads;
  /// This is no setting. It says that every workload of the case is a job. It is false in a soak,
  /// whose windows all have their `duration`.
  bool has_only_jobs{};
  /// This is no setting. Such a case is cut off at a `duration` that the user gave, unless a job
  /// draws its transfers for that time.
  std::optional<Nanos> job_deadline;

  /// Such a window lasts until its work is done, and not for `duration`.
  bool is_open_ended() const { return iterations || has_only_jobs; }

  /// The rules of `numa`, `src_numa` and `dst_numa`, where the last two default to the first.
  std::array<NumaRule, 3> numa_rules() const {
    return {numa.rule, src_numa.value_or(numa).rule, dst_numa.value_or(numa).rule};
  }
};

}  // namespace fabricmark
