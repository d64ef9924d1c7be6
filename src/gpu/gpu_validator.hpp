#pragma once

#include <functional>
#include "gpu/gpu.hpp"

namespace fabricmark {

/// A stream, with what it takes to stamp and check GPU memory and to tell the host of the outcome.
class GpuValidator {
 public:
  /// `read` and `write` move at most this many bytes.
  static constexpr std::int64_t word_size = 8;

  /// A wait that lasts `patience` throws a GpuError. `meanwhile` is called during it.
  GpuValidator(const Gpu& gpu, std::size_t marks, Nanos patience,
               std::function<void()> meanwhile = {});

  GpuStream& stream() { return *stream_; }

  // These only queue work.
  void stamp(std::span<std::byte> target, const Content& content);
  void begin_checks();
  /// `position` is added to the offset of a wrong byte.
  void check(std::span<std::byte> part, const Content& content, std::int64_t position = 0);
  void end_checks();

  /// Returns the first wrong byte of all checks, once the stream has got past `end_checks`.
  std::optional<std::int64_t> first_wrong() const;

  // These return when the stream is idle.
  void wait();
  std::optional<std::int64_t> find_mismatch(std::span<std::byte> part, const Content& content);
  void read(const std::byte* source, std::span<std::byte> into);
  void write(std::byte* target, std::span<const std::byte> from);

 private:
  std::span<std::byte> result_on_gpu() const { return {result_->data(), word_size}; }

  Nanos patience_;
  std::function<void()> meanwhile_;
  std::unique_ptr<GpuBuffer> result_;
  /// It is pinned, so that a copy to or from it never blocks.
  std::unique_ptr<GpuBuffer> staging_;
  std::unique_ptr<GpuStream> stream_;
};

}  // namespace fabricmark
