#pragma once

#include <algorithm>
#include <cstdint>

#include <optional>
#include "base/arithmetic.hpp"
#include "base/units.hpp"

namespace fabricmark {

/// How a buffer is cut into messages. Every flow of a workload shares the buffer, so memory does
/// not grow with the peers. Slots share no cache line, since a NIC serialises its accesses to one.
struct Slots {
  static constexpr std::int64_t cache_line = 128;
  static constexpr std::int64_t usual_working_set = 2 * mebibyte;

  explicit constexpr Slots(std::int64_t message_size, std::optional<std::int64_t> working_set = {})
      : stride(round_up(std::max<std::int64_t>(message_size, 1), cache_line)),
        count(working_set ? divide_up(*working_set, stride)
                          : std::clamp<std::int64_t>(usual_working_set / stride, 1, 4096)) {}

  constexpr Slots times(std::int64_t slots) const { return Slots(stride, slots * stride); }
  constexpr std::int64_t bytes() const { return stride * count; }
  constexpr std::int64_t offset(std::int64_t slot) const { return slot % count * stride; }

  std::int64_t stride;
  std::int64_t count;
};

}  // namespace fabricmark
