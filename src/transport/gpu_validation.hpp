#pragma once

#include "gpu/gpu_validator.hpp"
#include "traffic/measure/validation_result.hpp"

namespace fabricmark {

/// Does as ValidationResult::check for a part in GPU memory, which begins at a whole word. The
/// NIC's writes must have been flushed.
inline void check_on_gpu(GpuValidator& validator, ValidationResult& validation,
                         std::int64_t message, std::uint64_t key, std::int64_t sequence,
                         std::span<std::byte> part, std::int64_t offset = 0) {
  const auto size = std::ssize(part);
  validation.checked_bytes += size;
  const auto wrong = validator.find_mismatch(part, {Payload(key, sequence).from_word(offset / 8)});
  if (!wrong) return;
  const auto first = *wrong / 8 * 8;
  std::array<std::byte, 8> word{};
  const auto around = std::span(word).first(std::min<std::int64_t>(8, size - first));
  validator.read(&part[first], around);
  validation.note_mismatch(message, {key, sequence, offset + size, offset + *wrong}, around,
                           offset + first);
}

}  // namespace fabricmark
