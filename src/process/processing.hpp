// This folder computes on received data: FFTs or matrix products, on a core or a GPU. This header
// joins that to a receiving worker. Its libraries are opened at run time.
#pragma once

#include <atomic>
#include <functional>
#include <future>

#include "host/binding.hpp"
#include "model/settings_fwd.hpp"
#include "process/processor.hpp"

namespace fabricmark {

/// Throws an Unsupported if this host lacks the library for the workload's `process`.
void check_processing(const WorkloadSettings& settings);
/// Returns the name of that library.
std::string processing_library(const WorkloadSettings& settings);
/// Returns the most memory that a rank takes for it, with the buffers that may wait.
std::int64_t processing_bytes(const WorkloadSettings& settings);

/// A thread that takes the buffers of one receiving worker in order, gathers their samples into
/// units, and transforms each. A buffer goes back once its samples have been read, which is never
/// before the earlier units are done. Neither thread allocates or takes a lock.
class Processing {
 public:
  struct Setup {
    ProcessSettings settings;
    /// So many buffers may wait.
    std::size_t capacity{};
    /// Each message has so many bytes before its data.
    std::int64_t header_size{};
    /// `check` throws when one has waited this long.
    Nanos patience{};
    /// The error of the processor's trial.
    double error{};
  };

  /// The window's edges are on this rank's clock.
  struct Window {
    Nanos opens{};
    Nanos closes{};
    bool is_open_ended{};
  };

  Processing(std::unique_ptr<Processor> processor, const Setup& setup);
  Processing(const Processing&) = delete;
  Processing& operator=(const Processing&) = delete;
  ~Processing();

  // The worker calls these.
  bool has_room() const { return added_ - released_ < buffers_.size(); }
  /// The bytes after the last whole sample are left out. It needs room.
  void add(std::span<const std::byte> data, std::uint64_t token) {
    buffers_[added_++ % buffers_.size()] = {data, token};
  }
  /// Lets the thread see what was added.
  void publish() { published_.store(added_, std::memory_order_release); }
  /// Calls `release(token)` for each buffer that may be used again.
  template <class Release>
  void release_finished(Release&& release) {
    for (const auto end = finished_.load(std::memory_order_acquire); released_ < end; ++released_)
      release(buffers_[released_ % buffers_.size()].token);
  }

  // The main thread calls these, in this order.
  void start(Window window, Cores cores, bool yields);
  /// Throws what the thread threw, or a RunError if it is so slow that flows would seem to stall.
  void check();
  /// Waits for what is left, once the worker has ended.
  void finish(const std::function<void()>& keep_alive);
  /// The caller fills in the keys, and what arrived.
  ProcessingRecord record() const { return record_; }

 private:
  struct Buffer {
    std::span<const std::byte> data;
    std::uint64_t token;
  };

  struct Step {
    /// So many buffers have been read when it ends.
    std::uint64_t buffers;
    /// It reads so many bytes of messages, or else it transforms.
    std::optional<std::int64_t> bytes;
  };

  enum class Command { work, finish, abandon };

  void run(bool yields);
  bool start_step();
  bool end_steps(Nanos now);
  /// Spreads the bytes that were read since the last call over the time up to `now`.
  void count_bytes(Nanos now);
  void note_backlog(Nanos from, Nanos to);

  std::unique_ptr<Processor> processor_;
  Setup setup_;
  Window window_;
  std::vector<Buffer> buffers_;
  std::atomic<Command> command_ = Command::work;
  ProcessingRecord record_;

  // The worker writes these.
  alignas(128) std::uint64_t added_ = 0;
  std::uint64_t released_ = 0;
  alignas(128) std::atomic<std::uint64_t> published_ = 0;

  // The thread writes these.
  alignas(128) std::atomic<std::uint64_t> finished_ = 0;
  alignas(128) std::uint64_t next_buffer_ = 0;
  std::int64_t next_sample_ = 0;
  std::int64_t samples_in_unit_ = 0;
  std::int64_t units_ = 0;
  std::array<Step, Processor::most_steps> steps_{};
  std::size_t started_steps_ = 0;
  std::size_t ended_steps_ = 0;
  std::array<SampleRun, Processor::most_runs> runs_{};
  Nanos behind_ = 0;
  std::int64_t uncounted_bytes_ = 0;
  std::optional<Nanos> counted_until_;
  Nanos last_step_at_ = 0;

  // The main thread waits for the buffers up to this one, since that time.
  alignas(128) std::uint64_t awaited_ = 0;
  Nanos awaited_since_ = 0;
  Nanos last_check_ = 0;
  std::future<void> thread_;
};

/// Prepares a processor and tries it, on `gpu` or if that is null on the CPU.
std::unique_ptr<Processing> prepare_processing(Processing::Setup setup, const Gpu* gpu,
                                               const std::function<void()>& keep_alive);

}  // namespace fabricmark
