#include "model/operations.hpp"

#include <fmt/core.h>
#include <set>
#include "base/columns.hpp"
#include "base/rate.hpp"
#include "model/window_settings.hpp"
#include "model/workload_settings.hpp"

namespace fabricmark {

bool is_point_to_point(Operation op) {
  return std::ranges::count(point_to_point_operations, op) > 0;
}

Strings operation_names(std::span<const Operation> operations) {
  Strings names;
  for (const Operation op : operations) names.emplace_back(name_of(op));
  return names;
}

Mix mix_of(const WorkloadSettings& settings) {
  return settings.mix.empty() ? Mix{{{settings.op, settings.size}}} : settings.mix;
}

std::vector<MessageKind> kinds_of(const WorkloadSettings& settings) {
  std::set<MessageKind> kinds;
  for (const MixEntry& entry : mix_of(settings)) kinds.insert(entry.kind);
  return {kinds.begin(), kinds.end()};
}

bool uses(const WorkloadSettings& settings, bool (*is_meant)(Operation)) {
  const auto entries = mix_of(settings);
  return std::any_of(entries.begin(), entries.end(),
                     [&](const MixEntry& entry) { return is_meant(entry.kind.op); });
}

bool reads(const WorkloadSettings& settings) {
  return uses(settings, [](Operation op) { return op == Operation::read; });
}

std::int64_t largest_message(const WorkloadSettings& settings) {
  std::int64_t largest = 0;
  for (const MixEntry& entry : mix_of(settings)) largest = std::max(largest, entry.kind.size);
  return largest;
}

bool is_paced(const WorkloadSettings& settings) {
  return settings.load.rate || settings.load.total_rate;
}

std::string describe_load(const WindowSettings& window, const WorkloadSettings& settings) {
  Strings parts;
  if (settings.load.rate) parts.push_back(format_rate(settings.load.rate) + " per flow");
  if (settings.load.total_rate) parts.push_back(format_rate(settings.load.total_rate) + " in all");
  if (settings.load.search_loss) {
    const bool of_bursts = settings.load.burst_on > 0;
    if (!of_bursts) parts.clear();
    parts.push_back(fmt::format("the {} that loses at most {:.10g}%",
                                of_bursts ? "longest burst" : "highest rate",
                                100 * *settings.load.search_loss));
  }
  if (is_paced(settings))
    parts.push_back(fmt::format("{} arrivals", name_of(settings.load.arrivals)));
  if (settings.load.burst_on > 0)
    parts.push_back(fmt::format("{}{} on, {} off", settings.load.search_loss ? "at most " : "",
                                format_duration(settings.load.burst_on),
                                format_duration(settings.load.burst_off)));
  if (window.iterations) parts.push_back(counted(*window.iterations, "iteration"));
  if (settings.load.lockstep) parts.emplace_back("in lock-step");
  if (settings.load.start_delay > 0)
    parts.push_back("from " + format_duration(settings.load.start_delay) + " into the window");
  return join(parts);
}

int traffic_class_of(const WorkloadSettings& settings, int device_wide) {
  return static_cast<int>(
      settings.qos.traffic_class.value_or(settings.qos.dscp.value_or(device_wide / 4) * 4 +
                                          settings.qos.ecn.value_or(device_wide % 4)));
}

}  // namespace fabricmark
