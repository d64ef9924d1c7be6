#include "output/screen.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/printable.hpp"

namespace fabricmark {
namespace {

bool begins_a_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) != 0x80; }

/// Returns how many bytes of `text` fit in `width` columns.
std::size_t bytes_that_fit(std::string_view text, std::size_t width) {
  std::size_t columns = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (begins_a_character(text[at]) && ++columns > width) return at;
  }
  return text.size();
}

/// Returns the length of the first line of a text of which only `fit` bytes have room.
std::size_t place_to_break(std::string_view text, std::size_t fit) {
  std::size_t blank = 0;
  std::size_t blank_outside_quotes = 0;
  bool quoted = false;
  for (std::size_t at = 0; at <= fit; ++at) {
    if (text[at] == '`') quoted = !quoted && text.find('`', at + 1) != std::string_view::npos;
    if (text[at] != ' ') continue;
    blank = at;
    if (!quoted) blank_outside_quotes = at;
  }
  if (blank_outside_quotes > 0) return blank_outside_quotes;
  if (blank > 0) return blank;
  const auto comma = text.rfind(',', fit - 1);
  return comma == std::string_view::npos ? fit : comma + 1;
}

std::string in_colour(const std::string& text, Colour colour) {
  switch (colour) {
    case Colour::green: return "\x1b[32m" + text + "\x1b[0m";
    case Colour::yellow: return "\x1b[33m" + text + "\x1b[0m";
    case Colour::red: return "\x1b[1;31m" + text + "\x1b[0m";
    case Colour::none: break;
  }
  return text;
}

}  // namespace

bool takes_colour(std::FILE* out) {
  return isatty(fileno(out)) != 0 && environment("NO_COLOR").empty() &&
         environment("TERM") != "dumb";
}

Colour colour_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::pass: return Colour::green;
    case Verdict::warn:
    case Verdict::incomplete: return Colour::yellow;
    case Verdict::fail: return Colour::red;
    case Verdict::skipped: break;
  }
  return Colour::none;
}

std::size_t columns_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, begins_a_character));
}

Strings wrap_text(std::string_view text, std::size_t width) {
  Strings lines;
  while (!text.empty()) {
    const auto fit = bytes_that_fit(text, width);
    const auto length = fit == text.size() ? fit : place_to_break(text, fit);
    lines.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(text.find_first_not_of(' ', length), text.size()));
  }
  return lines;
}

void Screen::blank_line() const { fmt::print(out_, "\n"); }

void Screen::word(std::string_view text, Colour colour) const {
  fmt::print(out_, "{}\n", in_colour(printable(text), style_.colour ? colour : Colour::none));
}

void Screen::line(std::string_view text) const {
  const char* indent = "";
  const auto safe = printable(text);
  const bool fits = columns_of(safe) <= screen_width;
  for (const auto& piece : fits ? Strings{safe} : wrap_text(safe, screen_width - 2))
    fmt::print(out_, "{}{}\n", std::exchange(indent, "  "), piece);
}

void Screen::item(std::string_view title, const Strings& texts, Colour colour,
                  std::size_t width) const {
  Strings lines;
  const auto taken = std::min(std::max(width, columns_of(title) + 1), screen_width / 2);
  for (const auto& text : texts) {
    for (auto& piece : wrap_text(printable(text), screen_width - taken))
      lines.push_back(std::move(piece));
  }
  unwrapped(title, lines, colour, width);
}

void Screen::unwrapped(std::string_view title, const Strings& lines, Colour colour,
                       std::size_t width) const {
  auto margin = printable(title);
  const auto used = columns_of(margin);
  if (used > 0) width = std::max(width, used + 1);
  if (style_.colour && used > 0) margin = in_colour(margin, colour);
  margin.append(width - used, ' ');
  for (const auto& each : lines) {
    if (!each.empty())
      fmt::print(out_, "{}{}\n", std::exchange(margin, std::string(width, ' ')), printable(each));
  }
}

}  // namespace fabricmark
