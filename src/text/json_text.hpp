#pragma once

// JSON as people write it, before and after the parser has seen it.

#include <string>
#include <string_view>

namespace fabricmark {

/// Turns comments, trailing commas and no-break spaces into blanks, and True into true. Nothing
/// moves, so an offset into the result is one into `text`.
std::string as_strict_json(std::string text);

/// What is wrong and how to mend it, for the usual slips; else empty. The parser took all before
/// `offset`, and failed on the token that follows.
std::string explain_slip(std::string_view text, std::size_t offset);

/// Lines and columns from 1, in characters, as editors count them.
class TextPosition {
 public:
  explicit TextPosition(std::string_view text) : text_(text) {}

  /// Only forwards.
  void move_to(std::size_t offset);
  int line() const { return line_; }
  int column() const { return column_; }

 private:
  std::string_view text_;
  std::size_t offset_ = 0;
  int line_ = 1;
  int column_ = 1;
};

}  // namespace fabricmark
