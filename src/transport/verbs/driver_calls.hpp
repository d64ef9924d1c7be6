#pragma once

// A driver whose firmware has stopped can keep a call for ever, and no signal ends the wait. So the
// calls that reach the kernel are made on a thread that can be left behind.

#include <functional>
#include <string>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace fabricmark {

/// An RDMA device is gone, cannot be opened, or does not answer.
class DeviceError : public RunError {
 public:
  using RunError::RunError;
};

/// How long the caller waits without a sign of progress, and what it does meanwhile.
struct DriverWait {
  /// The default is enough to open and query a device.
  Nanos patience = 10 * second;
  std::function<void()> keep_alive = [] {};
};

/// Runs `calls`, and passes on what it throws. If it makes no progress, throws a DeviceError, as
/// does every later use of the device. `calls` may then outlive the caller, so it must own all that
/// it uses.
void call_driver(const std::string& device, const DriverWait& wait, std::function<void()> calls);

/// Tells the waiting caller that a call has returned. Any thread may call it.
void note_driver_progress();

/// Says why the device was given up, or returns "" if no call to it has hung.
std::string driver_hang(const std::string& device);

}  // namespace fabricmark
