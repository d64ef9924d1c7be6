#include "gpu/gpu_validator.hpp"

#include <sched.h>
#include <cstring>

#include "base/units.hpp"
#include "gpu/gpu_error.hpp"

namespace fabricmark {

GpuValidator::GpuValidator(const Gpu& gpu, std::size_t marks, Nanos patience,
                           std::function<void()> meanwhile)
    : patience_(patience),
      meanwhile_(std::move(meanwhile)),
      verdict_(gpu.allocate(peephole, BufferKind::device)),
      mailbox_(gpu.allocate(peephole, BufferKind::pinned)),
      stream_(gpu.make_stream(marks)) {}

void GpuValidator::stamp(std::span<std::byte> target, const Content& content) {
  stream_->launch(Kernel::stamp,
                  {.data = target.data(), .size = std::ssize(target), .content = content}, 1);
}

void GpuValidator::begin_checks() { stream_->fill(verdict_on_gpu(), 0xff); }

void GpuValidator::check(std::span<std::byte> part, const Content& content, std::int64_t position) {
  stream_->launch(Kernel::check,
                  {.data = part.data(),
                   .size = std::ssize(part),
                   .content = content,
                   .first_wrong = reinterpret_cast<unsigned long long*>(verdict_->data()),
                   .position = position},
                  1);
}

void GpuValidator::end_checks() { stream_->copy({mailbox_->data(), peephole}, verdict_->data()); }

std::optional<std::int64_t> GpuValidator::first_wrong() const {
  unsigned long long verdict = 0;
  std::memcpy(&verdict, mailbox_->data(), sizeof verdict);
  if (verdict == nothing_wrong) return std::nullopt;
  return static_cast<std::int64_t>(verdict);
}

void GpuValidator::wait() {
  for (const Nanos deadline = monotonic_now() + patience_;; sched_yield()) {
    const bool late = monotonic_now() > deadline;
    if (stream_->is_idle()) return;
    if (late) {
      throw GpuStall("the GPU has finished nothing for " + format_duration(patience_) +
                     "; see nvidia-smi and the host's kernel log");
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
  stream_->copy({mailbox_->data(), into.size()}, source);
  wait();
  std::memcpy(into.data(), mailbox_->data(), into.size());
}

void GpuValidator::write(std::byte* target, std::span<const std::byte> from) {
  std::memcpy(mailbox_->data(), from.data(), from.size());
  stream_->copy({target, from.size()}, mailbox_->data());
  wait();
}

}  // namespace fabricmark
