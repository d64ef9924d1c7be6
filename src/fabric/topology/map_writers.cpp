#include "fabric/topology/map_writers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/printable.hpp"
#include "fabric/topology/cable_details.hpp"

namespace fabricmark {
namespace {

std::string csv_cell(const std::string& value) {
  auto text = printable(trim(value));
  // A spreadsheet would run it as a formula.
  if (const auto first = text.find_first_of("=+-@");
      first != std::string::npos && first == text.find_first_not_of('\''))
    text.insert(0, "'");
  if (text.find_first_of(" ,;|\"#[]{}\\=$`") == std::string::npos) return text;
  return '"' + replaced(text, "\"", "\"\"") + '"';
}

std::string dot_id(const std::string& text) {
  return '"' + replaced(replaced(printable(text), "\\", "\\\\"), "\"", "\\\"") + '"';
}

std::string dot_attributes(const StringMap& details) {
  Strings pairs;
  pairs.reserve(details.size());
  for (const auto& [key, value] : details) pairs.push_back(key + "=" + dot_id(value));
  return pairs.empty() ? "" : " [" + join(pairs, " ") + "]";
}

void add_details(StringMap& row, const std::string& side, const StringMap& details) {
  for (const auto& [key, value] : details) row[side + key] = value;
}

/// The types come last, so that a row that is cut short shows it.
Strings csv_columns(const std::vector<StringMap>& rows) {
  std::set<std::string> used;
  for (const StringMap& row : rows) {
    for (const auto& [key, value] : row) used.insert(key);
  }
  Strings columns{"from", "port", "address", "to", "to_port", "to_address"};
  const auto add = [&](const std::string& column) {
    if (used.contains(column)) columns.push_back(column);
  };
  for (const Strings& key : keys_of_cables()) add(key[0]);
  for (const char* side : {"from_", "to_"}) {
    for (const Strings& key : keys_of_ends()) {
      if (key[0] != "address" && key[0] != "type") add(side + key[0]);
    }
  }
  columns.insert(columns.end(), {"from_type", "to_type"});
  return columns;
}

}  // namespace

std::string map_as_csv(const FabricMap& map) {
  const Wiring wiring = wiring_of(map);
  const auto row_of = [](const CableEnd& from) {
    StringMap row{{"from", from.name}, {"port", from.port}, {"address", from.address}};
    add_details(row, "from_", details_of(from));
    return row;
  };
  std::set<std::string> cabled;
  for (const NicPortRecord& nic : map.nics) cabled.insert(nic.switch_name);
  for (const CableRecord& cable : map.cables) cabled.insert({cable.from, cable.to});
  std::vector<StringMap> rows;
  for (const ListedCable& cable : wiring.cables) {
    StringMap& row = rows.emplace_back(row_of(cable.one));
    row.insert({{"to", cable.other.name}, {"to_port", cable.other.port}});
    add_details(row, "to_", details_of(cable.other));
    add_details(row, "", details_of(cable));
  }
  for (const CableEnd& each : wiring.switches) {
    if (!cabled.contains(each.name)) rows.push_back(row_of(each));
  }
  const Strings columns = csv_columns(rows);
  std::string text = join(columns, ",") + '\n';
  for (StringMap& row : rows) {
    Strings cells;
    cells.reserve(columns.size());
    for (const auto& column : columns) cells.push_back(csv_cell(row[column]));
    text += join(cells, ",") + '\n';
  }
  return text;
}

std::string map_as_dot(const FabricMap& map) {
  const Wiring wiring = wiring_of(map);
  std::string nodes;
  std::set<std::string> names{""};
  for (const CableEnd& each : wiring.switches) {
    names.insert(each.name);
    StringMap details = details_of(each);
    details["shape"] = "box";
    nodes += fmt::format("  {}{};\n", dot_id(each.name), dot_attributes(details));
  }
  StringMap host_nodes;
  const auto node_of = [&](const CableEnd& end) {
    if (!end.is_host()) return end.name;
    const auto [known, is_new] = host_nodes.emplace(end.name, end.name);
    if (!is_new) return known->second;
    while (!names.insert(known->second).second) known->second += " (host)";
    StringMap details{{"type", "host"}};
    if (known->second != end.name) details["host"] = end.name;
    nodes += fmt::format("  {}{};\n", dot_id(known->second), dot_attributes(details));
    return known->second;
  };
  std::string edges;
  for (const ListedCable& cable : wiring.cables) {
    StringMap details = details_of(cable);
    const auto write_end = [&](const CableEnd& end, const std::string& side) {
      // The rest of what is known of a switch is on its node.
      StringMap own =
          details_of(end.is_host() ? end : CableEnd{.name = "", .address = end.address});
      own.erase("type");
      add_details(details, side, own);
      return dot_id(node_of(end)) + (end.port.empty() ? "" : ":" + dot_id(end.port));
    };
    const auto from = write_end(cable.one, "from_");
    const auto to = write_end(cable.other, "to_");
    edges += fmt::format("  {} -- {}{};\n", from, to, dot_attributes(details));
  }
  return "graph fabric {\n" + nodes + edges + "}\n";
}

}  // namespace fabricmark
