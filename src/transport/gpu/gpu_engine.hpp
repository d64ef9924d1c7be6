#pragma once

#include <atomic>

#include "gpu/gpu.hpp"
#include "host/nic_choice.hpp"
#include "model/workload_settings.hpp"
#include "traffic/engine.hpp"
#include "traffic/worker/worker.hpp"
#include "transport/transports.hpp"

namespace fabricmark {

/// What nccl and gpu_copy share: one worker that feeds the GPU. Its ends only carry addresses. A
/// subclass must call `abandon` in its destructor, before its streams go.
class GpuEngine : public Engine {
 public:
  std::size_t worker_count() const final { return 1; }
  void start(const Timeline& timeline, std::span<const WorkerPlace> places) final;
  void collect(SampleBatch& batch) final;
  bool drained() const final { return done_ || worker_->finished(); }
  void stop() override { worker_->check(setup_.rank_timeout); }
  std::vector<FlowEndReport> reports(ReportScope /*scope*/) const final {
    return std::vector<FlowEndReport>(setup_.ends.size());
  }
  std::vector<WorkerTiming> worker_timings() const final;
  StringMap effective() const override;

 protected:
  GpuEngine(EngineSetup setup, const ChosenNic& nic);

  const EngineSetup& setup() const { return setup_; }
  const WorkloadSettings& settings() const { return setup_.workload.settings; }
  const Gpu& gpu() const { return gpu_; }
  /// Shows that the thread which now drives the GPU is alive.
  void pulse();
  /// Returns what `rank` sends to `peer`, or to everyone.
  Content content_of(Rank rank, Rank peer = -1) const;
  void abandon() { worker_.reset(); }

 private:
  /// Keeps the GPU busy until the traffic stops, and drains it. Returns when it ceased to post.
  virtual Nanos drive(const Timeline& timeline) = 0;
  /// Checks one more operation afterwards, outside the time that is measured.
  virtual void check_last() = 0;
  /// The worker calls this last, however it ends.
  virtual void release() {}

  void work();

  EngineSetup setup_;
  const Gpu& gpu_;
  LaneStates lane_states_{1};
  std::atomic<bool> done_ = false;
  std::optional<WorkerContext> context_;
  std::optional<Worker> worker_;
};

/// A GPU's library asks nothing in particular of the NIC, and `check_gpu_workload` checks the GPU.
template <class Derived>
constexpr EngineFactory gpu_engine_factory() {
  return {*[](const WindowSettings&, const Workload&, const ChosenNic&, const DriverWait&) {},
          *[](const EngineSetup& setup, const ChosenNic& nic) -> std::unique_ptr<Engine> {
            return std::make_unique<Derived>(setup, nic);
          },
          *[](const WindowSettings&, const WorkloadSettings& settings, std::int64_t lanes,
              std::int64_t /*depth*/) { return std::max<std::int64_t>(2, lanes) * settings.size; }};
}

}  // namespace fabricmark
