#include "base/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"

namespace fabricmark {
namespace {

struct Unit {
  /// A unit that is read may have several spellings, with commas between them.
  std::string_view name;
  std::int64_t factor;
};

constexpr Nanos minute = 60 * second;
constexpr Nanos hour = 60 * minute;
/// From here on, a double would round the last digits.
constexpr std::int64_t first_inexact = std::int64_t{1} << 53;

constexpr auto count_units = std::to_array<Unit>({{"", 1}});
constexpr auto byte_units = std::to_array<Unit>(
    {{",b,byte,bytes", 1}, {"k,ki,kib", kibibyte}, {"m,mi,mib", mebibyte}, {"g,gi,gib", gibibyte}});
constexpr auto time_units = std::to_array<Unit>({{"ns", 1},
                                                 {"us,\u00b5s,\u03bcs,usec", microsecond},
                                                 {"ms,msec", millisecond},
                                                 {",s,sec,secs,second,seconds", second},
                                                 {"m,min,mins,minute,minutes", minute},
                                                 {"h,hour,hours", hour},
                                                 {"d,day,days", 24 * hour}});

constexpr auto written_byte_units =
    std::to_array<Unit>({{"GiB", gibibyte}, {"MiB", mebibyte}, {"KiB", kibibyte}, {"B", 1}});
constexpr auto written_time_units = std::to_array<Unit>({{"h", hour},
                                                         {"min", minute},
                                                         {"s", second},
                                                         {"ms", millisecond},
                                                         {"us", microsecond},
                                                         {"ns", 1}});

void refuse_comma(std::string_view text) {
  if (text.find(',') == std::string_view::npos) return;
  throw InputError(
      fmt::format("\"{}\" has a comma, which could mark a fraction, thousands or a list; write "
                  "1.5, 1000, or a list of values",
                  text));
}

std::int64_t parse_quantity(std::string_view text, std::span<const Unit> units,
                            std::string_view what, std::string_view examples) {
  const auto refuse = [&](std::string_view cause) {
    return InputError(fmt::format("\"{}\" is {}; write it like {}", text, cause, examples));
  };
  const auto body = trim(text);
  refuse_comma(body);
  double number = 0;
  const auto [rest, error] = std::from_chars(body.data(), body.data() + body.size(), number);
  if (error != std::errc{} || !std::isfinite(number)) throw refuse(fmt::format("not {}", what));
  const auto name = lower_case(trim(body.substr(static_cast<std::size_t>(rest - body.data()))));
  const auto unit = std::ranges::find_if(
      units, [&](const Unit& u) { return std::ranges::count(split(u.name, ','), name) > 0; });
  if (unit == units.end()) throw refuse(fmt::format("not {}", what));
  if (unit->factor == 1 && number < 1000 && body.ends_with(".000"))
    throw refuse("ambiguous, since its point could mark thousands");
  const long double value = static_cast<long double>(number) * unit->factor;
  if (std::abs(value) >= first_inexact) throw refuse("too large");
  if (std::abs(value - std::round(value)) > std::abs(value) * 1e-15L) {
    throw refuse("not a whole amount");
  }
  return std::llround(value);
}

std::string in_largest_whole_unit(std::int64_t value, std::span<const Unit> units) {
  const auto unit = std::find_if(units.begin(), units.end(),
                                 [&](const Unit& u) { return value % u.factor == 0; });
  return fmt::format("{}{}", value / unit->factor, unit->name);
}

}  // namespace

std::int64_t parse_count(std::string_view text) {
  const auto body = lower_case(trim(text));
  if (body.starts_with("0x")) {
    std::int64_t value = 0;
    const char* end = body.data() + body.size();
    const auto [rest, error] = std::from_chars(body.data() + 2, end, value, 16);
    if (error == std::errc{} && rest == end && value >= 0 && value < first_inexact) return value;
  }
  return parse_quantity(text, count_units, "a whole number", "4 or 0x8001");
}

std::int64_t parse_bytes(std::string_view text) {
  const auto body = lower_case(trim(text));
  if (body.ends_with("kb") || body.ends_with("mb") || body.ends_with("gb")) {
    throw InputError(fmt::format(
        "\"{}\" could count in 1000s or in 1024s; write KiB, MiB or GiB, or a number of bytes",
        text));
  }
  return parse_quantity(text, byte_units, "a size", "4096, 64KiB or 1MiB");
}

Nanos parse_duration(std::string_view text) {
  return parse_quantity(text, time_units, "a duration", "500ms, 10s or 2min");
}

double parse_share(std::string_view text) {
  const auto body = trim(text);
  refuse_comma(body);
  double percent = 0;
  const auto [rest, error] = std::from_chars(body.data(), body.data() + body.size(), percent);
  const auto unit = trim(body.substr(static_cast<std::size_t>(rest - body.data())));
  if (error != std::errc{} || !(percent >= 0 && percent < 100) ||
      (unit != "%" && !(unit.empty() && percent == 0))) {
    throw InputError(
        fmt::format("\"{}\" is not a share below 100%; write it like 0 or 0.1%", text));
  }
  return percent / 100;
}

std::string format_bytes(std::int64_t bytes) {
  return bytes == 0 ? "0B" : in_largest_whole_unit(bytes, written_byte_units);
}

std::string format_duration(Nanos span) {
  return span == 0 ? "0s" : in_largest_whole_unit(span, written_time_units);
}

std::string format_figure(double figure) {
  if (figure == 0) return "0";
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(figure))));
  return fmt::format("{:.{}f}", figure, std::clamp(3 - magnitude, 0, 12));
}

std::string format_rough_bytes(WideCount bytes) {
  for (const Unit& unit : written_byte_units) {
    if (unit.factor > 1 && bytes >= unit.factor) {
      return fmt::format("{:.1f} {}", static_cast<double>(bytes) / static_cast<double>(unit.factor),
                         unit.name);
    }
  }
  return fmt::format("{} B", bytes);
}

std::string format_rough_duration(Nanos span) {
  const Nanos rounded = std::max<Nanos>(span, 0) + second / 2;
  if (rounded >= hour) return fmt::format("{} h {} min", rounded / hour, rounded % hour / minute);
  if (rounded >= minute) {
    return fmt::format("{} min {} s", rounded / minute, rounded % minute / second);
  }
  return fmt::format("{} s", rounded / second);
}

std::string format_utc(Nanos since_epoch, const char* pattern) {
  const std::time_t seconds = since_epoch / second;
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  std::array<char, 128> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern, &parts)};
}

}  // namespace fabricmark
