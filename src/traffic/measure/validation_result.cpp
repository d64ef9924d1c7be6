#include "traffic/measure/validation_result.hpp"

#include <fmt/core.h>
#include <cstring>
#include <utility>

namespace fabricmark {

bool ValidationResult::note(std::int64_t its_message, Flaw what) {
  if (std::exchange(last_corrupt, its_message) != its_message) ++corrupt_ops;
  if (flaw != Flaw::none) return false;
  flaw = what;
  message = its_message;
  return true;
}

void ValidationResult::check(std::int64_t its_message, std::uint64_t key, std::int64_t sequence,
                             std::int64_t size, std::span<const std::byte> part,
                             std::int64_t offset) {
  checked_bytes += std::ssize(part);
  const auto wrong = Payload(key, sequence).find_mismatch(part, offset);
  if (wrong) note_mismatch(its_message, {key, sequence, size, *wrong}, part, offset);
}

void ValidationResult::note_mismatch(std::int64_t its_message, const Mismatch& where,
                                     std::span<const std::byte> part, std::int64_t offset) {
  if (!note(its_message, Flaw::payload)) return;
  mismatch = where;
  mismatch.found = part[where.offset - offset];
  if (const auto word = where.offset / 8 * 8 - offset; word >= 0 && word + 8 <= std::ssize(part))
    std::memcpy(&mismatch.found_word.emplace(), &part[word], 8);
}

void ValidationResult::compare(std::int64_t its_message, Flaw what, std::uint64_t should_be,
                               std::uint64_t is) {
  if (is == should_be || !note(its_message, what)) return;
  expected = should_be;
  found = is;
}

std::string ValidationResult::describe() const {
  switch (flaw) {
    case Flaw::payload:
      return fmt::format("message {}, offset {}: {}", message, mismatch.offset, diagnose(mismatch));
    case Flaw::length:
      return fmt::format("message {} has {} bytes in place of {}", message, found, expected);
    case Flaw::immediate:
      return fmt::format("message {} has immediate {:#x} in place of {:#x}", message, found,
                         expected);
    case Flaw::atomic:
      return fmt::format("message {}, an atomic, returned {:#x} in place of {:#x}", message, found,
                         expected);
    case Flaw::none: break;
  }
  return "";
}

}  // namespace fabricmark
