#include "text/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "base/error.hpp"

namespace fabricmark {
namespace {

/// Splits outside quotes and square brackets.
Strings fields_of(const FileLine& line, char separator) {
  Strings fields(1);
  bool quoted = false;
  int depth = 0;
  for (std::size_t at = 0; at < line.text.size(); ++at) {
    const char c = line.text[at];
    if (!quoted) depth += c == '[' ? 1 : c == ']' ? -1 : 0;
    if (c == '"' && quoted && line.text[at + 1] == '"') {
      fields.back() += line.text[++at];
    } else if (c == '"') {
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

/// "HCA Name", "hca_name" and "HCA" are one title.
std::string title_key(const std::string& title) {
  auto key = lower_case(title);
  std::erase_if(key, [](unsigned char c) { return std::isalnum(c) == 0; });
  for (const std::string_view ending : {"name", "number", "id"}) {
    if (key != ending && key.ends_with(ending)) return key.substr(0, key.size() - ending.size());
  }
  return key;
}

/// Maps each title's key to the column that it names, and to its place among all the names.
using TitleIndex = std::map<std::string, std::pair<std::size_t, std::size_t>>;

TitleIndex index_titles(const std::vector<TableColumn>& columns) {
  TitleIndex titles;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    for (const auto& name : columns[column].names)
      titles.emplace(title_key(name), std::pair(column, titles.size()));
  }
  return titles;
}

/// Where each column is, if `fields` are a heading. One that it lacks lies beyond any row.
std::optional<std::vector<std::size_t>> as_heading(const Strings& fields,
                                                   const std::vector<TableColumn>& columns,
                                                   const TitleIndex& titles) {
  std::vector<std::size_t> positions(columns.size(), SIZE_MAX);
  auto best = positions;
  std::set<std::string> seen;
  for (std::size_t at = 0; at < fields.size(); ++at) {
    const auto key = title_key(fields[at]);
    const auto title = titles.find(seen.insert(key).second ? key : key + "2");
    if (title == titles.end()) continue;
    const auto [column, order] = title->second;
    if (order >= best[column]) continue;
    best[column] = order;
    positions[column] = at;
  }
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (columns[column].required && positions[column] == SIZE_MAX) return std::nullopt;
  }
  return positions;
}

/// A cell may hold a # too, as in leaf#1, Rack #2, Port # and any quoted text.
std::size_t find_comment(const std::string& line) {
  bool quoted = false;
  const auto first = line.find_first_not_of(" \t");
  for (auto at = first; at < line.size(); ++at) {
    if (line[at] == '"') quoted = !quoted;
    if (line[at] != '#' || quoted) continue;
    const bool follows_blank = at > first && (line[at - 1] == ' ' || line[at - 1] == '\t');
    const bool is_in_cell = line.find_first_of("0123456789,;|\t", at) == at + 1;
    if (at == first || (follows_blank && !is_in_cell)) return at;
  }
  return line.size();
}

}  // namespace

std::vector<FileLine> lines_of(const std::string& path, const std::string& text, int lines_before) {
  std::vector<FileLine> lines;
  bool goes_on = false;
  int number = lines_before;
  for (auto& line : split_lines(text)) {
    ++number;
    line.resize(find_comment(line));
    while (!line.empty() && line.back() == ' ') line.pop_back();
    if (line.find_first_not_of(" \t,;|\"") == std::string::npos) continue;
    if (!goes_on) lines.push_back({fmt::format("{}:{}", path, number), ""});
    goes_on = line.back() == '\\';
    lines.back().text += goes_on ? line.substr(0, line.size() - 1) : line;
  }
  return lines;
}

std::string with_rows_on_one_line(const std::string& text) {
  const auto is_border = [&](std::size_t at) {
    return at >= text.size() ||
           std::string_view(",;|\t\n").find(text[at]) != std::string_view::npos;
  };
  std::string joined;
  std::size_t breaks = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto end = at;
    if (text[at] == '"' && (at == 0 || is_border(at - 1))) {
      end = text.find('"', at + 1);
      while (end != std::string::npos && text[end + 1] == '"') end = text.find('"', end + 2);
      if (end == std::string::npos || !is_border(end + 1)) end = at;
    }
    if (end > at) {
      const auto cell = std::string_view(text).substr(at, end + 1 - at);
      breaks += std::ranges::count(cell, '\n');
      joined += replaced(cell, "\n", " ");
      at = end;
    } else {
      joined.append(text[at] == '\n' ? 1 + std::exchange(breaks, 0) : 1, text[at]);
    }
  }
  return joined;
}

Strings words_and_assignments(std::string_view line) {
  Strings words;
  for (const auto& word : split(replaced(line, "\t", " "), ' ')) {
    const bool is_value =
        !words.empty() && words.back().ends_with('=') && word.find('=') == std::string::npos;
    if (is_value || (!words.empty() && word.starts_with('='))) {
      words.back() += word;
    } else if (!word.empty()) {
      words.push_back(word);
    }
  }
  return words;
}

std::optional<std::vector<TableRow>> rows_below_heading(std::span<const FileLine> lines,
                                                        const std::vector<TableColumn>& columns) {
  std::optional<std::vector<std::size_t>> positions;
  const TitleIndex titles = index_titles(columns);
  char of_heading = '\t';
  std::vector<TableRow> rows;
  for (const FileLine& line : lines) {
    const char separator = separator_of(line, of_heading);
    const Strings fields = fields_of(line, separator);
    // Files that were joined have a heading each. A single title may also be a cell of a row.
    auto heading = as_heading(fields, columns, titles);
    if (heading && (!positions || columns.size() > 1 || heading == positions)) {
      positions = std::move(heading);
      if (separator != ' ') of_heading = separator;
    } else if (positions) {
      TableRow& row = rows.emplace_back(TableRow{line.place, {}, fields.size()});
      for (const auto at : *positions) row.fields.push_back(at < fields.size() ? fields[at] : "");
    }
  }
  return positions ? std::optional(std::move(rows)) : std::nullopt;
}

std::vector<TableRow> rows_in_order(std::span<const FileLine> lines) {
  std::vector<TableRow> rows;
  for (const FileLine& line : lines)
    rows.push_back({line.place, fields_of(line, separator_of(line))});
  return rows;
}

}  // namespace fabricmark
