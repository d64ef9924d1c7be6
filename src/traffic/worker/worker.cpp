#include "traffic/worker/worker.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/error.hpp"
#include "base/units.hpp"
#include "host/machine.hpp"

namespace fabricmark {

Worker::Worker(WorkerContext& context, Cores cores, std::function<void()> loop)
    : context_(&context),
      loop_(std::move(loop)),
      thread_([this, cores = std::move(cores)] { run_loops(cores); }) {}

void Worker::run_loops(const Cores& cores) {
  pthread_setname_np(pthread_self(), "fm-worker");
  for (; loop_; wakes_.acquire()) {
    try {
      pin_thread(cores);
      std::exchange(loop_, {})();
    } catch (...) {
      failure_ = std::current_exception();
      loop_ = {};
    }
    finished_ = true;
  }
}

void Worker::run_next(WorkerContext& context, std::function<void()> loop) {
  context_ = &context;
  loop_ = std::move(loop);
  watched_since_ = monotonic_now();
  finished_ = false;
  wakes_.release();
}

Worker::~Worker() {
  context_->command = WorkerCommand::abandon;
  for (int waited = 0; !finished_; ++waited) {
    // Its queues and buffers cannot be freed under it, and the result file is already safe.
    if (waited == 10'000) {
      print_error("a worker on " + host_name() +
                  " is stuck in its driver; see that host's kernel log");
      std::_Exit(static_cast<int>(ExitStatus::could_not_run));
    }
    sleep_for(millisecond);
  }
  wakes_.release();
  thread_.join();
}

void Worker::check(Nanos patience) {
  if (finished_) {
    if (failure_) std::rethrow_exception(failure_);
    return;
  }
  const Nanos now = monotonic_now();
  // If this thread was away too, the whole process was suspended.
  if (now - std::exchange(last_check_, now) > patience / 2) watched_since_ = now;
  if (now - std::max(context_->heartbeat.load(), watched_since_) > patience) {
    throw RunError("a worker has not run for " + format_duration(patience) +
                   "; see the host's load and kernel log");
  }
}

}  // namespace fabricmark
