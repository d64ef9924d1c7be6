#include "cluster/mpi_session.hpp"

#include <fmt/core.h>
#include <mpi.h>

#include <chrono>
#include <cstdlib>
#include <future>
#include <thread>

#include "base/units.hpp"
#include "cluster/head_link.hpp"
#include "cluster/mpi_network.hpp"
#include "host/machine.hpp"

namespace fabricmark {
namespace {

using std::chrono::seconds;

constexpr seconds finish_deadline{60};

/// Ends the process unless it is destroyed in time. MPI's start and end cannot be polled.
class Watchdog {
 public:
  Watchdog(std::chrono::nanoseconds deadline, ExitStatus status, std::string message)
      : thread_([deadline, status, message = std::move(message), disarmed = disarm_.get_future()] {
          if (disarmed.wait_for(deadline) == std::future_status::ready) return;
          if (!message.empty()) print_error(message);
          std::_Exit(static_cast<int>(status));
        }) {}
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog() {
    disarm_.set_value();
    thread_.join();
  }

 private:
  std::promise<void> disarm_;
  std::thread thread_;
};

}  // namespace

MpiSession::MpiSession(const LauncherEnvironment& launch, Nanos launch_timeout) {
  const Nanos deadline = start_deadline(launch_timeout);
  prefer_management_network(launch, deadline);
  // The head or rank 0 speaks first, and the launcher then ends the rest.
  const Watchdog watchdog(
      std::chrono::nanoseconds(deadline) + seconds(launch.rank == 0 && !has_head() ? 0 : 15),
      ExitStatus::could_not_run,
      fmt::format("MPI has not started on {} after {}; check that every rank was launched and that "
                  "the hosts reach each other, or raise --launch-timeout",
                  host_name(), format_duration(deadline)));
  int granted = 0;
  if (MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted) != MPI_SUCCESS) {
    throw RunError("MPI did not start; see the launcher's messages");
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  description_ = describe_mpi();
}

void MpiSession::finish(ExitStatus status) {
  std::fflush(nullptr);
  const Watchdog watchdog(finish_deadline, status, "");
  MPI_Finalize();
}

void MpiSession::abort(ExitStatus status) {
  std::fflush(nullptr);
  const Watchdog watchdog(finish_deadline, status, "");
  MPI_Abort(MPI_COMM_WORLD, static_cast<int>(status));
  std::_Exit(static_cast<int>(status));
}

}  // namespace fabricmark
