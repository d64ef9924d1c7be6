#include "scenario/topology.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <sstream>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "model/scenario.hpp"
#include "scenario/json_document.hpp"
#include "scenario/setting.hpp"

namespace fabricmark {
namespace {

enum Heading : std::uint8_t { host_column, device_column, switch_column, port_column };
constexpr int absent = -1;

std::string host_key(const std::string& host) {
  const bool is_address = host.find_first_not_of("0123456789.") == std::string::npos;
  return lower_case(is_address ? host : host.substr(0, host.find('.')));
}

/// Splits outside quotes and square brackets.
Strings fields_of(std::string_view line, char separator) {
  Strings fields(1);
  bool quoted = false;
  int depth = 0;
  for (const char c : line) {
    depth += c == '[' ? 1 : c == ']' ? -1 : 0;
    if (c == '"') {
      quoted = !quoted;
    } else if (c == separator && !quoted && depth <= 0) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  if (quoted) throw InputError("a quote is not closed; close it on this line");
  for (auto& field : fields) field = std::string(trim(field));
  if (separator == ' ') std::erase(fields, "");
  return fields;
}

Strings split_row(std::string_view line) {
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    if (auto fields = fields_of(line, separator); fields.size() > 1) return fields;
  }
  return {std::string(line)};
}

/// Where each column is, if `fields` are their names.
std::optional<std::vector<int>> as_heading(const Strings& fields) {
  static const std::array<Strings, 4> names{{{"host", "hostname", "host_name", "node", "nodename"},
                                             {"device", "nic", "hca", "interface"},
                                             {"switch", "switch_name", "switchname", "leaf"},
                                             {"port", "switch_port"}}};
  std::vector<int> columns(names.size(), absent);
  for (int index = 0; index < std::ssize(fields); ++index) {
    auto word = canonical_key(fields[index]);
    std::ranges::replace(word, ' ', '_');
    for (std::size_t column = 0; column < names.size(); ++column) {
      if (std::ranges::count(names[column], word) > 0 && columns[column] == absent)
        columns[column] = index;
    }
  }
  if (columns[host_column] == absent || columns[switch_column] == absent) return std::nullopt;
  return columns;
}

struct Line {
  int number{};
  std::string text;
};

/// Without comments and blank lines. A line that ends in a backslash goes on.
std::vector<Line> lines_of(std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  for (auto at = text.find("\u00a0"); at != std::string::npos; at = text.find("\u00a0", at))
    text.replace(at, 2, " ");
  std::vector<Line> lines;
  std::istringstream stream(text);
  bool goes_on = false;
  int number = 0;
  for (std::string line; std::getline(stream, line);) {
    ++number;
    line.resize(std::min(line.find('#'), line.size()));
    while (!line.empty() && (line.back() == '\r' || line.back() == ' ')) line.pop_back();
    if (line.find_first_not_of(" \t,;|\"") == std::string::npos) continue;
    if (!goes_on) lines.push_back({number, ""});
    goes_on = line.back() == '\\';
    lines.back().text += goes_on ? line.substr(0, line.size() - 1) : line;
  }
  return lines;
}

bool is_slurm(const Line& line) {
  const auto start = lower_case(trim(line.text));
  return start.starts_with("switchname=") || start.starts_with("blockname=") ||
         start.starts_with("blocksizes=");
}

}  // namespace

Topology::Topology(const std::string& path, const std::string& text) {
  auto lines = lines_of(text);
  const auto place_of = [&](const Line& line) { return fmt::format("{}:{}", path, line.number); };
  if (std::ranges::any_of(lines, is_slurm)) {
    for (const Line& line : lines) at_place(place_of(line), [&] { read_slurm_line(line.text); });
  } else {
    // What stands above a heading is a title.
    std::vector<int> columns{0, 1, 2, 3};
    auto first = lines.begin();
    for (auto line = lines.begin(); line != lines.end(); ++line) {
      const auto heading =
          at_place(place_of(*line), [&] { return as_heading(split_row(line->text)); });
      if (!heading) continue;
      columns = *heading;
      first = line + 1;
      break;
    }
    for (const Line& line : std::span(first, lines.end()))
      at_place(place_of(line), [&] { read_csv_line(split_row(line.text), columns); });
  }
  if (cables_.empty())
    throw InputError(path +
                     ": names no host; write lines such as gpu01,mlx5_0,leaf1,17 or "
                     "SwitchName=leaf1 Nodes=gpu[01-16]");
}

void Topology::read_slurm_line(std::string_view line) {
  std::istringstream words{std::string(line)};
  StringMap values;
  for (std::string word; words >> word;) {
    const auto equals = word.find('=');
    if (equals == std::string::npos || equals + 1 == word.size() || equals != word.rfind('='))
      throw InputError(
          fmt::format("\"{}\" is not KEY=VALUE; write SwitchName=leaf1 Nodes=gpu[01-16]", word));
    std::erase(word, '"');
    const auto key = lower_case(word.substr(0, equals));
    static const Strings keys{"switchname", "blockname", "nodes",      "switches",
                              "linkspeed",  "level",     "blocksizes", "blockindex"};
    if (std::ranges::count(keys, key) == 0)
      throw InputError(
          fmt::format("unknown key \"{}\"; {}", word.substr(0, equals), suggest(key, keys)));
    values[key] = word.substr(equals + 1);
  }
  // `scontrol show topology` also lists the nodes below a spine.
  if (!values.contains("nodes") || values.contains("switches")) return;
  const auto name = values.contains("switchname") ? values["switchname"] : values["blockname"];
  if (name.empty()) throw InputError("has Nodes but no SwitchName; add it");
  for (const auto& host : expand_names(values["nodes"])) add(host, "", {name, ""});
}

void Topology::read_csv_line(const Strings& fields, const std::vector<int>& columns) {
  const auto field = [&](Heading column) {
    return columns[column] != absent && columns[column] < std::ssize(fields)
               ? fields[columns[column]]
               : "";
  };
  if (as_heading(fields)) return;
  if (field(host_column).empty() || field(switch_column).empty()) {
    throw InputError(
        fmt::format("has no {}; write host, device, switch and port, as in gpu01,mlx5_0,leaf1,17",
                    field(host_column).empty() ? "host" : "switch"));
  }
  const auto device = field(device_column);
  const Strings devices = device.empty() || device == "*" ? Strings{""} : expand_names(device);
  for (const auto& host : expand_names(field(host_column))) {
    for (const auto& each : devices) add(host, each, {field(switch_column), field(port_column)});
  }
}

void Topology::add(const std::string& host, const std::string& device, const Cable& cable) {
  if (std::ssize(cables_) >= most_names)
    throw InputError(fmt::format("names more than {} NICs; split the file", most_names));
  const auto [entry, is_new] =
      cables_.emplace(std::pair(host_key(host), lower_case(device)), cable);
  if (is_new || entry->second.switch_name == cable.switch_name) return;
  throw InputError(fmt::format(
      "{}{} is on {} and on {}; {}", host, device.empty() ? "" : ":" + device,
      entry->second.switch_name, cable.switch_name,
      device.empty() ? "to give each NIC its switch, use a CSV of host, device, switch and port"
                     : "keep one line"));
}

const Topology::Cable* Topology::find(const Seat& seat) const {
  for (const auto& device :
       {seat.device, seat.alias.empty() ? seat.device : seat.alias, std::string()}) {
    if (const auto found = cables_.find({host_key(seat.host), lower_case(device)});
        found != cables_.end())
      return &found->second;
  }
  return nullptr;
}

Topology read_topology(const Scenario& scenario) {
  const auto& path = scenario.run.topology;
  if (path.empty()) return {};
  return {path, at_place(scenario.places.of("topology"), [&] { return read_text_file(path); })};
}

Strings cable_seats(const Topology& topology, const Scenario& scenario, std::vector<Seat>& seats) {
  if (scenario.run.topology.empty()) return {};
  Strings unknown;
  for (Seat& seat : seats) {
    const auto* cable = topology.find(seat);
    seat.switch_name = cable != nullptr ? cable->switch_name : "";
    if (cable == nullptr) unknown.push_back(seat.host + ":" + seat.device);
  }
  if (unknown.empty()) return {};
  if (unknown.size() == seats.size()) {
    throw InputError(fmt::format(
        "{}: {} has none of the run's NICs, such as {}; name hosts and devices as the run does",
        scenario.places.of("topology"), scenario.run.topology, unknown[0]));
  }
  return {fmt::format("{} has no switch for {}, such as {}", scenario.run.topology,
                      counted(std::ssize(unknown), "NIC"), unknown[0])};
}

}  // namespace fabricmark
