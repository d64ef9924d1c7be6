#include "transport/verbs/guarded_engine.hpp"

#include <thread>

#include "model/window_settings.hpp"
#include "transport/verbs/connections.hpp"
#include "transport/verbs/driver_calls.hpp"

namespace fabricmark {
namespace {

/// An engine with its own copy of all that it refers to.
struct SelfContainedEngine {
  Workload workload;
  WindowSettings window;
  ChosenNic nic;
  std::unique_ptr<Engine> engine{};
};

class GuardedEngine final : public Engine {
 public:
  GuardedEngine(const EngineSetup& setup, const ChosenNic& nic, EngineMaker make)
      : device_(nic.port->device),
        wait_{setup.rank_timeout, setup.keep_alive},
        ends_(setup.ends.size()),
        lanes_(ends_ * setup.qps),
        inner_(std::make_shared<SelfContainedEngine>(
            SelfContainedEngine{setup.workload, setup.window, nic})) {
    // The binding stops compiling if EngineSetup gains a member.
    const auto& [workload, window, rank, ends, flow_counts, qps, flow_series, fastest_link_gbps,
                 seed, salt, rank_timeout, keep_alive, group, job] = setup;
    EngineSetup own{
        inner_->workload,  inner_->window, rank, ends,         flow_counts, qps,   flow_series,
        fastest_link_gbps, seed,           salt, rank_timeout, keep_alive,  group, job};
    own.keep_alive = [main = std::this_thread::get_id(), on_main = setup.keep_alive] {
      std::this_thread::get_id() == main ? on_main() : note_driver_progress();
    };
    guarded([own, make](SelfContainedEngine& inner) { inner.engine = make(own, inner.nic); });
  }

  std::vector<Bytes> addresses() const override {
    if (inner_) return inner_->engine->addresses();
    return {ends_, Connections::address_of_unusable_port(problem_)};
  }
  void connect(const std::vector<Bytes>& remote) override {
    guarded([remote](SelfContainedEngine& inner) { inner.engine->connect(remote); });
  }
  void accept(const std::vector<Bytes>& remote) override {
    guarded([remote](SelfContainedEngine& inner) { inner.engine->accept(remote); });
  }

  std::size_t worker_count() const override { return inner_ ? inner_->engine->worker_count() : 0; }
  void begin_probing(std::span<const WorkerPlace> places) override {
    if (inner_) inner_->engine->begin_probing(places);
  }
  bool has_probed() const override { return !inner_ || inner_->engine->has_probed(); }
  void end_probing() override {
    if (inner_) inner_->engine->end_probing();
  }
  void hold_load() override {
    if (inner_) inner_->engine->hold_load();
  }
  void start(const Timeline& timeline, std::span<const WorkerPlace> places) override {
    if (inner_) inner_->engine->start(timeline, places);
  }
  void collect(SampleBatch& batch) override {
    if (inner_) inner_->engine->collect(batch);
  }
  HeldLanes read_held_load() override {
    return inner_ ? inner_->engine->read_held_load() : HeldLanes::broken;
  }
  void release_load() override {
    if (inner_) inner_->engine->release_load();
  }
  bool drained() const override { return !inner_ || inner_->engine->drained(); }
  JobProgress job_progress() const override {
    return inner_ ? inner_->engine->job_progress() : JobProgress();
  }
  void cut_off() override {
    if (inner_) inner_->engine->cut_off();
  }
  void stop() override {
    if (inner_) inner_->engine->stop();
  }

  std::vector<FlowEndReport> reports(ReportScope scope) const override {
    if (inner_) return inner_->engine->reports(scope);
    return {scope == ReportScope::flow ? ends_ : lanes_,
            {.status = FlowStatus::connect_failed, .cause = "a port cannot be used: " + problem_}};
  }
  EngineRecords records() const override {
    return inner_ ? inner_->engine->records() : EngineRecords();
  }
  std::vector<WorkerTiming> worker_timings() const override {
    return inner_ ? inner_->engine->worker_timings() : std::vector<WorkerTiming>();
  }
  StringMap effective() const override {
    return inner_ ? inner_->engine->effective() : StringMap();
  }

  void close() override {
    guarded([](SelfContainedEngine& inner) {
      inner.engine->close();
      inner.engine.reset();
    });
    inner_.reset();
  }

 private:
  void guarded(std::function<void(SelfContainedEngine&)> step) {
    if (!inner_) return;
    try {
      call_driver(device_, wait_, [inner = inner_, act = std::move(step)] { act(*inner); });
    } catch (const DeviceError& error) {
      problem_ = error.what();
      // Releasing its queues would be more calls to that driver.
      static auto* const abandoned = new std::vector<std::shared_ptr<SelfContainedEngine>>;
      abandoned->push_back(std::move(inner_));
    }
  }

  std::string device_;
  DriverWait wait_;
  std::size_t ends_;
  std::size_t lanes_;
  /// It is null once it is closed, or the device has failed.
  std::shared_ptr<SelfContainedEngine> inner_;
  std::string problem_;
};

}  // namespace

std::unique_ptr<Engine> guard_engine(const EngineSetup& setup, const ChosenNic& nic,
                                     EngineMaker make) {
  return std::make_unique<GuardedEngine>(setup, nic, make);
}

}  // namespace fabricmark
