#pragma once

#include <exception>
#include <functional>
#include <thread>

#include "host/cores.hpp"
#include "traffic/worker/worker_context.hpp"

namespace fabricmark {

/// A pinned thread that runs one timed loop. Destroying it abandons the loop.
class Worker {
 public:
  Worker(WorkerContext& context, Cores cores, std::function<void()> loop);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  bool finished() const { return finished_; }
  /// Throws what the loop threw, or a RunError if it has not turned for `patience`.
  void check(Nanos patience);

 private:
  WorkerContext& context_;
  std::exception_ptr failure_;
  std::atomic<bool> finished_ = false;
  Nanos last_check_ = monotonic_now();
  Nanos watched_since_ = last_check_;
  std::thread thread_;
};

}  // namespace fabricmark
