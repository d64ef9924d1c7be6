#include "memory/payload.hpp"

#include <fmt/core.h>
#include <bit>
#include <cstring>

namespace fabricmark {

namespace {

static_assert(std::endian::native == std::endian::little);

// The sanitizers are not yet running when the loader chooses between clones.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

using Words = std::uint64_t __attribute__((vector_size(32)));
constexpr std::int64_t block_bytes = 4 * sizeof(Words);
constexpr std::uint64_t vector_step = 4 * golden_step;

WIDEST_VECTORS void stamp_blocks(std::byte* out, std::int64_t blocks, std::uint64_t first) {
  Words words = Words{0, 1, 2, 3} * golden_step + first;
  for (const std::byte* end = out + blocks * block_bytes; out < end; out += sizeof words) {
    std::memcpy(out, &words, sizeof words);
    words += vector_step;
  }
}

WIDEST_VECTORS bool blocks_match(const std::byte* in, std::int64_t blocks, std::uint64_t first) {
  Words even = Words{0, 1, 2, 3} * golden_step + first;
  Words odd = even + vector_step;
  Words wrong{};
  for (const std::byte* end = in + blocks * block_bytes; in < end; in += 2 * sizeof(Words)) {
    Words left;
    Words right;
    std::memcpy(&left, in, sizeof left);
    std::memcpy(&right, in + sizeof left, sizeof right);
    wrong |= (left ^ even) | (right ^ odd);
    even += 2 * vector_step;
    odd += 2 * vector_step;
  }
  return (wrong[0] | wrong[1] | wrong[2] | wrong[3]) == 0;
}

/// Returns the inverse of an odd number, modulo 2^64, by Newton's method.
constexpr std::uint64_t inverse(std::uint64_t odd) {
  std::uint64_t result = odd;
  for (int step = 0; step < 5; ++step) result *= 2 - odd * result;
  return result;
}

constexpr std::uint64_t unscramble(std::uint64_t value) {
  value = (value ^ value >> 31 ^ value >> 62) * inverse(scramble_second);
  value = (value ^ value >> 27 ^ value >> 54) * inverse(scramble_first);
  return value ^ value >> 30 ^ value >> 60;
}
static_assert(unscramble(scramble(0x123456789abcdef)) == 0x123456789abcdef);

}  // namespace

void Payload::stamp(std::span<std::byte> part, std::int64_t offset) const {
  std::byte* out = part.data();
  const std::int64_t end = offset + std::ssize(part);
  while (offset < end && offset % 8 != 0) *out++ = byte(offset++);
  if (const auto blocks = (end - offset) / block_bytes; blocks > 0) {
    stamp_blocks(out, blocks, word(offset / 8));
    out += blocks * block_bytes;
    offset += blocks * block_bytes;
  }
  for (; end - offset >= 8; offset += 8, out += 8) {
    const auto value = word(offset / 8);
    std::memcpy(out, &value, 8);
  }
  while (offset < end) *out++ = byte(offset++);
}

std::optional<std::int64_t> Payload::find_mismatch(std::span<const std::byte> part,
                                                   std::int64_t offset) const {
  const std::byte* in = part.data();
  const std::int64_t end = offset + std::ssize(part);
  for (; offset < end && offset % 8 != 0; ++offset) {
    if (*in++ != byte(offset)) return offset;
  }
  if (const auto blocks = (end - offset) / block_bytes;
      blocks > 0 && blocks_match(in, blocks, word(offset / 8))) {
    in += blocks * block_bytes;
    offset += blocks * block_bytes;
  }
  for (; end - offset >= 8; offset += 8, in += 8) {
    const auto value = word(offset / 8);
    if (std::memcmp(in, &value, 8) != 0) break;
  }
  for (; offset < end; ++offset) {
    if (*in++ != byte(offset)) return offset;
  }
  return std::nullopt;
}

std::string diagnose(const Mismatch& mismatch) {
  const Payload expected(mismatch.flow_key, mismatch.sequence);
  auto bytes = fmt::format("{:#04x} in place of {:#04x}", static_cast<int>(mismatch.found),
                           static_cast<int>(expected.byte(mismatch.offset)));
  if (!mismatch.found_word) return bytes;

  const std::uint64_t found = *mismatch.found_word;
  const std::int64_t index = mismatch.offset / 8;
  if (std::popcount(found ^ expected.word(index)) <= 8) return "flipped bits, " + bytes;
  if (const auto home = (found - expected.word(0)) * inverse(golden_step);
      home <= static_cast<std::uint64_t>(mismatch.size / 8)) {
    return fmt::format("misplaced bytes, which belong at offset {}",
                       home * 8 + mismatch.offset % 8);
  }
  const auto other =
      unscramble(found - static_cast<std::uint64_t>(index) * golden_step) - mismatch.flow_key;
  constexpr std::int64_t furthest_ahead = 1 << 22;
  if (other < static_cast<std::uint64_t>(mismatch.sequence + furthest_ahead)) {
    return fmt::format("stale bytes, which belong to payload {} of this flow and not to {}", other,
                       mismatch.sequence);
  }
  return "foreign bytes, which belong to no message of this flow: " + bytes;
}

}  // namespace fabricmark
