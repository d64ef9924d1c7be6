#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "fabric/topology/formats.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t nic_columns = 4;

/// Checks a row, and returns how many NICs it stands for.
std::int64_t count_nics(const Strings& fields) {
  if (fields[0].empty() || fields[2].empty()) {
    throw InputError(
        fmt::format("has no {}; write host, device, switch and port, as in gpu01,mlx5_0,leaf1,17, "
                    "or put # before a remark",
                    fields[0].empty() ? "host" : "switch"));
  }
  return count_names(fields[0]) * (fields[1].empty() ? 1 : count_names(fields[1]));
}

void add_nic_row(const TableRow& row, Wiring& wiring) {
  const auto& device = row.fields[1];
  const Strings devices = device.empty() || device == "*" ? Strings{""} : expand_names(device);
  for (const auto& host : expand_names(row.fields[0])) {
    for (const auto& each : devices) {
      wiring.cables.push_back(
          {.one = {host, plain_port(each), EndKind::host},
           .other = {row.fields[2], plain_port(row.fields[3]), EndKind::fabric_switch},
           .place = row.place,
           .shares_ports = true});
    }
  }
}

/// Cables whose heading lacks a column would otherwise be read as NICs without a heading.
void refuse_heading_of_cables(std::span<const FileLine> lines) {
  const auto heading = std::ranges::find_if(lines, [](const FileLine& line) {
    return rows_below_heading({&line, 1}, {{{"to", "to port"}, true}}).has_value();
  });
  if (heading != lines.end())
    throw InputError(heading->place + ": a list of cables needs the heading from,port,to,to_port");
}

/// Names of hosts, devices and switches have numbers, and titles have none, except as in Port1.
bool looks_like_heading(const Strings& fields) {
  const auto has_digit = [](const std::string& field) {
    return field.find_first_of(decimal_digits) != std::string::npos;
  };
  if (fields.size() < 3 || fields[1].empty() || fields[1] == "*") return false;
  return std::ranges::none_of(fields, has_digit) ||
         lower_case(fields[1]).find("port") != std::string::npos;
}

/// Without a heading that we know, only the order tells the columns, so anything odd is refused.
std::vector<TableRow> nic_rows_in_order(std::span<const FileLine> lines) {
  refuse_heading_of_cables(lines);
  auto rows = rows_in_order(lines);
  for (auto& [place, fields, cells] : rows) {
    while (!fields.empty() && fields.back().empty()) fields.pop_back();
    const bool is_heading = looks_like_heading(fields);
    if (is_heading || fields.size() > nic_columns ||
        (fields.size() > 2 && whole_number(fields[2]))) {
      throw InputError(fmt::format(
          "{}: {} \"{}\"; begin the file with the heading host,device,switch,port for NICs, or "
          "from,port,to,to_port for cables, in the order of its columns",
          place, is_heading ? "unknown heading" : "cannot tell the columns of", join(fields, ",")));
    }
    fields.resize(nic_columns);
  }
  return rows;
}

}  // namespace

std::optional<Wiring> read_nic_table(std::span<const FileLine> lines, bool needs_heading) {
  auto rows = rows_below_heading(
      lines, {{{"host", "node", "server", "hosts", "nodes"}, true},
              {{"device", "hca", "rdma device", "ib device", "ibdev", "nic", "adapter",
                "host interface", "interface", "netdev", "host port"}},
              {{"switch", "leaf", "leaf switch", "tor"}, true},
              {{"switch port", "leaf port", "switch interface", "port"}}});
  // A list of cables may have host and switch in its columns of types.
  const auto is_of_types = [](const TableRow& row) {
    return lower_case(row.fields[0]) == "switch";
  };
  if (rows && (rows->empty() || std::ranges::any_of(*rows, is_of_types))) {
    refuse_heading_of_cables(lines);
    if (!rows->empty()) rows.reset();
  }
  if (!rows && needs_heading) return std::nullopt;
  if (!rows) rows = nic_rows_in_order(lines);
  NameBudget budget;
  for (const TableRow& row : *rows)
    at_place(row.place, [&] { budget.spend(count_nics(row.fields)); });
  Wiring wiring;
  for (const TableRow& row : *rows) add_nic_row(row, wiring);
  return wiring;
}

}  // namespace fabricmark
