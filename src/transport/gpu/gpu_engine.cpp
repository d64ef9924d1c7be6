#include "transport/gpu/gpu_engine.hpp"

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
  duty_.emplace(timeline, book_, std::vector<std::uint32_t>{0}, 0);
  duty_->yields = places[0].yields;
  worker_.emplace(*duty_, places[0].cores, [this] { work(); });
}

void GpuEngine::work() {
  gpu_.enter();
  const ScopeExit end([this] { release(); });
  await_start<MonotonicClock>(*duty_);
  duty_->stopped_at = drive(duty_->timeline);
  check_last();
  // It stays until it is abandoned, so that it outlives what it has called.
  for (done_ = true;; pulse()) sleep_for(5 * millisecond);
}

void GpuEngine::pulse() {
  if (!duty_) return setup_.keep_alive();
  if (duty_->order == Order::abandon) throw Abandoned();
  duty_->heartbeat.store(monotonic_now(), std::memory_order_relaxed);
  if (duty_->yields) sched_yield();
}

void GpuEngine::collect(Harvest& /*harvest*/) { worker_->check(setup_.rank_timeout); }

std::vector<Stint> GpuEngine::stints() const {
  return {{.sends = true, .started = duty_->started_at, .stopped = duty_->stopped_at}};
}

StringMap GpuEngine::effective() const {
  return {{"depth", std::to_string(GpuLane::depth_for(settings()))}};
}

Content GpuEngine::content_of(Rank rank, Rank peer) const {
  return {Payload(setup_.salt + seed_of({rank, peer}), 0)};
}

}  // namespace fabricmark
