#include "host/counters.hpp"

#include <fmt/core.h>

#include "host/counter_meanings.hpp"
#include "host/ethtool.hpp"

namespace fabricmark {
namespace {

constexpr std::int64_t two_to_32 = std::int64_t{1} << 32;
/// A month of bytes at 800G is less, so a counter that jumps by more is broken.
constexpr std::int64_t largest_step = std::int64_t{1} << 58;
constexpr std::int64_t longest_lifespan_ms = 10'000;

std::string folder_of(const RdmaPort& port) {
  return fmt::format("class/infiniband/{}/ports/{}/", port.device, port.number);
}

void read_folder(const Sysfs& sysfs, const std::string& parent, const std::string& port,
                 CounterSource source, CounterValues& values) {
  const auto folder = parent + std::string(name_of(source));
  for (const auto& name : sysfs.entries(folder)) {
    if (name == "lifespan") continue;
    if (const auto value = sysfs.number(folder + "/" + name, INT64_MAX))
      values[{port, source, name}] = *value;
  }
}

void read_interface(const Sysfs& sysfs, const std::string& name, CounterValues& values) {
  const auto folder = "class/net/" + name + "/";
  read_folder(sysfs, folder, name, CounterSource::interface, values);
  if (const auto downs = sysfs.number(folder + "carrier_down_count"))
    values[{name, CounterSource::interface, "carrier_down_count"}] = *downs;
  for (const auto& port : physical_interfaces(sysfs, name)) {
    for (const auto& [counter, value] : ethtool_statistics(port)) {
      if (value > INT64_MAX || counts_one_queue(counter)) continue;
      values[{port, CounterSource::ethtool, counter}] = static_cast<std::int64_t>(value);
    }
  }
}

/// A counter that went back was reset, unless it is a driver's that was near the top of 32 bits.
std::optional<std::int64_t> step_of(const CounterId& id, std::int64_t from, std::int64_t to) {
  if (is_saturated(id, to)) return std::nullopt;
  if (to >= from) {
    if (to - from > largest_step) return std::nullopt;
    const bool in_words = id.source == CounterSource::port && id.name.ends_with("_data");
    return (to - from) * (in_words ? 4 : 1);
  }
  const bool wrapped =
      id.source == CounterSource::hardware && from < two_to_32 && from - to > two_to_32 / 4 * 3;
  return wrapped ? std::optional(to + two_to_32 - from) : std::nullopt;
}

}  // namespace

/// An InfiniBand port counter stops at its largest value. Those of data and packets have 32 bits
/// on old devices, and on others pass through that one value unnoticed.
bool is_saturated(const CounterId& id, std::int64_t value) {
  if (id.source != CounterSource::port) return false;
  static const std::map<std::string, int> widths{{"symbol_error", 16},
                                                 {"port_rcv_errors", 16},
                                                 {"port_rcv_remote_physical_errors", 16},
                                                 {"port_rcv_switch_relay_errors", 16},
                                                 {"port_xmit_discards", 16},
                                                 {"VL15_dropped", 16},
                                                 {"link_downed", 8},
                                                 {"link_error_recovery", 8},
                                                 {"port_xmit_constraint_errors", 8},
                                                 {"port_rcv_constraint_errors", 8},
                                                 {"local_link_integrity_errors", 4},
                                                 {"excessive_buffer_overrun_errors", 4}};
  const auto known = widths.find(id.name);
  return value == (std::int64_t{1} << (known != widths.end() ? known->second : 32)) - 1;
}

CounterValues read_counters(const Sysfs& sysfs, const ChosenNic& nic, CounterSelection selection) {
  CounterValues values;
  if (nic.port && selection.rdma_port) {
    for (const auto source : {CounterSource::port, CounterSource::hardware})
      read_folder(sysfs, folder_of(*nic.port), nic.port->name(), source, values);
  }
  if (nic.interface && selection.interface) read_interface(sysfs, nic.interface->name, values);
  return values;
}

Nanos counter_cache_time(const Sysfs& sysfs, const ChosenNic& nic) {
  if (!nic.port) return 0;
  // The kernel counts it in ticks, which may be 10 ms long.
  const auto lifespan =
      sysfs.number(folder_of(*nic.port) + "hw_counters/lifespan", longest_lifespan_ms);
  return lifespan ? (*lifespan + 10) * millisecond : 0;
}

CounterHistory::CounterHistory(const CounterValues& first, const CounterValues& earlier) {
  for (const auto& [id, present] : first) {
    const auto value = earlier.contains(id) ? earlier.at(id) : present;
    tracked_[id] = {{.port = id.port,
                     .source = id.source,
                     .name = id.name,
                     .meaning = meaning_of(id.source, id.name),
                     .before = value,
                     .after = value,
                     .change = 0},
                    value};
  }
}

CounterValues CounterHistory::link_downs() const {
  CounterValues values;
  for (const auto& [id, tracked] : tracked_) {
    if (tracked.record.meaning == Meaning::link_down) values[id] = tracked.latest;
  }
  return values;
}

std::vector<CounterSample> CounterHistory::advance(const CounterValues& values) {
  std::vector<CounterSample> moved;
  for (auto& [id, tracked] : tracked_) {
    CounterRecord& record = tracked.record;
    const auto found = values.find(id);
    record.after.reset();
    if (found == values.end()) continue;
    const std::int64_t value = found->second;
    const auto step = step_of(id, tracked.latest, value);
    if (record.meaning != Meaning::none && value != tracked.latest)
      moved.push_back({.port = id.port, .source = id.source, .name = id.name, .change = step});
    record.after = tracked.latest = value;
    record.saturated = is_saturated(id, value);
    record.change = record.change && step ? std::optional(*record.change + *step) : std::nullopt;
  }
  return moved;
}

std::vector<CounterRecord> CounterHistory::changes() const {
  std::vector<CounterRecord> rows;
  for (const auto& [id, tracked] : tracked_) {
    if (tracked.record.after && tracked.record.change == 0) continue;
    rows.push_back(tracked.record);
    if (!tracked.record.after) rows.back().change.reset();
  }
  return rows;
}

std::optional<std::int64_t> CounterHistory::sum(const std::string& port, CounterSource source,
                                                Meaning meaning) const {
  std::int64_t total = 0;
  bool counts = false;
  for (const auto& [id, tracked] : tracked_) {
    const CounterRecord& record = tracked.record;
    if (id.port != port || id.source != source || record.meaning != meaning) continue;
    if (!record.change || !record.after) return std::nullopt;
    total += *record.change;
    // Some virtual functions have RDMA counters that stay at zero for ever.
    counts = counts || *record.after > 0 || source == CounterSource::interface;
  }
  return counts ? std::optional(total) : std::nullopt;
}

std::optional<std::int64_t> CounterHistory::bytes(const ChosenNic& nic, bool verbs,
                                                  Direction direction) const {
  const Meaning meaning = direction == Direction::tx ? Meaning::tx_bytes : Meaning::rx_bytes;
  // A software RDMA device sends through its interface; a real one bypasses the kernel's count.
  if (!verbs || (nic.port && nic.port->slot.is_virtual)) {
    if (!nic.interface || nic.interface->loopback) return std::nullopt;
    return sum(nic.interface->name, CounterSource::interface, meaning);
  }
  // A bonded port may count only one of its members.
  if (!nic.port || (nic.interface && nic.interface->bond_members)) return std::nullopt;
  const auto standard = sum(nic.port->name(), CounterSource::port, meaning);
  return standard ? standard : sum(nic.port->name(), CounterSource::hardware, meaning);
}

}  // namespace fabricmark
