// What the UDP messages of sockets and of DPDK have in common.
#pragma once

#include "model/operations.hpp"

namespace fabricmark {

/// The first bytes of every datagram, in place of its payload's. Both wrap around.
struct Stamp {
  std::uint32_t sequence;
  std::uint32_t sent_ns;
};
static_assert(sizeof(Stamp) == udp_stamp_size);

/// The time is part of the key, so that no byte of a datagram goes unchecked.
inline std::uint64_t key_with(std::uint64_t key, Stamp stamp) {
  return key + (std::uint64_t{stamp.sent_ns} << 32);
}

}  // namespace fabricmark
