#include "process/processing.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "gpu/background_call.hpp"
#include "model/gpu_work.hpp"
#include "model/workload_settings.hpp"
#include "process/reference.hpp"

namespace fabricmark {
namespace {

/// Loading a GPU's library and compiling its kernels takes the longest.
constexpr Nanos longest_preparation = 180 * second;
/// One block of a GPU's threads converts a run, so short ones spread the work.
constexpr std::int64_t longest_run = 4096;

Operand input_of(std::int64_t unit) {
  return unit % 2 == 0 ? Operand::first_input : Operand::second_input;
}

template <class Result>
Result await_processor(std::future<Result>& result, const std::function<void()>& meanwhile) {
  for (const Nanos deadline = monotonic_now() + longest_preparation;
       !returns_within(result, millisecond); meanwhile()) {
    if (monotonic_now() > deadline)
      throw RunError("process has not answered for " + format_duration(longest_preparation) +
                     "; lower process_size, or see the host's load and kernel log");
  }
  return result.get();
}

}  // namespace

std::string processing_library(const WorkloadSettings& settings) {
  const Process kind = settings.process.kind;
  return memory_at(settings, false) == Memory::host ? open_cpu_library(kind)
                                                    : open_gpu_library(kind).name();
}

void check_processing(const WorkloadSettings& settings) {
  try {
    processing_library(settings);
  } catch (const RunError& error) {
    throw Unsupported(error.status(),
                      fmt::format("process {}: {}", name_of(settings.process.kind), error.what()));
  }
}

std::int64_t processing_bytes(const WorkloadSettings& settings) {
  const ProcessSettings& process = settings.process;
  if (!process.is_set()) return 0;
  const auto size = largest_message(settings);
  return settings.threads *
         ((operand_count + 1) * process.unit_bytes() + 2 * process.backlog(size) * size);
}

std::unique_ptr<Processing> prepare_processing(Processing::Setup setup, const Gpu* gpu,
                                               const std::function<void()>& keep_alive) {
  auto prepared = call_in_background([setup, gpu]() mutable {
    auto processor = gpu != nullptr ? make_gpu_processor(setup.settings, *gpu, longest_preparation)
                                    : make_cpu_processor(setup.settings);
    setup.error = error_of_trial(*processor, setup.settings);
    return std::make_unique<Processing>(std::move(processor), setup);
  });
  return await_processor(prepared, keep_alive);
}

Processing::Processing(std::unique_ptr<Processor> processor, const Setup& setup)
    : processor_(std::move(processor)), setup_(setup), buffers_(setup.capacity) {}

Processing::~Processing() {
  command_ = Command::abandon;
  if (thread_.valid()) thread_.wait();
}

void Processing::start(Window window, Cores cores, bool yields) {
  window_ = window;
  thread_ = std::async(std::launch::async, [this, cores = std::move(cores), yields] {
    pthread_setname_np(pthread_self(), "fm-process");
    pin_thread(cores);
    processor_->enter();
    run(yields);
  });
}

void Processing::check() {
  if (!thread_.valid() || command_ != Command::work) return;
  if (returns_within(thread_, 0)) return thread_.get();
  const Nanos now = monotonic_now();
  // If this thread was away too, the whole process was suspended.
  const bool was_away = now - std::exchange(last_check_, now) > setup_.patience / 2;
  if (finished_ >= awaited_ || was_away) {
    awaited_ = published_;
    awaited_since_ = now;
  }
  if (now - awaited_since_ <= setup_.patience) return;
  throw RunError(fmt::format(
      "process {} has kept a receive buffer waiting for {}, which says nothing about the network; "
      "lower process_size, or raise flow_timeout",
      name_of(setup_.settings.kind), format_duration(setup_.patience)));
}

void Processing::finish(const std::function<void()>& keep_alive) {
  command_ = Command::finish;
  await_processor(thread_, keep_alive);
}

bool Processing::start_step() {
  if (started_steps_ - ended_steps_ == steps_.size()) return false;
  const std::size_t step = started_steps_ % steps_.size();
  const std::int64_t unit = setup_.settings.floats_in_unit();
  if (samples_in_unit_ == unit) {
    processor_->transform(step, input_of(units_++));
    samples_in_unit_ = 0;
    steps_[step] = {next_buffer_, std::nullopt};
    ++started_steps_;
    return true;
  }
  const auto published = published_.load(std::memory_order_acquire);
  if (next_buffer_ == published) return false;
  std::size_t runs = 0;
  std::int64_t bytes = 0;
  while (next_buffer_ < published && runs < runs_.size() && samples_in_unit_ < unit) {
    const auto data = buffers_[next_buffer_ % buffers_.size()].data;
    const std::int64_t samples = std::ssize(data) / 4;
    const auto count = std::min({samples - next_sample_, unit - samples_in_unit_, longest_run});
    runs_[runs++] = {data.data() + 4 * next_sample_, static_cast<std::int32_t>(samples_in_unit_),
                     static_cast<std::int32_t>(count)};
    samples_in_unit_ += count;
    next_sample_ += count;
    bytes += 4 * count;
    if (next_sample_ < samples) continue;
    bytes += setup_.header_size + std::ssize(data) % 4;
    next_sample_ = 0;
    ++next_buffer_;
  }
  processor_->convert(step, std::span(runs_).first(runs), input_of(units_));
  steps_[step] = {next_buffer_, bytes};
  ++started_steps_;
  return true;
}

bool Processing::end_steps(Nanos now) {
  const auto before = ended_steps_;
  while (ended_steps_ < started_steps_ && processor_->has_finished(ended_steps_ % steps_.size())) {
    const Step& step = steps_[ended_steps_++ % steps_.size()];
    finished_.store(step.buffers, std::memory_order_release);
    last_step_at_ = now;
    if (!counted_until_) counted_until_ = now;
    uncounted_bytes_ += step.bytes.value_or(0);
    if (!step.bytes) count_bytes(now);
  }
  return ended_steps_ > before;
}

void Processing::count_bytes(Nanos now) {
  const Nanos from = std::exchange(counted_until_, now).value_or(now);
  const Nanos inside = std::min(now + 1, window_.closes) - std::max(from, window_.opens);
  const auto bytes = std::exchange(uncounted_bytes_, 0);
  if (inside > 0)
    record_.bytes += static_cast<std::int64_t>(WideCount{bytes} * inside / (now + 1 - from));
}

/// A unit's worth may arrive during a call that keeps up, and the buffers hold at least four.
void Processing::note_backlog(Nanos from, Nanos to) {
  const auto waiting =
      published_.load(std::memory_order_relaxed) - finished_.load(std::memory_order_relaxed);
  if (3 * waiting > buffers_.size())
    behind_ += std::max<Nanos>(0, std::min(to, window_.closes) - std::max(from, window_.opens));
}

void Processing::run(bool yields) {
  for (Nanos last = monotonic_now();;) {
    const Command command = command_;
    if (command == Command::abandon) return;
    const bool started = start_step();
    const Nanos now = monotonic_now();
    note_backlog(std::exchange(last, now), now);
    if (end_steps(now) || started) continue;
    if (command == Command::finish && ended_steps_ == started_steps_) break;
    if (yields) sleep_for(100 * microsecond);
  }
  count_bytes(last_step_at_);
  record_.calls = units_;
  const Nanos length = (window_.is_open_ended ? last_step_at_ : window_.closes) - window_.opens;
  if (length > 0) {
    record_.seconds = to_seconds(length);
    record_.behind_share = std::min(1.0, to_seconds(behind_) / record_.seconds);
  }
  record_.error = setup_.error;
  if (units_ == 0) return;
  record_.error =
      std::max(record_.error, error_of_output(*processor_, setup_.settings, input_of(units_ - 1)));
}

}  // namespace fabricmark
