#pragma once

#include "base/histogram.hpp"
#include "gpu/gpu_validator.hpp"
#include "model/gpu.hpp"
#include "model/settings_fwd.hpp"
#include "traffic/engine.hpp"

namespace fabricmark {

/// A stream that repeats one operation, a collective or a copy, and times each batch of them by the
/// GPU's clock: from the end of the one before to its own. An error of the GPU's ends the lane, as
/// its result.
class GpuLane {
 public:
  /// `pulse` is called during every wait, which may last `start_timeout` until it is connected.
  GpuLane(const Gpu& gpu, const EngineSetup& setup, std::function<void()> pulse,
          Nanos start_timeout, std::int64_t batch = 1);
  virtual ~GpuLane() = default;

  static std::int64_t depth_for(const WorkloadSettings& settings);

  bool is_open() const { return open_; }
  bool is_idle() const { return finished_ == posted_; }

  /// Runs one operation that is checked and not timed, and waits for it.
  void run_checked();
  /// Call it while the lane is idle: the next operation's time counts from now.
  void start_clock();
  /// Counts what has completed, and queues up to `most` more. Returns how many.
  std::int64_t turn(const Timeline& timeline, std::int64_t most);

  /// Runs `step` unless the lane has ended.
  void attempt(const std::function<void()>& step);
  /// Until then every failure is one to connect, and waits may be as long as that can take.
  void note_connected();

  StreamFigures figures() const;
  /// Returns the times of its batches.
  const Histogram& times() const { return times_; }

 protected:
  GpuValidator& validator() { return validator_; }
  GpuStream& stream() { return validator_.stream(); }
  /// Throws a GpuStall that names `what` if it takes too long.
  void await(const std::function<bool()>& is_done, std::string_view what);

 private:
  virtual void queue_operation() = 0;
  /// Returns what the operation writes, as far as this rank checks it.
  virtual std::span<std::byte> result() const = 0;
  virtual void queue_checks() = 0;
  virtual std::string describe_wrong_byte(std::int64_t offset) const = 0;
  /// Throws for an error that the stream would not show.
  virtual void look_for_errors() {}
  /// Ends what the stream may be stuck in, and says how.
  virtual std::string give_up() { return ""; }

  std::size_t mark_after(std::int64_t batches) const { return batches % (depth_ + 1); }
  void queue(bool checked);
  void take_check_result();
  void take_finished(const Timeline& timeline);
  void fail(FlowStatus status, const std::string& cause);

  std::function<void()> pulse_;
  bool checks_all_;
  std::int64_t depth_;
  std::int64_t batch_;
  /// A batch's length is kept under the mark that ends it.
  std::vector<std::int64_t> batch_lengths_;
  Nanos flow_timeout_;
  Nanos patience_;
  GpuValidator validator_;
  bool open_ = true;
  bool connected_ = false;
  // These count batches.
  std::int64_t posted_ = 0;
  std::int64_t finished_ = 0;
  Nanos last_progress_ = 0;
  StreamFigures figures_;
  Histogram times_;
};

}  // namespace fabricmark
