#pragma once

// This folder has what every other may use: text, units, ranges, errors, clocks and owned handles.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"

namespace fabricmark {

using Strings = std::vector<std::string>;
using StringMap = std::map<std::string, std::string>;

inline constexpr std::string_view decimal_digits = "0123456789";

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::string replaced(std::string_view text, std::string_view from, std::string_view to);
/// Replaces the no-break spaces that text has when it is pasted from a web page.
std::string without_no_break_spaces(std::string_view text);

/// Splits at each `separator` outside square brackets, and trims the pieces.
Strings split(std::string_view text, char separator);
Strings split_lines(const std::string& text);
Strings split_words(const std::string& text);
std::string join(const Strings& pieces, std::string_view separator = ", ");

/// Reads a number that has decimal digits and nothing else.
std::optional<std::int64_t> whole_number(std::string_view text);

/// Reads a finite number that fills the text, in any notation.
std::optional<double> number_in(std::string_view text);

/// Writes "1 flow" or "2 flows".
std::string counted(WideCount count, std::string_view noun);

/// Orders mlx5_2 before mlx5_10.
bool natural_less(std::string_view left, std::string_view right);

/// The candidate that `word` most likely misspells.
std::optional<std::string> nearest(std::string_view word, const Strings& candidates);

/// A remedy for an unknown `word`: `did you mean "ring"?`, or the choices.
std::string suggest(std::string_view word, const Strings& candidates);

/// The value of an environment variable, or an empty text if it is not set.
std::string environment(const char* name);

/// The command as one would type it into a shell.
std::string shell_line(const Strings& words);

/// Spells a key as the settings do: trimmed, in lower case, and with _ for -.
std::string canonical_key(std::string_view key);

}  // namespace fabricmark
