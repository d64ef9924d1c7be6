#include <fmt/core.h>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "scenario/topology/formats.hpp"

namespace fabricmark {
namespace {

void add_nic_row(const Strings& fields, Attachments& attachments) {
  const auto& hosts = fields[0];
  const auto& device = fields[1];
  const CableEnd switch_port{fields[2], fields[3]};
  if (hosts.empty() || switch_port.name.empty()) {
    throw InputError(
        fmt::format("has no {}; write host, device, switch and port, as in gpu01,mlx5_0,leaf1,17",
                    hosts.empty() ? "host" : "switch"));
  }
  const Strings devices = device.empty() || device == "*" ? Strings{""} : expand_names(device);
  for (const auto& host : expand_names(hosts)) {
    for (const auto& each : devices) attachments.add({host, each}, switch_port);
  }
}

/// Cables whose heading lacks a column would otherwise be read as NICs without a heading.
void refuse_heading_of_cables(std::span<const FileLine> lines) {
  for (const FileLine& line : lines) {
    if (rows_below_heading({&line, 1}, {{{"to", "to_port"}, true}}))
      throw InputError(line.place + ": a list of cables needs the heading from,port,to,to_port");
  }
}

}  // namespace

Wiring read_nic_table(std::span<const FileLine> lines) {
  const std::vector<TableColumn> columns{
      {{"host", "hostname", "host_name", "node", "nodename"}, true},
      {{"device", "nic", "hca", "interface"}},
      {{"switch", "switch_name", "switchname", "leaf"}, true},
      {{"port", "switch_port"}}};
  auto rows = rows_below_heading(lines, columns);
  if (!rows) {
    refuse_heading_of_cables(lines);
    rows = rows_in_order(lines, columns.size());
  }
  Wiring wiring;
  for (const TableRow& row : *rows)
    at_place(row.place, [&] { add_nic_row(row.fields, wiring.attachments); });
  return wiring;
}

}  // namespace fabricmark
