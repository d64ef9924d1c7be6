#pragma once

#include "memory/payload.hpp"

namespace fabricmark {

/// What validation saw on one lane.
struct ValidationResult {
  std::int64_t checked_bytes = 0;
  std::int64_t corrupt_ops = 0;
  std::int64_t last_corrupt = -1;

  /// The first fault, in numbers, since a timed loop records it.
  enum class Flaw { none, payload, length, immediate, atomic };
  Flaw flaw = Flaw::none;
  std::int64_t message{};
  Mismatch mismatch{};
  std::uint64_t expected{};
  std::uint64_t found{};

  /// `part` begins `offset` bytes into payload `sequence` of `size` bytes.
  void check(std::int64_t its_message, std::uint64_t key, std::int64_t sequence, std::int64_t size,
             std::span<const std::byte> part, std::int64_t offset = 0);
  /// Notes a wrong byte that a GPU has found. `part` holds it, and begins at `offset`.
  void note_mismatch(std::int64_t its_message, const Mismatch& where,
                     std::span<const std::byte> part, std::int64_t offset);
  void compare(std::int64_t its_message, Flaw what, std::uint64_t should_be, std::uint64_t is);

  /// Names the message and the offset.
  std::string describe() const;

 private:
  /// Counts a flaw, and says whether it is the lane's first.
  bool note(std::int64_t its_message, Flaw what);
};

}  // namespace fabricmark
