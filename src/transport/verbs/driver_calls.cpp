#include "transport/verbs/driver_calls.hpp"

#include <fmt/core.h>

#include <atomic>
#include <mutex>
#include <utility>

#include "base/text.hpp"
#include "base/units.hpp"
#include "gpu/background_call.hpp"

namespace fabricmark {
namespace {

constexpr Nanos driver_look_period = 5 * millisecond;

std::atomic<std::int64_t> driver_progress = 0;

struct DriverHangs {
  std::mutex mutex;
  StringMap by_device;
};

/// It is never destroyed, since a thread that was left behind may wake at any time.
DriverHangs& driver_hangs() {
  static auto* const hangs = new DriverHangs;
  return *hangs;
}

}  // namespace

void note_driver_progress() { driver_progress.fetch_add(1, std::memory_order_relaxed); }

std::string driver_hang(const std::string& device) {
  const std::lock_guard guard(driver_hangs().mutex);
  return driver_hangs().by_device[device];
}

void call_driver(const std::string& device, const DriverWait& wait, std::function<void()> calls) {
  if (const auto hang = driver_hang(device); !hang.empty()) throw DeviceError(hang);
  auto result = call_in_background(std::move(calls));
  // It counts looks and not time, so that a job that was suspended does not blame the driver.
  std::int64_t seen = driver_progress;
  for (Nanos still = 0; still < wait.patience; still += driver_look_period) {
    if (returns_within(result, driver_look_period)) return result.get();
    wait.keep_alive();
    if (const std::int64_t now = driver_progress; std::exchange(seen, now) != now) still = 0;
  }
  const auto hang = fmt::format("a call to the driver of {} did not return within {}", device,
                                format_duration(wait.patience));
  const std::lock_guard guard(driver_hangs().mutex);
  driver_hangs().by_device[device] = hang;
  throw DeviceError(hang);
}

}  // namespace fabricmark
