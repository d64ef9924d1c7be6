#pragma once

// The lines of a host file or a topology, and the one reader of the tables that they may form.

#include <span>

#include "base/text.hpp"

namespace fabricmark {

struct FileLine {
  /// The line's place is written PATH:NUMBER.
  std::string place;
  std::string text;
};

/// The lines of a text, without comments and blank lines. One that ends in a backslash goes on.
/// The file has `lines_before` more above the text.
std::vector<FileLine> lines_of(const std::string& path, const std::string& text,
                               int lines_before = 0);

/// Turns the line breaks in a spreadsheet's quoted cells into blanks. Rows keep their numbers.
std::string with_rows_on_one_line(const std::string& text);

/// Splits at blanks outside square brackets, but keeps KEY = VALUE together as KEY=VALUE.
Strings words_and_assignments(std::string_view line);

/// A column of a table.
struct TableColumn {
  /// What a heading may call it, the likeliest first. Only letters and digits count, and "name",
  /// "number" or "id" may follow. The second of two equal titles counts as if a 2 followed it.
  Strings names;
  bool required{};
};

struct TableRow {
  std::string place;
  /// There is a field for each column that was asked for, which is empty where the row has none.
  Strings fields;
  /// The row has so many cells in all, where it is below a heading.
  std::size_t cells{};
};

/// The rows below the first heading that has all required columns, or nullopt if there is no such
/// heading. What stands above it is a title.
std::optional<std::vector<TableRow>> rows_below_heading(std::span<const FileLine> lines,
                                                        const std::vector<TableColumn>& columns);

/// The rows of a table that has no heading, each with all of its fields.
std::vector<TableRow> rows_in_order(std::span<const FileLine> lines);

}  // namespace fabricmark
