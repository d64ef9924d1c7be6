#include "window/live_rate.hpp"

#include <utility>

#include "base/units.hpp"
#include "model/case.hpp"
#include "traffic/per_op/protocol.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

LiveRate::LiveRate(const Case& running) {
  for (const Workload& each : running.workloads) {
    is_counted_twice_.push_back(has_flows(each.settings.transport) &&
                                Protocol(running.window, each.settings).target_counts);
  }
}

void LiveRate::add(const std::vector<Sample>& samples) {
  for (const Sample& each : samples) {
    if (each.peer || each.phase != Phase::window || each.seconds <= 0) continue;
    if (each.direction == Direction::tx && is_counted_twice_.at(each.workload)) continue;
    Sums& sums = series_[{each.workload, each.rank, each.direction}];
    sums.bytes += static_cast<double>(each.bytes);
    sums.ops += static_cast<double>(each.ops);
    sums.seconds += each.seconds;
  }
}

std::optional<LiveRate::Total> LiveRate::take() {
  if (series_.empty()) return std::nullopt;
  Total total;
  for (const auto& [key, sums] : std::exchange(series_, {})) {
    total.gbps += gigabits_per_second(sums.bytes, sums.seconds);
    total.mops += sums.ops / sums.seconds / 1e6;
  }
  return total;
}

}  // namespace fabricmark
