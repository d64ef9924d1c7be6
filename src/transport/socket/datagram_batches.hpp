#pragma once

#include <sys/socket.h>
#include <array>
#include <span>
#include <vector>
#include "memory/host_buffer.hpp"
#include "transport/stamp.hpp"

namespace fabricmark {

/// Returns the most datagrams of that size in one train.
constexpr std::int64_t longest_train(std::int64_t size) {
  return std::min<std::int64_t>(64, largest_datagram / size);
}

/// Datagrams that leave in one call. With offload, neighbours of one size form a train, which the
/// kernel or the NIC cuts up.
class OutgoingBatch {
 public:
  static constexpr std::int64_t bytes = 256 * kibibyte;

  void clear() { count_ = used_ = 0; }
  /// Returns where to write the next datagram, or null if there is no room.
  std::byte* add(std::int64_t size, bool may_join);
  /// Returns how many datagrams the kernel took, or -1 with errno set.
  std::int64_t send(int socket);

 private:
  static constexpr std::size_t most_trains = 64;

  struct Train {
    iovec data;
    std::int64_t size;
    std::int64_t datagrams;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(std::uint16_t))> control;
  };

  HostBuffer buffer_{bytes};
  std::array<Train, most_trains> trains_{};
  std::array<mmsghdr, most_trains> headers_{};
  std::size_t count_ = 0;
  std::size_t used_ = 0;
};

/// What one call received.
class IncomingBatch {
 public:
  static constexpr std::int64_t bytes = 512 * kibibyte;

  /// A datagram, or with offload several that lie end to end.
  struct Train {
    std::span<std::byte> data;
    std::size_t datagram_size;
    /// The time is by the kernel's wall clock.
    std::optional<Nanos> arrived;
    /// The socket had dropped this many by then.
    std::uint32_t drops;
  };

  explicit IncomingBatch(std::int64_t longest_arrival);

  /// Returns how many trains came, or -1 with errno set.
  int receive(int socket);
  Train train(int index);

 private:
  struct Slot {
    iovec data;
    alignas(cmsghdr) std::array<char, 96> control;
  };

  HostBuffer buffer_{bytes};
  std::vector<Slot> slots_;
  std::vector<mmsghdr> headers_;
  int filled_;
};

}  // namespace fabricmark
