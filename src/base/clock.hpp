#pragma once

#include <cstdint>
#include <ctime>

namespace fabricmark {

using Nanos = std::int64_t;

inline constexpr Nanos microsecond = 1'000;
inline constexpr Nanos millisecond = 1'000'000;
inline constexpr Nanos second = 1'000'000'000;

inline Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * second + time.tv_nsec;
}

inline Nanos monotonic_now() { return read_clock(CLOCK_MONOTONIC); }
inline Nanos wall_now() { return read_clock(CLOCK_REALTIME); }

/// A signal may end the sleep early.
inline void sleep_for(Nanos span) {
  if (span <= 0) return;
  const timespec time{span / second, span % second};
  nanosleep(&time, nullptr);
}

constexpr double to_seconds(Nanos span) { return static_cast<double>(span) / 1e9; }
constexpr double to_microseconds(Nanos span) { return static_cast<double>(span) / 1e3; }

}  // namespace fabricmark
