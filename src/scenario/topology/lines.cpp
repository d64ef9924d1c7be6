#include "scenario/topology/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/error.hpp"
#include "scenario/setting.hpp"

namespace fabricmark {
namespace {

/// Splits outside quotes and square brackets.
Strings fields_of(const FileLine& line, char separator) {
  Strings fields(1);
  bool quoted = false;
  int depth = 0;
  for (const char c : line.text) {
    depth += c == '[' ? 1 : c == ']' ? -1 : 0;
    if (c == '"') {
      quoted = !quoted;
    } else if (c == separator && !quoted && depth <= 0) {
      fields.emplace_back();
    } else {
      fields.back() += c;
    }
  }
  if (quoted) throw InputError(line.place + ": a quote is not closed; close it on this line");
  for (auto& field : fields) field = std::string(trim(field));
  if (separator == ' ') std::erase(fields, "");
  return fields;
}

/// The first separator that splits the line, beginning with the one that the heading has.
char separator_of(const FileLine& line, char of_heading = '\t') {
  for (const char separator : {of_heading, '\t', ';', '|', ','}) {
    if (fields_of(line, separator).size() > 1) return separator;
  }
  return ' ';
}

/// Where each column is, if `fields` are a heading. One that it lacks lies beyond any row.
std::optional<std::vector<std::size_t>> as_heading(Strings fields,
                                                   const std::vector<TableColumn>& columns) {
  for (auto& field : fields) {
    field = canonical_key(field);
    std::ranges::replace(field, ' ', '_');
  }
  std::vector<std::size_t> positions;
  for (const auto& [names, required] : columns) {
    const auto found = std::ranges::find_first_of(fields, names);
    if (found == fields.end() && required) return std::nullopt;
    positions.push_back(found == fields.end() ? SIZE_MAX
                                              : static_cast<std::size_t>(found - fields.begin()));
  }
  return positions;
}

}  // namespace

std::vector<FileLine> lines_of(const std::string& path, std::string text) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  for (auto at = text.find("\u00a0"); at != std::string::npos; at = text.find("\u00a0", at))
    text.replace(at, 2, " ");
  std::vector<FileLine> lines;
  std::istringstream stream(text);
  bool goes_on = false;
  int number = 0;
  for (std::string line; std::getline(stream, line);) {
    ++number;
    line.resize(std::min(line.find('#'), line.size()));
    while (!line.empty() && (line.back() == '\r' || line.back() == ' ')) line.pop_back();
    if (line.find_first_not_of(" \t,;|\"") == std::string::npos) continue;
    if (!goes_on) lines.push_back({fmt::format("{}:{}", path, number), ""});
    goes_on = line.back() == '\\';
    lines.back().text += goes_on ? line.substr(0, line.size() - 1) : line;
  }
  return lines;
}

std::optional<std::vector<TableRow>> rows_below_heading(std::span<const FileLine> lines,
                                                        const std::vector<TableColumn>& columns) {
  std::optional<std::vector<std::size_t>> positions;
  char of_heading = '\t';
  std::vector<TableRow> rows;
  for (const FileLine& line : lines) {
    const char separator = separator_of(line, of_heading);
    const Strings fields = fields_of(line, separator);
    // Files that were joined have a heading each.
    if (auto heading = as_heading(fields, columns)) {
      positions = std::move(heading);
      if (separator != ' ') of_heading = separator;
    } else if (positions) {
      TableRow& row = rows.emplace_back(TableRow{line.place, {}});
      for (const auto at : *positions) row.fields.push_back(at < fields.size() ? fields[at] : "");
    }
  }
  return positions ? std::optional(std::move(rows)) : std::nullopt;
}

std::vector<TableRow> rows_in_order(std::span<const FileLine> lines, std::size_t columns) {
  std::vector<TableRow> rows;
  for (const FileLine& line : lines) {
    rows.push_back({line.place, fields_of(line, separator_of(line))});
    rows.back().fields.resize(columns);
  }
  return rows;
}

}  // namespace fabricmark
