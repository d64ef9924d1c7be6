#include "gpu/gpu_validator.hpp"

#include <sched.h>
#include <cstring>

#include "base/units.hpp"
#include "gpu/gpu_backend.hpp"

namespace fabricmark {

GpuValidator::GpuValidator(const Gpu& gpu, std::size_t marks, Nanos patience,
                           std::function<void()> meanwhile)
    : patience_(patience),
      meanwhile_(std::move(meanwhile)),
      result_(gpu.allocate(word_size, BufferKind::device)),
      staging_(gpu.allocate(word_size, BufferKind::pinned)),
      stream_(gpu.make_stream(marks)) {}

void GpuValidator::stamp(std::span<std::byte> target, const Content& content) {
  stream_->launch(Kernel::stamp,
                  {.data = target.data(), .size = std::ssize(target), .content = content}, 1);
}

void GpuValidator::begin_checks() { stream_->fill(result_on_gpu(), 0xff); }

void GpuValidator::check(std::span<std::byte> part, const Content& content, std::int64_t position) {
  stream_->launch(Kernel::check,
                  {.data = part.data(),
                   .size = std::ssize(part),
                   .content = content,
                   .first_wrong = reinterpret_cast<unsigned long long*>(result_->data()),
                   .position = position},
                  1);
}

void GpuValidator::end_checks() { stream_->copy({staging_->data(), word_size}, result_->data()); }

std::optional<std::int64_t> GpuValidator::first_wrong() const {
  unsigned long long result = 0;
  std::memcpy(&result, staging_->data(), sizeof result);
  if (result == nothing_wrong) return std::nullopt;
  return static_cast<std::int64_t>(result);
}

void GpuValidator::wait() {
  for (const Nanos deadline = monotonic_now() + patience_;; sched_yield()) {
    const bool late = monotonic_now() > deadline;
    if (stream_->is_idle()) return;
    if (late) {
      throw GpuStall("the GPU has finished nothing for " + format_duration(patience_) + "; see " +
                     gpu_vendor().smi_tool + " and the host's kernel log");
    }
    if (meanwhile_) meanwhile_();
  }
}

std::optional<std::int64_t> GpuValidator::find_mismatch(std::span<std::byte> part,
                                                        const Content& content) {
  begin_checks();
  check(part, content);
  end_checks();
  wait();
  return first_wrong();
}

void GpuValidator::read(const std::byte* source, std::span<std::byte> into) {
  stream_->copy({staging_->data(), into.size()}, source);
  wait();
  std::memcpy(into.data(), staging_->data(), into.size());
}

void GpuValidator::write(std::byte* target, std::span<const std::byte> from) {
  std::memcpy(staging_->data(), from.data(), from.size());
  stream_->copy({target, from.size()}, staging_->data());
  wait();
}

}  // namespace fabricmark
