#include "output/text_lines.hpp"

#include <fmt/core.h>

#include <cctype>
#include <set>
#include <utility>

#include "base/printable.hpp"
#include "base/units.hpp"

namespace fabricmark {

TextLines::TextLines(std::FILE* out, const RunHeader& header) : out_(out), header_(header) {
  std::set<std::string> names;
  for (const auto& endpoint : header.endpoints) names.insert(endpoint.name());
  names_are_unique_ = names.size() == header.endpoints.size();
}

std::string TextLines::label(Rank rank) const {
  const auto name = header_.endpoints.at(rank).name();
  return names_are_unique_ ? name : fmt::format("{} (rank {})", name, rank);
}

void TextLines::print(const std::string& text) const {
  fmt::print(out_, "{}", printable_lines(text));
}

void TextLines::item(std::string_view title, const Strings& lines, std::string_view indent) const {
  for (const auto& line : lines) {
    print_line(out_, "{}{:<{}}{}", indent, std::exchange(title, ""), 14 - indent.size(), line);
  }
}

std::string upper_case(std::string_view word) {
  std::string upper(word);
  for (char& letter : upper) letter = static_cast<char>(std::toupper(letter));
  return upper;
}

std::string figure(std::optional<double> value) { return value ? format_figure(*value) : "none"; }

std::string percent(WideCount part, WideCount whole) {
  if (part == whole) return "100%";
  const double share = 100 * static_cast<double>(part) / static_cast<double>(whole);
  // Rounding must not make nearly all look like all.
  return format_figure(part < whole ? std::min(share, 99.99) : share) + "%";
}

Strings first_few(Strings lines, std::string_view flags, std::size_t most, std::size_t total) {
  total = std::max(total, lines.size());
  lines.resize(std::min(lines.size(), most));
  if (total > lines.size())
    lines.push_back(fmt::format("and {} more; `show {}` lists them", total - lines.size(), flags));
  return lines;
}

}  // namespace fabricmark
