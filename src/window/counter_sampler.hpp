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
  CounterSampler(RankSession& session, const Case& current, WindowKey key,
                 const PlacementRecord& placement);

  /// Reads the counters, so call it just before the ranks agree to start.
  void begin_traffic();
  /// Call it every few milliseconds while traffic runs.
  void watch(const Timeline& timeline);
  /// The counters of a load that goes on are read here, where the flows' own counts have ended.
  void end_traffic(bool goes_on);

  // Every rank must call these.
  void record_samples();
  /// Records all but the samples. The window's flows must have been recorded.
  void record_rest();

 private:
  void take_reading();
  void take_last_reading();
  std::vector<PortTraffic> compare_bytes();
  void record_gpu();

  RankSession& session_;
  const WindowSettings& settings_;
  WindowKey key_;
  PlacementRecord placement_;
  Sysfs sysfs_;
  Sysfs proc_{"/proc"};
  CounterSelection selection_;
  CounterHistory history_{CounterValues()};
  Nanos last_reading_ = 0;
  Nanos opens_ = 0;
  Nanos traffic_ended_ = 0;
  std::vector<CounterSample> samples_;
  bool has_last_reading_ = false;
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
