#pragma once

#include <algorithm>
#include <string_view>

namespace fabricmark {

/// The string, comment, bare word or single character that JSON text begins with. Reading a
/// scenario and masking its secrets both go by it, so they agree on where a comment ends.
inline std::string_view first_json_token(std::string_view text, bool has_comments = true) {
  if (has_comments && (text.starts_with("//") || text.starts_with('#')))
    return text.substr(0, text.find('\n'));
  if (has_comments && text.starts_with("/*"))
    return text.substr(0, std::min(text.find("*/", 2), text.size()) + 2);
  if (!text.starts_with('"')) {
    const auto end = text.find_first_of(has_comments ? " \t\r\n\":,{}[]/#" : " \t\r\n\":,{}[]");
    return text.substr(0, std::max<std::size_t>(1, end));
  }
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"' && text[at] != '\n') at += text[at] == '\\' ? 2 : 1;
  return text.substr(0, at + 1);
}

inline bool is_json_comment(std::string_view token) {
  return token.starts_with('#') || token.starts_with("//") || token.starts_with("/*");
}

}  // namespace fabricmark
