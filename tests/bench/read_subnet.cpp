// read_subnet DEVICE [COMMAND]: discovers a subnet, runs the shell command, and then reads the
// counters and the tables. It prints all that it learnt, one row a line, with tabs between fields.

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "discovery/port_counters.hpp"

namespace fabricmark {
namespace {

void print_row(const auto&... fields) {
  fmt::print("{}\n", join({fmt::format("{}", fields)...}, "\t"));
}

std::string count_text(const std::optional<PortCount>& count) {
  return count ? std::to_string(count->value) + (count->saturated ? "+" : "") : "";
}

void print_discovery(const SubnetDiscovery& found) {
  if (found.refusal) print_row("refusal", static_cast<int>(found.refusal->obstacle));
  const auto rate = [](const auto& link) {
    return fmt::format("{}x{}\t{}x{}", link.lanes.value_or(0), link.speed,
                       link.enabled_lanes.value_or(0), link.enabled_speed);
  };
  for (const auto& each : found.map.switches)
    print_row("switch", each.name, each.id, each.lid.value_or(0), name_of(each.routing));
  for (const auto& nic : found.map.nics)
    print_row("nic", nic.description, nic.id, nic.lid.value_or(0), nic.switch_name, nic.switch_port,
              rate(nic));
  for (const auto& cable : found.map.cables)
    print_row("cable", cable.from, cable.port, cable.to, cable.to_port, rate(cable));
  for (const auto& row : found.map.forwarding)
    print_row("table", row.switch_name, row.port, row.lids);
  for (const auto& port : found.silent) print_row("silent", port.switch_name, port.port);
  for (const auto& port : found.inactive) print_row("inactive", port.switch_name, port.port);
  for (const auto& name : found.without_table) print_row("without_table", name);
  for (const auto& guid : found.port_guids) print_row("guid", guid);
}

void print_counters(const SubnetCounters& counters) {
  for (const auto& port : counters.ports) {
    const std::string& name = port.switch_name.empty() ? port.id : port.switch_name;
    if (port.state == SubnetPortState::down) print_row("down", name, port.port);
    if (!port.time) {
      print_row("unread", name, port.port);
      continue;
    }
    const PortCounts& c = port.counts;
    Strings counts;
    for (const auto& count :
         {c.symbol_errors, c.receive_errors, c.remote_physical_errors, c.link_downed,
          c.link_recoveries, c.integrity_errors, c.buffer_overruns, c.transmit_discards,
          c.transmit_wait, c.transmitted_bytes, c.received_bytes, c.transmitted_packets,
          c.received_packets})
      counts.push_back(count_text(count));
    print_row("port", name, port.port, fmt::format("{}x{}", port.lanes.value_or(0), port.speed),
              join(counts, "\t"));
  }
}

int read_subnet(const std::string& device, const char* command) {
  Nanos last_pulse = 0;
  Nanos longest_silence = 0;
  const KeepAlive pulse = [&] {
    longest_silence = std::max(longest_silence, monotonic_now() - last_pulse);
    last_pulse = monotonic_now();
  };
  const auto timed = [&](const char* step, const auto& read) {
    const Nanos start = last_pulse = monotonic_now();
    auto result = read();
    pulse();
    print_row("seconds", step, to_seconds(monotonic_now() - start));
    return result;
  };

  for (const auto& port : list_subnet_ports())
    print_row("local", port.device, port.port, port.guid);
  const auto found = timed("discovery", [&] { return discover_subnet(device, 1, pulse); });
  print_discovery(found);
  if (command != nullptr && std::system(command) != 0) return 1;
  print_counters(
      timed("counters", [&] { return read_port_counters(device, 1, found.map, pulse); }));
  const auto tables = timed("tables", [&] { return read_forwarding(device, 1, found.map, pulse); });
  for (const auto& name : tables.changed) print_row("changed", name);
  for (const auto& name : tables.unread) print_row("unread_table", name);
  print_row("seconds", "silence", to_seconds(longest_silence));
  return 0;
}

}  // namespace
}  // namespace fabricmark

int main(int count, char** arguments) {
  return count < 2 ? 2 : fabricmark::read_subnet(arguments[1], arguments[2]);
}
