// A table of flows below a heading, or a square matrix of sizes.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "job/traffic_file.hpp"
#include "text/lines.hpp"

namespace fabricmark {
namespace {

constexpr std::array start_units{StartUnit::automatic, StartUnit::ps, StartUnit::ns,
                                 StartUnit::us,        StartUnit::ms, StartUnit::s};

/// The columns of a start follow these, one for each of `start_units`.
enum FlowColumn : std::uint8_t { src_at, dst_at, bytes_at, id_at, after_at, starts_at };

const std::vector<TableColumn>& flow_columns() {
  static const std::vector<TableColumn> columns{
      {{"src", "source", "from", "sender"}, true},
      {{"dst", "destination", "dest", "to", "receiver"}, true},
      {{"bytes", "size", "size_bytes"}, true},
      {{"id", "name"}},
      {{"after"}},
      {{"start", "start_time"}},
      {{"start_ps"}},
      {{"start_ns"}},
      {{"start_us"}},
      {{"start_ms"}},
      {{"start_s", "start_seconds"}}};
  return columns;
}

int line_of(const TableRow& row) { return std::stoi(row.place.substr(row.place.rfind(':') + 1)); }

class FlowTable {
 public:
  FlowTable(const TrafficText& file, StartUnit unit) : file_(file), unit_(unit) {
    job_.path = file.path;
  }

  void add(const TableRow& row) {
    const Strings& cells = row.fields;
    Transfer transfer{.src = read_node(cells[src_at]),
                      .dst = read_node(cells[dst_at]),
                      .bytes = read_size(cells[bytes_at]),
                      .origin = line_of(row)};
    bool has_start = false;
    for (std::size_t at = 0; at < start_units.size(); ++at) {
      const std::string& cell = cells[starts_at + at];
      if (cell.empty()) continue;
      if (std::exchange(has_start, true))
        throw InputError("the row has a start in two columns; keep one of them");
      transfer.start = start_in(cell, start_units.at(at));
    }
    transfer.on_received = group_named(cells[id_at]);
    transfer.waits_for = group_named(cells[after_at]);
    if (transfer.on_received != no_trigger) ++groups_[transfer.on_received].members;
    if (transfer.waits_for != no_trigger && !groups_[transfer.waits_for].first_waiter)
      groups_[transfer.waits_for].first_waiter = transfer.src;
    add_read_transfer(job_, transfer);
  }

  /// A transfer waits until all with that id have arrived.
  Job finish() && {
    job_.triggers = static_cast<TriggerId>(groups_.size());
    for (Transfer& each : job_.transfers) {
      // The end that waits for the arrival needs no notice of it.
      if (each.on_received != no_trigger && groups_[each.on_received].first_waiter == each.src)
        std::swap(each.on_sent, each.on_received);
      if (each.waits_for == no_trigger) continue;
      each.signals = groups_[each.waits_for].members;
      if (each.signals == 0)
        throw file_.error_at(each.origin, "no row has the id that \"after\" names; give it one id");
    }
    if (took_a_unit_) note_start_unit(job_, StartUnit::us, "since its heading names no unit");
    return std::move(job_);
  }

 private:
  struct Group {
    std::int32_t members = 0;
    std::optional<Rank> first_waiter;
  };

  Nanos start_in(std::string cell, StartUnit of_column) {
    // A comma marks a fraction, unless three digits follow it, which could be thousands.
    if (const auto comma = cell.find(','); comma != std::string::npos && comma + 4 != cell.size() &&
                                           number_in(replaced(cell, ",", ".")))
      cell[comma] = '.';
    const StartUnit unit = of_column != StartUnit::automatic ? of_column : unit_;
    took_a_unit_ = took_a_unit_ || (unit == StartUnit::automatic && number_in(cell) > 0);
    return read_start(cell, unit == StartUnit::automatic ? StartUnit::us : unit);
  }

  /// A data frame writes 3.0 for 3 in a column that has empty cells.
  TriggerId group_named(const std::string& cell) {
    if (cell.empty()) return no_trigger;
    const auto name =
        number_in(cell) && cell.ends_with(".0") ? cell.substr(0, cell.size() - 2) : cell;
    const auto [entry, is_new] = numbers_.emplace(name, static_cast<TriggerId>(groups_.size()));
    if (is_new) groups_.emplace_back();
    return entry->second;
  }

