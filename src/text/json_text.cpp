#include "text/json_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace fabricmark {
namespace {

constexpr std::string_view blanks = " \t\r\n";

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Of the string that starts `text`, with its quotes.
std::size_t string_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

/// Of the comment or no-break space that starts `text`, or 0. An open /* is left to be refused.
std::size_t filler_length(std::string_view text) {
  if (text.starts_with("//") || text.starts_with('#'))
    return std::min(text.find_first_of("\r\n"), text.size());
  if (text.starts_with("/*")) {
    const auto end = text.find("*/", 2);
    return end == std::string::npos ? 0 : end + 2;
  }
  return text.starts_with("\u00a0") ? 2 : 0;
}

/// A string, a comment that is never closed, or else one character.
std::size_t piece_length(std::string_view text) {
  if (text.starts_with('"')) return string_length(text);
  return text.starts_with("/*") ? text.size() : 1;
}

}  // namespace

std::string as_strict_json(std::string text) {
  std::size_t comma = std::string::npos;
  bool after_value = false;
  for (std::size_t at = 0; at < text.size();) {
    const auto rest = std::string_view(text).substr(at);
    if (const auto filler = filler_length(rest)) {
      std::fill_n(&text[at], filler, ' ');
      at += filler;
      continue;
    }
    for (const std::string_view word : {"true", "false", "null"}) {
      if (std::tolower(static_cast<unsigned char>(rest[0])) == word[0] &&
          lower_case(rest.substr(0, word.size())) == word) {
        std::copy(word.begin(), word.end(), &text[at]);
      }
    }
    if (const char c = rest[0]; blanks.find(c) == std::string::npos) {
      if ((c == '}' || c == ']') && comma != std::string::npos) text[comma] = ' ';
      comma = c == ',' && after_value ? at : std::string::npos;
      after_value = std::string_view("{[,:").find(c) == std::string::npos;
    }
    at += piece_length(rest);
  }
  return text;
}

std::string explain_slip(std::string_view text, std::size_t offset) {
  const auto start = std::min(text.find_first_not_of(" \t\r\n,:", offset), text.size());
  const auto rest = text.substr(start);
  if (rest.empty()) return "it ends before its brackets are closed; is it cut short?";
  if (rest.starts_with("/*")) return "this comment is never closed; end it with */";
  for (const std::string_view quote : {"'", "\u2018", "\u2019", "\u201c", "\u201d", "\u201e"}) {
    if (rest.starts_with(quote))
      return fmt::format("{} is not the quote that JSON uses; write \" in its place", quote);
  }
  const auto before = trim(text.substr(0, start));
  if (before.empty()) return R"(a scenario starts with {, as in {"pattern": "ring"})";
  if (start > 1 && text[start - 1] == ',' && is_digit(text[start - 2]) && is_digit(rest[0])) {
    return "a comma stands in a number; write 1.5 for a fraction, 1000 for a thousand, or [1, 5] "
           "for a sweep";
  }
  if (rest[0] == '"') {
    const auto quoted = rest.substr(0, string_length(rest));
    if (quoted.find_first_of("\r\n") != std::string::npos)
      return "this string is not closed on its line; add \"";
    const bool follows_value =
        !before.empty() && std::string_view("{[,:").find(before.back()) == std::string::npos;
    return follows_value ? "a comma or colon is missing before this; add it" : "";
  }
  if (std::isalnum(static_cast<unsigned char>(rest[0])) == 0 && rest[0] != '.') return "";

  // The parser has taken the 64 of 64k.
  const auto word_start = text.find_last_of("{[,:\"}]\r\n", start - 1) + 1;
  const auto word =
      trim(text.substr(word_start, text.find_first_of(",:\"}]\r\n", start) - word_start));
  return fmt::format("{0} needs quotes, or a comma is missing; write \"{0}\"", word.substr(0, 80));
}

void TextPosition::move_to(std::size_t offset) {
  for (; offset_ < std::min(offset, text_.size()); ++offset_) {
    const char c = text_[offset_];
    const bool continues_character = (c & 0xc0) == 0x80;
    if (c == '\n' || (c == '\r' && !text_.substr(offset_).starts_with("\r\n"))) {
      ++line_;
      column_ = 1;
    } else if (!continues_character) {
      ++column_;
    }
  }
}

}  // namespace fabricmark
