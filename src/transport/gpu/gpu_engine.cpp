#include "transport/gpu/gpu_engine.hpp"

#include "gpu/gpu_backend.hpp"
#include "traffic/worker/loops.hpp"
#include "transport/gpu/gpu_lane.hpp"

namespace fabricmark {
namespace {

/// Takes the worker out of whatever it waits for.
struct Abandoned : std::exception {};

}  // namespace

GpuEngine::GpuEngine(EngineSetup setup, const ChosenNic& nic)
    : setup_(std::move(setup)), gpu_(open_gpu(nic.gpu.ordinal.value())) {}

void GpuEngine::start(const Timeline& timeline, std::span<const WorkerPlace> places) {
  context_.emplace(timeline, lane_states_, std::vector<std::uint32_t>{0}, 0);
  context_->yields = places[0].yields;
  worker_.emplace(*context_, places[0].cores, [this] { work(); });
}

void GpuEngine::work() {
  gpu_.enter();
  const ScopeExit end([this] { release(); });
  await_start<MonotonicClock>(*context_);
  context_->stopped_at = drive(context_->timeline);
  check_last();
  // It stays until it is abandoned, so that it outlives what it has called.
  for (done_ = true;; pulse()) sleep_for(5 * millisecond);
}

void GpuEngine::pulse() {
  if (!context_) return setup_.keep_alive();
  if (context_->command == WorkerCommand::abandon) throw Abandoned();
  context_->heartbeat.store(monotonic_now(), std::memory_order_relaxed);
  if (context_->yields) sched_yield();
}

void GpuEngine::collect(SampleBatch& /*batch*/) { worker_->check(setup_.rank_timeout); }

std::vector<WorkerTiming> GpuEngine::worker_timings() const {
  return {{.sends = true, .started = context_->started_at, .stopped = context_->stopped_at}};
}

StringMap GpuEngine::effective() const {
  return {{"depth", std::to_string(GpuLane::depth_for(settings()))}};
}

Content GpuEngine::content_of(Rank rank, Rank peer) const {
  return {Payload(setup_.salt + seed_of({rank, peer}), 0)};
}

}  // namespace fabricmark
