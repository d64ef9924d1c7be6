// What the host tells the kernels in kernels.cu.
#pragma once

#include <array>
#include "memory/payload.hpp"

namespace fabricmark {

enum class Kernel { stamp, check, copy, convert };
inline constexpr std::array kernel_names{"fabricmark_stamp", "fabricmark_check", "fabricmark_copy",
                                         "fabricmark_convert"};

inline constexpr unsigned threads_per_block = 256;
inline constexpr unsigned long long nothing_wrong = ~0ULL;

/// What a buffer is to hold: a payload, or for a reduction floats that derive from it.
struct Content {
  Payload payload{0, 0};
  /// If not zero, it is the sum of so many ranks' floats, whose own parts add up to `own_parts`.
  std::int32_t summands{};
  std::int32_t own_parts{};
  /// The buffer's first float has this index among all ranks' floats.
  std::int64_t first_index{};

  /// A rank's part is never zero, so that a rank that is left out of a sum shows.
  static constexpr std::int32_t own_part(std::int32_t rank) { return 1 + rank % 16; }

  /// These are whole numbers under 144 for each rank, which floats sum exactly in any order.
  constexpr float number(std::int64_t index) const {
    const auto shared = static_cast<std::int32_t>(payload.word(first_index + index) >> 57);
    return static_cast<float>(summands * shared + own_parts);
  }
};

/// Processing reads each four bytes as a signed sample, which becomes a float from -1 to 1. Taken
/// as floats, arbitrary bytes would hold NaNs, and no result could be checked.
constexpr float sample_of(std::int32_t word) { return static_cast<float>(word) * 0x1p-31F; }

/// Samples that lie together. They become the floats from `first` on.
struct SampleRun {
  const std::byte* source;
  std::int32_t first;
  std::int32_t count;
};

struct KernelTask {
  std::byte* data{};
  std::int64_t size{};
  /// Only the copy kernel reads this.
  const std::byte* source{};
  /// Only the kernel that converts reads these.
  const SampleRun* runs{};
  std::int64_t run_count{};
  /// The other two kernels stamp or check this.
  Content content{};
  /// A check lowers this word to `position` plus the offset of the first wrong byte.
  unsigned long long* first_wrong{};
  std::int64_t position{};
};

}  // namespace fabricmark
