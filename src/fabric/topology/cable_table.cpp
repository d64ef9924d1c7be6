// Spreadsheets that have both ends of a cable in each row.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "fabric/topology/cable_details.hpp"
#include "fabric/topology/formats.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

/// The titles of an end's columns are its words in one of its forms.
struct EndTitles {
  Strings forms;
  Strings device_words;
  Strings port_words;
};

/// A family of headings.
struct CableHeading {
  EndTitles from;
  EndTitles to;
};

const std::vector<CableHeading>& cable_headings() {
  const Strings devices{"device", "node", "host", "switch", ""};
  const Strings ports{"port", "interface", "termination"};
  const Strings numbered{"device", "node"};
  const Strings plain{"device", "name"};
  static const std::vector<CableHeading> headings{
      // NetBox's import has the port under side_a_name, and older exports the device under Side A.
      {{{"side a {}"}, {"device"}, {"name"}}, {{"side b {}"}, {"device"}, {"name"}}},
      {{{"from {}", "source {}", "src {}", "start {}", "local {}", "{}"}, devices, ports},
       {{"to {}", "destination {}", "dest {}", "dst {}", "end {}", "remote {}", "peer {}", "{} 2"},
        devices,
        ports}},
      {{{"a {}", "{} a", "a side {}", "side a {}", "a end {}"}, devices, ports},
       {{"z {}", "{} z", "z side {}", "side z {}", "z end {}", "b {}", "{} b", "b side {}",
         "side b {}", "b end {}"},
        devices,
        ports}},
      {{{"{} 1"}, numbered, ports}, {{"{} 2"}, numbered, ports}},
      // These have the same titles for both ends, as a P2P sheet for InfiniBand nearly has.
      {{{"{}"}, plain, ports}, {{"{} 2"}, plain, ports}},
      {{{"{}"}, {"name"}, {"hca/port"}}, {{"{}"}, {"name 2"}, {"port"}}}};
  return headings;
}

/// Each end has its name, port, location and details. The cable's details, use and state
/// follow.
std::vector<TableColumn> columns_of(const CableHeading& heading) {
  std::vector<TableColumn> columns;
  for (const EndTitles& end : {heading.from, heading.to}) {
    const auto add = [&](const Strings& words, bool is_required, bool may_be_bare) {
      Strings& titles = columns.emplace_back(TableColumn{{}, is_required}).names;
      for (const auto& form : end.forms) {
        if (form == "{}" && !may_be_bare) continue;
        for (const auto& word : words) titles.push_back(replaced(form, "{}", word));
      }
    };
    const bool has_only_bare_titles = end.forms.size() == 1;
    add(end.device_words, true, has_only_bare_titles);
    add(end.port_words, true, true);
    add({"device location", "location", "rack"}, false, false);
    for (const Strings& key : keys_of_ends()) add(key, false, key[0] == "address");
  }
  for (const Strings& key : keys_of_cables()) columns.push_back({key});
  columns.push_back({{"link type", "protocol", "type", "cable type"}});
  columns.push_back({{"state", "status"}});
  return columns;
}

/// An NDT's heading may begin with #, and is no comment.
std::string with_ndt_heading(const std::string& text) {
  return replaced(replaced(text, "#Fields:Start", "Start"), "#StartDevice", "StartDevice");
}

/// A ' keeps a spreadsheet from taking the cell for a formula.
std::string cell_text(const std::string& cell) {
  const auto first = cell.find_first_not_of('\'');
  return first > 0 && first == cell.find_first_of("=+-@") && first != std::string::npos
             ? cell.substr(1)
             : cell;
}

/// Sheets that list every port have such a word where nothing is cabled.
bool is_placeholder(const CableEnd& end) {
  static const Strings words{
      "-",     "--",     "---",      "?",        "n/a",          "#n/a",  "na",
      "nc",    "n/c",    "tbd",      "tba",      "none",         "empty", "free",
      "spare", "unused", "not used", "reserved", "not connected"};
  return end.kind == EndKind::unknown && std::ranges::count(words, lower_case(end.name)) > 0;
}

class CableTableReader {
 public:
  explicit CableTableReader(const std::string& path) : path_(path) {}

  Wiring read(const std::vector<TableRow>& rows) {
    for (const TableRow& row : rows) at_place(row.place, [&] { read_row(row); });
    check_last_row(rows);
    tell_namesakes_apart();
    details_.add_notes(wiring_.notes);
    if (!loose_ends_.empty()) {
      wiring_.notes.push_back(fmt::format("{}: left out {} with only one end, from here on",
                                          loose_ends_[0], counted(std::ssize(loose_ends_), "row")));
    }
    return std::move(wiring_);
  }

