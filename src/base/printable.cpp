#include "base/printable.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace fabricmark {
namespace {

struct CodePoint {
  std::uint32_t value{};
  /// The length counts bytes, and is 0 where the text is not UTF-8.
  std::size_t length{};
};

CodePoint first_code_point(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) return {lead, 1};
  if (length == 1 || length > 4 || length > text.size()) return {};
  std::uint32_t value = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return {};
    value = (value << 6) | (next & 0x3f);
  }
  constexpr std::array<std::uint32_t, 5> least{0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
  if (value < least[length] || value > 0x10ffff || is_surrogate) return {};
  return {value, length};
}

bool is_control(std::uint32_t value) {
  constexpr std::array<std::pair<std::uint32_t, std::uint32_t>, 5> ranges{
      {{0, 0x1f}, {0x7f, 0x9f}, {0x2028, 0x202e}, {0x2066, 0x2069}, {0xfffe, 0xffff}}};
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return value >= range.first && value <= range.second; });
}

std::string spelt_out(std::string_view text, bool keep_line_feeds) {
  std::string safe;
  while (!text.empty()) {
    const auto [value, length] = first_code_point(text);
    if (length > 0 && (!is_control(value) || (value == '\n' && keep_line_feeds))) {
      safe += text.substr(0, length);
    } else if (value == '\n' || value == '\r' || value == '\t') {
      safe += value == '\n' ? "\\n" : value == '\r' ? "\\r" : "\\t";
    } else if (length > 1) {
      safe += fmt::format("\\u{:04x}", value);
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

}  // namespace

std::string printable(std::string_view text) { return spelt_out(text, false); }
std::string printable_lines(std::string_view text) { return spelt_out(text, true); }

}  // namespace fabricmark
