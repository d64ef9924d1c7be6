#pragma once

#include <array>
#include "model/operations.hpp"
#include "transport/verbs/region.hpp"

namespace fabricmark {

/// What a lane needs of its other end.
struct Destination {
  RemoteRegion region;
  // Only UD needs these.
  ibv_ah* handle = nullptr;
  std::uint32_t pair_number{};
  std::uint32_t queue_key{};
  /// In a job, the peer keeps this many receives posted and returns credit for them.
  std::uint32_t receives{};

  bool operator==(const Destination&) const = default;
};

constexpr ibv_wr_opcode opcode_of(Operation op) {
  switch (op) {
    case Operation::write: return IBV_WR_RDMA_WRITE;
    case Operation::write_imm: return IBV_WR_RDMA_WRITE_WITH_IMM;
    case Operation::read: return IBV_WR_RDMA_READ;
    case Operation::send_imm: return IBV_WR_SEND_WITH_IMM;
    case Operation::fetch_add: return IBV_WR_ATOMIC_FETCH_AND_ADD;
    case Operation::compare_swap: return IBV_WR_ATOMIC_CMP_AND_SWP;
    default: return IBV_WR_SEND;
  }
}

/// Points a request at `offset` in its peer's region, or for UD at the peer.
inline void address_request(ibv_send_wr& request, const Destination& to, std::uint64_t offset) {
  if (to.handle != nullptr) {
    request.wr.ud = {to.handle, to.pair_number, to.queue_key};
    return;
  }
  // An atomic has its address in the same place, and its key in another. A mix would mispredict a
  // branch between the two.
  request.wr.atomic.remote_addr = to.region.address + offset;
  const std::array keys{&request.wr.rdma.rkey, &request.wr.atomic.rkey};
  *keys[static_cast<std::size_t>(request.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ||
                                 request.opcode == IBV_WR_ATOMIC_CMP_AND_SWP)] = to.region.key;
}

/// Makes an atomic take its word from `before` to `after`.
inline void set_operands(ibv_send_wr& request, std::uint64_t before, std::uint64_t after) {
  request.wr.atomic.compare_add =
      request.opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? before : after - before;
  request.wr.atomic.swap = after;
}

/// Makes an atomic leave an unchecked word as it is, so that every compare succeeds. Any other
/// request must be addressed afterwards.
inline void set_idle_operands(ibv_send_wr& request) {
  constexpr std::uint64_t first_value = HostBuffer::filler * 0x0101010101010101U;
  set_operands(request, first_value, first_value);
}

}  // namespace fabricmark
