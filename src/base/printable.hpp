#pragma once

// Text from users, files and devices, made safe to show.

#include <fmt/core.h>

#include <cstdio>
#include <string>
#include <string_view>
#include <utility>

namespace fabricmark {

/// Spells out, as in \n or \x1b, whatever a terminal would act on or XML forbids: control
/// characters, marks that reorder text, and bytes that are not UTF-8.
std::string printable(std::string_view text);

/// Does as `printable`, but keeps line feeds.
std::string printable_lines(std::string_view text);

/// Formats exactly one line with its line feed, whatever the arguments hold.
template <class... Arguments>
std::string format_line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return printable(fmt::format(format, std::forward<Arguments>(arguments)...)) + '\n';
}

template <class... Arguments>
void print_line(std::FILE* out, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  fmt::print(out, "{}", format_line(format, std::forward<Arguments>(arguments)...));
}

}  // namespace fabricmark
