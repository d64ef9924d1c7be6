#include "output/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/units.hpp"

namespace fabricmark {
namespace {

/// Keeps three digits, and drops the zeros that end a fraction.
std::string in_three_digits(double value) {
  if (value == 0 || std::abs(value) >= 100) return fmt::format("{:.0f}", value);
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value))));
  auto text = fmt::format("{:.{}f}", value, 2 - magnitude);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

/// `value` is in the first of `units`, each of which is a thousand times the one before.
std::string in_fitting_unit(double value, std::span<const char* const> units) {
  std::size_t unit = 0;
  for (; unit + 1 < units.size() && std::abs(value) >= 999.95; ++unit) value /= 1000;
  if (unit == 0 && std::abs(value) < 1) return in_three_digits(value) + " " + units[0];
  return fmt::format("{:.{}f} {}", value, std::abs(value) < 9.995 ? 2 : 1, units[unit]);
}

}  // namespace

std::string format_gbps(std::optional<double> gbps) {
  constexpr std::array units{"b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s", "Pb/s"};
  return gbps ? in_fitting_unit(*gbps * 1e9, units) : "none";
}

std::string format_gbps_in_bytes(std::optional<double> gbps) {
  constexpr std::array units{"B/s", "kB/s", "MB/s", "GB/s", "TB/s", "PB/s"};
  return gbps ? in_fitting_unit(*gbps * 1e9 / 8, units) : "none";
}

std::string format_mops(std::optional<double> mops) {
  constexpr std::array units{"op/s", "kop/s", "Mop/s", "Gop/s", "Top/s"};
  if (!mops) return "none";
  const double ops = *mops * 1e6;
  return ops < 999.5 ? in_three_digits(ops) + " op/s" : in_fitting_unit(ops, units);
}

std::string format_micros(std::optional<double> microseconds) {
  constexpr std::array units{"us", "ms", "s"};
  return microseconds ? in_fitting_unit(*microseconds, units) : "none";
}

std::string format_share(std::optional<double> share) {
  if (!share) return "none";
  if (*share > 0.999 && *share < 1) return fmt::format("{:.2f}%", std::min(100 * *share, 99.99));
  return in_three_digits(100 * *share) + "%";
}

std::string format_factor(std::optional<double> factor) {
  return factor ? fmt::format("{:.{}f}x", *factor, *factor < 99 ? 2 : 0) : "none";
}

std::string at_least(bool is_lower_bound, const std::string& figure) {
  return is_lower_bound && !figure.empty() ? ">=" + figure : figure;
}

std::string format_in_unit(std::optional<double> value, const std::string& unit) {
  if (!value) return "none";
  if (unit == "Gb/s") return format_gbps(value);
  if (unit == "Mop/s") return format_mops(value);
  if (unit == "us") return format_micros(value);
  if (unit == "%") return format_share(*value / 100);
  const auto number =
      *value == std::floor(*value) ? fmt::format("{:.0f}", *value) : format_figure(*value);
  return unit.empty() ? number : number + " " + unit;
}

}  // namespace fabricmark
