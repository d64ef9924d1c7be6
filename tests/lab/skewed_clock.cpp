// Preloaded, makes the monotonic clock SKEWED_CLOCK_SECONDS ahead and SKEWED_CLOCK_PPM fast.

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

constexpr std::int64_t second = 1'000'000'000;

double setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtod(text, nullptr) : 0;
}

}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto real =
      reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, "clock_gettime"));
  const int result = real(clock, time);
  if (result != 0 || clock != CLOCK_MONOTONIC) return result;
  const std::int64_t now = time->tv_sec * second + time->tv_nsec;
  static const std::int64_t first = now;
  static const double ahead = setting("SKEWED_CLOCK_SECONDS") * 1e9;
  static const double fast = setting("SKEWED_CLOCK_PPM") * 1e-6;
  const auto skewed =
      now + static_cast<std::int64_t>(ahead + static_cast<double>(now - first) * fast);
  *time = {skewed / second, skewed % second};
  return 0;
}