 private:
  void read_row(const TableRow& row) {
    auto field = row.fields.begin();
    const auto next = [&] { return cell_text(*field++); };
    const auto next_details = [&](const std::vector<Strings>& keys) {
      StringMap details;
      for (const Strings& key : keys) {
        if (auto value = next(); !value.empty()) details[key[0]] = std::move(value);
      }
      return details;
    };
    std::array<CableEnd, 2> ends;
    std::array<std::string, 2> locations;
    for (const std::size_t side : {0, 1}) {
      const auto name = next();
      const auto port = next();
      locations[side] = next();
      ends[side] = details_.read_end(name, port, next_details(keys_of_ends()), row.place);
    }
    const StringMap details = next_details(keys_of_cables());
    static const Strings other_uses{"power",      "console", "serial", "mgmt",
                                    "management", "oob",     "nvlink"};
    if (has_word(next(), other_uses)) ends[0].kind = ends[1].kind = EndKind::other;
    const auto is_there = [](const CableEnd& end) {
      return !end.name.empty() || (end.is_host() && !end.description.empty());
    };
    if (std::ranges::any_of(ends, is_placeholder)) return loose_ends_.push_back(row.place);
    if (is_there(ends[0]) && is_there(ends[1])) {
      wiring_.cables.push_back(details_.read_cable(ends[0], ends[1], details, row.place));
      locations_.push_back(locations);
    } else if (is_there(ends[0]) && ends[0].is_switch() && ends[0].port.empty()) {
      wiring_.switches.push_back(ends[0]);
    } else if ((ends[0].name + ends[0].port + ends[1].name + ends[1].port).empty()) {
      // Such a row has only remarks beside the table.
    } else if (!next().empty() || ends[0].kind == EndKind::other ||
               ends[1].kind == EndKind::other) {
      loose_ends_.push_back(row.place);
    } else {
      throw InputError(
          fmt::format("has nothing under \"{}\"; name both ends of the cable, or remove the line",
                      is_there(ends[0]) ? "to" : "from"));
    }
  }

  /// The last row is cut short if it alone lacks cells, and something that all others say. If it
  /// only lacks cells, it may be.
  void check_last_row(const std::vector<TableRow>& rows) {
    if (rows.size() < 4) return;
    const TableRow& last = rows.back();
    const auto others = std::span(rows).first(rows.size() - 1);
    if (std::ranges::any_of(others, [&](const TableRow& row) { return row.cells <= last.cells; }))
      return;
    const std::string doubt =
        last.place + ": this last row has fewer cells than all others; is the file cut short?";
    const std::size_t to_port = 3 + keys_of_ends().size() + 1;
    const std::size_t to_type = to_port + 3;
    for (const auto column : {to_port, to_type}) {
      if (!last.fields[0].empty() && last.fields[column].empty() &&
          std::ranges::none_of(others, [&](auto& row) { return row.fields[column].empty(); }))
        throw InputError(doubt);
    }
    if (!last.fields[0].empty()) wiring_.notes.push_back(doubt);
  }

  /// A name that has the same port in two locations is that of two devices.
  void tell_namesakes_apart() {
    const auto for_each_end = [&](const auto& visit) {
      for (std::size_t row = 0; row < locations_.size(); ++row) {
        ListedCable& cable = wiring_.cables[row];
        if (!locations_[row][0].empty()) visit(cable.one, locations_[row][0], cable.other);
        if (!locations_[row][1].empty()) visit(cable.other, locations_[row][1], cable.one);
      }
    };
    std::map<Strings, std::pair<std::string, std::string>> firsts;
    std::map<std::string, std::set<Strings>> shared_ports;
    for_each_end([&](const CableEnd& end, const std::string& location, const CableEnd& far) {
      const Strings key{end.name, port_key(end.port)};
      const auto& first = firsts.try_emplace(key, location, far.text()).first->second;
      if (first.first != location && first.second != far.text()) shared_ports[end.name].insert(key);
    });
    // One such port is more likely a slip of the hand.
    std::erase_if(shared_ports, [](const auto& each) { return each.second.size() < 2; });
    if (shared_ports.empty()) return;
    std::set<std::string> names;
    for_each_end([&](CableEnd& end, const std::string& location, const CableEnd&) {
      if (!shared_ports.contains(end.name)) return;
      names.insert(end.name);
      end.name = fmt::format("{} ({})", end.name, location);
    });
    wiring_.notes.push_back(
        fmt::format("{}: has the same ports in several locations, so each is taken for a device of "
                    "its own: {}",
                    path_, some_names({names.begin(), names.end()})));
  }

  const std::string& path_;
  Wiring wiring_;
  DetailReader details_;
  /// These are the locations of both ends of each cable.
  std::vector<std::array<std::string, 2>> locations_;
  Strings loose_ends_;
};

}  // namespace

std::optional<Wiring> read_cable_table(const std::string& path, const std::string& text) {
  constexpr std::size_t most_lines_of_title = 100;
  const auto lines = lines_of(path, with_ndt_heading(text));
  const auto top = std::span(lines).first(std::min(lines.size(), most_lines_of_title));
  for (const CableHeading& heading : cable_headings()) {
    const auto columns = columns_of(heading);
    if (rows_below_heading(top, columns))
      return CableTableReader(path).read(*rows_below_heading(lines, columns));
  }
  return std::nullopt;
}

}  // namespace fabricmark
