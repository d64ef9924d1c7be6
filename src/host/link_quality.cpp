#include "host/link_quality.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/clock.hpp"
#include "host/counter_meanings.hpp"
#include "host/ethtool.hpp"

namespace fabricmark {
namespace {

using PortCountName = std::pair<std::string_view, PortRecord::Count PortRecord::*>;

constexpr auto infiniband_count_names = std::to_array<PortCountName>({
    {"port_xmit_data", &PortRecord::tx_bytes},
    {"port_xmit_packets", &PortRecord::tx_packets},
    {"port_rcv_data", &PortRecord::rx_bytes},
    {"symbol_error", &PortRecord::symbol_errors},
    {"port_rcv_errors", &PortRecord::bad_packets},
    {"port_rcv_remote_physical_errors", &PortRecord::marked_packets},
    {"link_downed", &PortRecord::link_downs},
    {"link_error_recovery", &PortRecord::recoveries},
    {"local_link_integrity_errors", &PortRecord::integrity_errors},
    {"port_xmit_discards", &PortRecord::discards},
    {"port_xmit_wait", &PortRecord::transmit_wait},
});

// These are mlx5's, but for the last, which Intel's drivers have.
constexpr auto ethernet_count_names = std::to_array<PortCountName>({
    {"tx_bytes_phy", &PortRecord::tx_bytes},
    {"tx_packets_phy", &PortRecord::tx_packets},
    {"rx_bytes_phy", &PortRecord::rx_bytes},
    {"rx_pcs_symbol_err_phy", &PortRecord::symbol_errors},
    {"rx_corrected_bits_phy", &PortRecord::corrected_bits},
    {"tx_discards_phy", &PortRecord::discards},
    {"rx_crc_errors", &PortRecord::bad_packets},
});

void note_unread(PortRecord& port, std::string_view what, const std::string& why) {
  if (!why.empty())
    port.unread += fmt::format("{}{}: {}", port.unread.empty() ? "" : "; ", what, why);
}

PortSample read_infiniband_port(const Sysfs& sysfs, const RdmaPort& rdma) {
  const auto folder = fmt::format("class/infiniband/{}/ports/{}/", rdma.device, rdma.number);
  PortSample sample{{.port = std::to_string(rdma.number), .is_infiniband = true}};
  PortRecord& port = sample.port;
  for (const auto& [name, count] : infiniband_count_names) {
    const auto value = sysfs.number(fmt::format("{}counters/{}", folder, name), INT64_MAX / 4);
    if (!value) continue;
    port.*count = *value * (name.ends_with("_data") ? 4 : 1);
    if (std::ranges::count(PortRecord::error_counts, count) > 0 &&
        is_saturated({rdma.name(), CounterSource::port, std::string(name)}, *value))
      sample.is_saturated = true;
  }
  if (port.symbol_errors) {
    sample.time_ns = monotonic_now();
  } else {
    note_unread(port, "counters", "the driver has none of the port's");
  }
  if (const auto state = sysfs.text(folder + "state")) port.is_up = !state->ends_with("DOWN");
  // It reads as in "400 Gb/sec (4X NDR)".
  const std::string rate = sysfs.text(folder + "rate").value_or("");
  if (const auto width = rate.find('('); width != std::string::npos && port.is_up != false) {
    port.gbps = std::strtod(rate.c_str(), nullptr);
    port.lanes = static_cast<std::int32_t>(std::strtol(rate.c_str() + width + 1, nullptr, 10));
  }
  return sample;
}

void read_ethernet_port(const Sysfs& sysfs, const std::string& name, LinkQuality& found) {
  PortRecord& port =
      found.ports.emplace_back(ethernet_sample(ethtool_statistics(name), read_fec_statistics(name)))
          .port;
  port.port = name;
  const auto folder = "class/net/" + name + "/";
  if (!port.link_downs) port.link_downs = sysfs.number(folder + "carrier_down_count");
  if (const auto carrier = sysfs.number(folder + "carrier")) port.is_up = *carrier != 0;
  if (const auto megabits = sysfs.number(folder + "speed"); megabits > 0 && port.is_up != false)
    port.gbps = static_cast<double>(*megabits) / 1000;
  ModuleFigures module =
      read_module([&](const ModuleRange& range) { return read_module_bytes(name, range); });
  note_unread(port, "module", module.refusal);
  for (ModuleRecord& row : module.rows) {
    row.port = name;
    found.modules.push_back(row);
  }
}

}  // namespace

PortSample ethernet_sample(const std::vector<std::pair<std::string, std::uint64_t>>& statistics,
                           const FecStatistics& fec) {
  PortSample sample{.histogram = fec.histogram};
  PortRecord& port = sample.port;
  for (const auto& [name, value] : statistics) {
    if (name == "rx_bits_phy") port.bits = static_cast<double>(value);
    if (value > INT64_MAX || counts_one_queue(name)) continue;
    const PortRecord::Count count = static_cast<std::int64_t>(value);
    const auto known = std::ranges::find(ethernet_count_names, name, &PortCountName::first);
    if (known != ethernet_count_names.end()) port.*known->second = count;
    // One bad packet may be in several of a driver's counters.
    const Meaning meaning = meaning_of(CounterSource::ethtool, name);
    if (meaning == Meaning::link_error) port.bad_packets = std::max(port.bad_packets, count);
    if (meaning == Meaning::link_down) port.link_downs = count;
  }
  port.corrected_blocks = fec.corrected_blocks;
  port.uncorrectable_blocks = fec.uncorrectable_blocks;
  if (!port.corrected_bits) port.corrected_bits = fec.corrected_bits;
  if (port.symbol_errors || port.uncorrectable_blocks || port.bad_packets) {
    sample.time_ns = monotonic_now();
  } else {
    note_unread(port, "counters", "the driver has none of the link's errors");
  }
  note_unread(port, "FEC", fec.refusal);
  if (fec.refusal.empty() && fec.histogram.empty())
    note_unread(port, "FEC histogram", "it takes FEC, Linux 6.18 and a driver that has one");
  return sample;
}

LinkQuality read_link_quality(const Sysfs& sysfs, const ChosenNic& nic,
                              CounterSelection selection) {
  LinkQuality found;
  if (!nic.problem.empty()) return found;
  if (nic.port && nic.port->link_layer == LinkLayer::infiniband) {
    if (selection.rdma_port && !nic.port->slot.is_virtual)
      found.ports.push_back(read_infiniband_port(sysfs, *nic.port));
  } else if (nic.interface && selection.interface && !nic.interface->slot.is_virtual) {
    for (const auto& name : physical_interfaces(sysfs, nic.interface->name))
      read_ethernet_port(sysfs, name, found);
  }
  return found;
}

}  // namespace fabricmark
