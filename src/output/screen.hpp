#pragma once

// Lines for a person to read: wrapped to the width of a terminal, and coloured on one.

#include <cstdio>

#include "base/text.hpp"
#include "model/findings.hpp"

namespace fabricmark {

inline constexpr std::size_t screen_width = 120;

struct TextStyle {
  bool verbose{};
  bool colour{};
};

/// Whether `out` is a terminal, and neither NO_COLOR nor TERM=dumb forbids colour.
bool takes_colour(std::FILE* out);

enum class Colour : std::int8_t { none, green, yellow, red };
Colour colour_of(Verdict verdict);

/// Counts the characters of UTF-8 text.
std::size_t columns_of(std::string_view text);

/// Breaks a text at blanks into lines of at most `width` columns. What stands in backquotes stays
/// on one line if it can. A longer word is broken after a comma, and else anywhere.
Strings wrap_text(std::string_view text, std::size_t width);

/// All text that it prints is made printable first.
class Screen {
 public:
  /// The width of the titles of the host lists and of what follows them.
  static constexpr std::size_t title_width = 13;

  Screen(std::FILE* out, TextStyle style) : out_(out), style_(style) {}

  bool verbose() const { return style_.verbose; }

  void blank_line() const;
  void word(std::string_view text, Colour colour) const;
  /// Prints a wrapped text, whose later lines are indented a little.
  void line(std::string_view text) const;
  /// Prints `title` in a column of `width`, and beside it each text that is not empty, wrapped.
  void item(std::string_view title, const Strings& texts, Colour colour = Colour::none,
            std::size_t width = title_width) const;
  /// Does as `item` with lines that must stay whole, such as commands to paste.
  void unwrapped(std::string_view title, const Strings& lines, Colour colour = Colour::none,
                 std::size_t width = title_width) const;

 private:
  std::FILE* out_;
  TextStyle style_;
};

}  // namespace fabricmark
