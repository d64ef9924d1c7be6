#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/arithmetic.hpp"
#include "base/clock.hpp"

namespace fabricmark {

inline constexpr std::int64_t kibibyte = 1024;
inline constexpr std::int64_t mebibyte = 1024 * kibibyte;
inline constexpr std::int64_t gibibyte = 1024 * mebibyte;

// The parsers throw an InputError that quotes the text and says how to write it.
std::int64_t parse_count(std::string_view text);
std::int64_t parse_bytes(std::string_view text);
Nanos parse_duration(std::string_view text);
/// "0.1%" gives 0.001.
double parse_share(std::string_view text);

// These two are exact: parsing the text gives the value back.
std::string format_bytes(std::int64_t bytes);
std::string format_duration(Nanos span);

// These round, for people to read.
std::string format_figure(double figure);
std::string format_rough_bytes(WideCount bytes);
std::string format_rough_duration(Nanos span);

/// Writes a time in UTC by a `pattern` of strftime.
std::string format_utc(Nanos since_epoch, const char* pattern = "%Y-%m-%dT%H:%M:%SZ");

constexpr double gigabits_per_second(double bytes, double seconds) {
  return bytes * 8 / seconds / 1e9;
}

}  // namespace fabricmark
