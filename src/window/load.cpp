#include "window/load.hpp"

#include <fmt/core.h>

#include "results/trunk_loads.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

Bytes identity_of(WindowKey key, const WindowOverrides& choice) {
  Bytes identity = pack(choice);
  std::ranges::copy(pack(std::vector{key.case_id, key.round, key.retest ? 1 : 0}),
                    std::back_inserter(identity));
  return identity;
}

/// Loss, latency and validation are whole only after a drain, rounds have different flows, and a
/// path key can be traced only once its connection is gone.
bool can_be_held(const Case& running) {
  return running.rounds == 1 && !running.window.is_open_ended() && !wants_trunk_loads(running) &&
         std::ranges::all_of(running.workloads, [&](const Workload& each) {
           return is_plain(running.window, each.settings) && each.settings.load.start_delay == 0 &&
                  !transport_info(each.settings.transport).is_lossy();
         });
}

}  // namespace

Load::Load(RankSession& session, Case running, WindowKey key, const WindowOverrides& choice)
    : running_(std::move(running)),
      identity_(identity_of(key, choice)),
      workloads_(connect_workloads(session, running_, key, choice)) {}

bool Load::serves(WindowKey key, const WindowOverrides& choice) const {
  return identity_ == identity_of(key, choice);
}

void Load::hold() {
  is_held_ = can_be_held(running_);
  if (is_held_) for_each_engine([](Engine& engine) { engine.hold_load(); });
}

void Load::release() {
  is_held_ = false;
  for_each_engine([](Engine& engine) { engine.release_load(); });
}

HeldLanes Load::read_held() {
  HeldLanes all = HeldLanes::moving;
  for_each_engine([&](Engine& engine) { all = worse_of(all, engine.read_held_load()); });
  return all;
}

bool Load::drained() const {
  bool all = true;
  for_each_engine([&](const Engine& engine) { all = all && engine.drained(); });
  return all;
}

Strings Load::end(Messenger& messenger) {
  release();
  for (; !drained(); sleep_for(millisecond)) {
    messenger.poll();
    // This notices a worker that has stopped running.
    SampleBatch after_the_window;
    for_each_engine([&](Engine& engine) { engine.collect(after_the_window); });
  }
  any_rank(messenger, false);
  for_each_engine([](Engine& engine) { engine.stop(); });
  Strings failures;
  for (const LocalWorkload& local : workloads_) {
    if (!local.engine) continue;
    for (const FlowEndReport& end : local.engine->reports(ReportScope::flow)) {
      if (end.broke) failures.push_back(fmt::format("{} ({})", end.cause, end.path));
    }
  }
  any_rank(messenger, false);
  for_each_engine([](Engine& engine) { engine.close(); });
  return failures;
}

}  // namespace fabricmark
