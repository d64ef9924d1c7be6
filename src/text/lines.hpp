#pragma once

// The lines of a topology file, and the table that they may form.

#include <span>

#include "base/text.hpp"

namespace fabricmark {

struct FileLine {
  /// PATH:NUMBER.
  std::string place;
  std::string text;
};

/// With plain line feeds and spaces. The fences of a pasted code block and Excel's line "sep=,"
/// become blank lines. Throws an InputError for a file that is not plain text.
std::string plain_text(const std::string& path, std::string_view text);

/// Without comments and blank lines. A line that ends in a backslash goes on.
std::vector<FileLine> lines_of(const std::string& path, std::string_view text);

/// A column of a table.
struct TableColumn {
  /// What a heading may call it, the likeliest first. Only letters and digits count, and "name",
  /// "number" or "id" may follow.
  Strings names;
  bool required{};
};

struct TableRow {
  std::string place;
  /// One for each column that was asked for, and empty where the row has none.
  Strings fields;
};

/// The rows below the first heading that has all required columns, or nullopt if there is no such
/// heading. What stands above it is a title.
std::optional<std::vector<TableRow>> rows_below_heading(std::span<const FileLine> lines,
                                                        const std::vector<TableColumn>& columns);

/// The rows of a table that has no heading, each with all of its fields.
std::vector<TableRow> rows_in_order(std::span<const FileLine> lines);

}  // namespace fabricmark
