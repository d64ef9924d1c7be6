#include "settings/in_flight.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/units.hpp"
#include "model/window_settings.hpp"
#include "model/workload_settings.hpp"
#include "patterns/pattern.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {

bool finishes_its_messages(const WindowSettings& window, const WorkloadSettings& settings) {
  const bool counts_bytes =
      transport_info(settings.transport).is_stream() && is_plain(window, settings);
  return !counts_bytes && has_flows(settings.transport) && !window.iterations &&
         !is_paced(settings) && !pattern_kind(settings.pattern.name).scatters;
}

std::optional<SettingConflict> check_in_flight(const WindowSettings& window,
                                               const WorkloadSettings& settings) {
  constexpr double fastest_gbps = 1600;
  if (!finishes_its_messages(window, settings) || !settings.mix.empty()) return std::nullopt;
  const auto bytes = settings.qps.value_or(1) * settings.size;
  const Nanos needed = std::llround(static_cast<double>(bytes) * 8 / fastest_gbps);
  if (needed <= window.duration) return std::nullopt;
  return SettingConflict{
      {"qps", "size"},
      fmt::format("a flow has {} of {} under way at once, which takes {} even at {} Gb/s, so a "
                  "window of {} cannot measure it; lower size or qps, or raise duration",
                  counted(settings.qps.value_or(1), "message"), format_bytes(settings.size),
                  format_duration(needed / millisecond * millisecond), fastest_gbps,
                  format_duration(window.duration))};
}

}  // namespace fabricmark