  const TrafficText& file_;
  StartUnit unit_;
  Job job_;
  std::vector<Group> groups_;
  std::unordered_map<std::string, TriggerId> numbers_;
  bool took_a_unit_ = false;
};

/// Hands over the lines that have a cell, a block at a time, until `visit` returns false.
void for_each_block(const TrafficText& file, std::size_t size,
                    const std::function<bool(std::vector<FileLine>&)>& visit) {
  std::string_view rest = file.text;
  for (int before = 0; !rest.empty();) {
    std::size_t end = 0;
    int lines = 0;
    for (; end < rest.size() && lines < static_cast<int>(size); ++lines)
      end = std::min(rest.find('\n', end), rest.size() - 1) + 1;
    auto block = lines_of(file.path, std::string(rest.substr(0, end)), before);
    rest.remove_prefix(end);
    before += lines;
    if (file.keep_alive) file.keep_alive();
    if (!visit(block)) return;
  }
}

/// A misspelt title would otherwise lose the starts or the order without a word.
Strings unread_titles(const FileLine& heading) {
  TableColumn any{.required = true};
  for (const TableColumn& each : flow_columns())
    std::ranges::copy(each.names, std::back_inserter(any.names));
  Strings titles = rows_in_order({&heading, 1})[0].fields;
  std::erase_if(titles, [&](const std::string& title) {
    const FileLine alone{heading.place, '"' + replaced(title, "\"", "") + '"'};
    return title.empty() || rows_below_heading({&alone, 1}, {any});
  });
  return titles;
}

/// Such a row would pass for a comment.
void refuse_spreadsheet_errors(const TrafficText& file) {
  for (const char* error : {"\n#DIV/0!", "\n#N/A", "\n#REF!", "\n#VALUE!", "\n#NAME?", "\n#NUM!"}) {
    const auto at = file.text.find(error);
    if (at == std::string_view::npos) continue;
    throw file.error_at(2 + static_cast<int>(std::ranges::count(file.text.substr(0, at), '\n')),
                        "the row begins with a spreadsheet's error; correct its formula");
  }
}

/// Returns nothing if no heading is among the first lines.
std::optional<Job> read_flows(const TrafficText& file, StartUnit unit) {
  constexpr std::size_t lines_at_a_time = 4096;
  constexpr std::size_t longest_title = 16;
  FlowTable table(file, unit);
  std::optional<FileLine> heading;
  for_each_block(file, lines_at_a_time, [&](std::vector<FileLine>& lines) {
    if (heading) lines.insert(lines.begin(), *heading);
    for (std::size_t at = 0; !heading && at < std::min(lines.size(), longest_title); ++at) {
      if (rows_below_heading({&lines[at], 1}, flow_columns())) heading = lines[at];
    }
    if (!heading) return false;
    const auto rows = rows_below_heading(lines, flow_columns());
    for (const TableRow& row : rows.value()) at_place(row.place, [&] { table.add(row); });
    return true;
  });
  if (!heading) return std::nullopt;
  Job job = std::move(table).finish();
  if (const Strings unread = unread_titles(*heading); !unread.empty())
    job.notes.push_back(
        fmt::format("{}: these columns have no effect: {}", file.path, join(unread)));
  return job;
}

bool are_names(std::span<const std::string> cells) {
  return std::ranges::all_of(cells, [](const std::string& cell) {
    return !cell.empty() && cell.find_first_of("0123456789-.") != 0;
  });
}

/// Labels are names, or count up from 0 or 1.
bool are_labels(std::span<const std::string> cells) {
  if (cells.empty()) return false;
  const double first = number_in(cells[0]).value_or(-1);
  bool count_up = first == 0 || first == 1;
  for (std::size_t at = 0; at < cells.size(); ++at)
    count_up = count_up && number_in(cells[at]) == first + static_cast<double>(at);
  return count_up || are_names(cells);
}

/// Takes the labels off the top and the left side, and says whether it had any.
bool strip_labels(std::vector<TableRow>& rows) {
  const Strings top = rows[0].fields;
  Strings side;
  for (const TableRow& row : rows) side.push_back(row.fields[0]);
  const bool has_both = top.size() == side.size() && !number_in(top[0]) &&
                        are_labels(std::span(top).subspan(1)) &&
                        are_labels(std::span(side).subspan(1));
  const bool has_top = has_both || (side.size() == top.size() + 1 && are_labels(top));
  const bool has_side = has_both || (top.size() == side.size() + 1 && are_names(side));
  if (has_both && !std::equal(top.begin() + 1, top.end(), side.begin() + 1))
    throw InputError(rows[0].place +
                     ": the columns' labels differ from the rows'; put both in the same order");
  if (has_top) rows.erase(rows.begin());
  for (TableRow& row : rows) {
    if (has_side) row.fields.erase(row.fields.begin());
  }
  return has_top || has_side;
}

Job read_matrix(const TrafficText& file) {
  constexpr std::size_t lines_at_a_time = 64;
  Job job{.path = file.path};
  std::vector<TableRow> rows;
  for_each_block(file, lines_at_a_time, [&](const std::vector<FileLine>& lines) {
    for (TableRow& row : rows_in_order(lines)) {
      if (!row.fields.empty()) rows.push_back(std::move(row));
    }
    return rows.empty() || rows.size() <= rows[0].fields.size() + 1;
  });
  if (rows.empty()) return job;
  const bool has_labels = strip_labels(rows);
  for (TableRow& row : rows) {
    while (row.fields.size() > rows.size() && row.fields.back().empty()) row.fields.pop_back();
  }
  job.nodes = static_cast<Rank>(rows.size());
  bool has_diagonal = false;
  for (Rank src = 0; src < job.nodes; ++src) {
    const TableRow& row = rows[src];
    job.nodes_line = line_of(row);
    if (file.keep_alive) file.keep_alive();
    at_place(row.place, [&] {
      if (row.fields.size() != rows.size())
        throw InputError(
            "the file is neither a square matrix of sizes nor a table of flows; give each row a "
            "cell for each row, with 0 for none, or begin with the heading src,dst,bytes");
      for (Rank dst = 0; dst < job.nodes; ++dst) {
        const auto bytes =
            row.fields[dst].empty() || row.fields[dst] == "-" ? 0 : read_size(row.fields[dst]);
        has_diagonal = has_diagonal || (bytes > 0 && src == dst);
        if (bytes > 0 && src != dst)
          add_read_transfer(job,
                            {.src = src, .dst = dst, .bytes = bytes, .origin = job.nodes_line});
      }
    });
  }
  job.notes.push_back(fmt::format("{}: is read as a matrix of {} nodes, whose rows send{}{}",
                                  file.path, job.nodes,
                                  has_labels ? "; their order counts, and not their labels" : "",
                                  has_diagonal ? "; its diagonal is left out" : ""));
  return job;
}

}  // namespace

Job read_csv(const TrafficText& file, StartUnit unit) {
  refuse_spreadsheet_errors(file);
  auto flows = read_flows(file, unit);
  return flows ? std::move(*flows) : read_matrix(file);
}

}  // namespace fabricmark
