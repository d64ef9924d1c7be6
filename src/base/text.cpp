#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <sstream>

namespace fabricmark {
namespace {

/// The Damerau-Levenshtein distance, in its variant of optimal string alignment.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

/// Removes and returns a run of digits, or else one character.
std::string_view take_token(std::string_view& text) {
  const auto token =
      text.substr(0, std::max<std::size_t>(1, text.find_first_not_of(decimal_digits)));
  text.remove_prefix(token.size());
  return token;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string without_no_break_spaces(std::string_view text) {
  return replaced(replaced(replaced(text, "\u00a0", " "), "\u202f", " "), "\ufeff", " ");
}

Strings split(std::string_view text, char separator) {
  Strings pieces;
  std::size_t begin = 0;
  bool in_brackets = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '[') in_brackets = true;
    if (text[at] == ']') in_brackets = false;
    if (text[at] == separator && !in_brackets) {
      pieces.emplace_back(trim(text.substr(begin, at - begin)));
      begin = at + 1;
    }
  }
  pieces.emplace_back(trim(text.substr(begin)));
  return pieces;
}

Strings split_lines(const std::string& text) {
  Strings lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

Strings split_words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), std::istream_iterator<std::string>()};
}

std::string join(const Strings& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  if (text.find_first_not_of(decimal_digits) != std::string_view::npos) return std::nullopt;
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return {};
  return number;
}

std::optional<double> number_in(std::string_view text) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || rest != text.data() + text.size() || !std::isfinite(number))
    return std::nullopt;
  return number;
}

std::string counted(WideCount count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool natural_less(std::string_view left, std::string_view right) {
  while (!left.empty() && !right.empty()) {
    const auto a = take_token(left);
    const auto b = take_token(right);
    if (a == b) continue;
    const bool numbers = std::isdigit(static_cast<unsigned char>(a[0])) != 0 &&
                         std::isdigit(static_cast<unsigned char>(b[0])) != 0;
    return numbers && a.size() != b.size() ? a.size() < b.size() : a < b;
  }
  return !right.empty();
}

std::optional<std::string> nearest(std::string_view word, const Strings& candidates) {
  const auto lower = lower_case(word.substr(0, 256));
  std::optional<std::string> best;
  std::size_t least = std::clamp<std::size_t>(lower.size() / 3, 1, 3) + 1;
  for (const auto& candidate : candidates) {
    const auto distance = edit_distance(lower, lower_case(candidate));
    if (distance < least) {
      least = distance;
      best = candidate;
    }
  }
  return best;
}

std::string suggest(std::string_view word, const Strings& candidates) {
  if (const auto match = nearest(word, candidates)) {
    return fmt::format("did you mean \"{}\"?", *match);
  }
  constexpr std::ptrdiff_t most_listed = 16;
  if (std::ssize(candidates) <= most_listed) return "choose from " + join(candidates);
  return fmt::format("choose from {} and {} more",
                     join({candidates.begin(), candidates.begin() + most_listed}),
                     candidates.size() - most_listed);
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string shell_line(const Strings& words) {
  Strings quoted;
  for (const auto& word : words) {
    const bool plain = !word.empty() && std::all_of(word.begin(), word.end(), [](unsigned char c) {
      return std::isalnum(c) != 0 ||
             std::string_view("_-+=./:,@%").find(static_cast<char>(c)) != std::string_view::npos;
    });
    quoted.push_back(plain ? word : "'" + replaced(word, "'", "'\\''") + "'");
  }
  return join(quoted, " ");
}

std::string canonical_key(std::string_view key) {
  return replaced(lower_case(trim(key)), "-", "_");
}

}  // namespace fabricmark
