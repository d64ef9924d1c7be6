#pragma once

#include "host/counters.hpp"
#include "host/cpu_time.hpp"
#include "model/settings_fwd.hpp"
#include "window/gpu_watch.hpp"
#include "window/window_run.hpp"

namespace fabricmark {

/// Takes one window's evidence on a rank's main thread: counters, the host's load, and placement.
class CounterSampler {
 public:
  /// Reads the counters, so make it before the ranks agree to start.
  CounterSampler(RankSession& session, const Case& current, WindowKey key,
                 const PlacementRecord& placement);

  /// Call it every few milliseconds while traffic runs.
  void watch(const Timeline& timeline);
  void end_traffic();

  // Every rank must call these.
  void record_samples();
  /// Records all but the samples. The window's flows must have been recorded.
  void record_rest();

 private:
  void take_reading();
  std::vector<PortTraffic> compare_bytes();
  void record_gpu();

  RankSession& session_;
  const WindowSettings& settings_;
  WindowKey key_;
  PlacementRecord placement_;
  Sysfs sysfs_;
  Sysfs proc_{"/proc"};
  CounterSelection selection_;
  CounterHistory history_;
  Nanos last_reading_ = monotonic_now();
  Nanos opens_ = 0;
  Nanos traffic_ended_ = 0;
  std::vector<CounterSample> samples_;
  bool opened_ = false;
  bool closed_ = false;
  std::optional<CpuTime> cpu_at_opening_;
  std::optional<CpuTime> cpu_at_closing_;
  /// The GPU is watched only in a case that uses GPUs.
  std::optional<GpuWatch> gpu_;
};

/// Returns, on rank 0, the counters that the ranks can read. Every rank must call it.
std::vector<CounterName> list_counters(Messenger& messenger, const Placement& placement);

}  // namespace fabricmark
