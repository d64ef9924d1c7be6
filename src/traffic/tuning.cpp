#include "traffic/tuning.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"
#include "base/units.hpp"
#include "model/queue_pairs.hpp"
#include "model/window_settings.hpp"
#include "model/workload_settings.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

std::int64_t bytes_in_flight(std::optional<double> link_gbps) {
  constexpr double bytes_per_gbps = 1e9 / 8 * 100e-6;
  return std::max<std::int64_t>(256 * kibibyte,
                                std::llround(link_gbps.value_or(0) * bytes_per_gbps));
}

std::int64_t typical_size(const WorkloadSettings& settings) {
  double bytes = 0;
  double weight = 0;
  for (const MixEntry& entry : mix_of(settings)) {
    bytes += static_cast<double>(entry.kind.size * entry.weight);
    weight += static_cast<double>(entry.weight);
  }
  return std::llround(bytes / weight);
}

std::int64_t chunk_size_of(const WorkloadSettings& settings) {
  return settings.job.chunk_size.value_or(64 * kibibyte);
}

std::int64_t default_depth(std::int64_t size, std::optional<double> link_gbps, std::int64_t flows,
                           std::int64_t qps) {
  const auto per_endpoint = std::max<std::int64_t>(2, divide_up(bytes_in_flight(link_gbps), size));
  return std::min<std::int64_t>(512,
                                divide_up(per_endpoint, std::max<std::int64_t>(1, flows * qps)));
}

std::int64_t signal_interval(std::int64_t size, std::int64_t depth) {
  // With under half of the queue behind a completion, the NIC has work while we refill.
  return std::max<std::int64_t>(1, std::min({64 * kibibyte / size, std::int64_t{64}, depth / 2}));
}

Nanos time_per_message(std::int64_t size, std::optional<double> link_gbps, std::int64_t lanes) {
  if (!link_gbps) return 0;
  constexpr double longest = 1e17;
  return std::llround(
      std::min(longest, static_cast<double>(size) * 8 * static_cast<double>(lanes) / *link_gbps));
}

std::int64_t qps_per_flow(const WorkloadSettings& settings, std::optional<double> fastest_gbps,
                          std::int64_t total_flows, std::int64_t endpoints) {
  if (settings.qps) return *settings.qps;
  const auto needed = qps_to_fill(fastest_gbps.value_or(0));
  // Traffic that is mixed, paced or tuned by hand is not just meant to fill the link.
  const bool is_bulk = settings.mix.empty() && settings.size >= large_message && !settings.depth &&
                       !settings.buffers.working_set && !is_paced(settings) &&
                       !settings.load.lockstep;
  const bool streams = transport_info(settings.transport).fills_link &&
                       settings.measure == Measure::bandwidth && (is_bulk || reads(settings));
  // In a dense pattern the many flows make up for it.
  return streams && total_flows < needed * endpoints ? needed : 1;
}

bool keeps_flow_series(const WindowSettings& window, std::int64_t total_flows) {
  return static_cast<double>(total_flows) * second <=
         static_cast<double>(window.flow_samples) * static_cast<double>(window.interval);
}

}  // namespace fabricmark
