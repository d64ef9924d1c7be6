#pragma once

#include <exception>
#include <functional>
#include <semaphore>
#include <thread>

#include "host/cores.hpp"
#include "traffic/worker/worker_context.hpp"

namespace fabricmark {

/// A pinned thread that runs one timed loop at a time. Destroying it abandons the loop.
class Worker {
 public:
  Worker(WorkerContext& context, Cores cores, std::function<void()> loop);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Runs another loop, once the last has finished. A queue pair must stay with one thread.
  void run_next(WorkerContext& context, std::function<void()> loop);
  bool finished() const { return finished_; }
  /// Throws what the loop threw, or a RunError if it has not turned for `patience`.
  void check(Nanos patience);

 private:
  void run_loops(const Cores& cores);

  WorkerContext* context_;
  /// The thread ends when it is woken without a loop.
  std::function<void()> loop_;
  std::binary_semaphore wakes_{0};
  std::exception_ptr failure_;
  std::atomic<bool> finished_ = false;
  Nanos last_check_ = monotonic_now();
  Nanos watched_since_ = last_check_;
  std::thread thread_;
};

}  // namespace fabricmark
