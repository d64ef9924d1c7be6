// The adapters, routes and links of the subnet that tests/lab/ib-fabric simulates. Its ib-wires.py
// writes the file that STRICT_SUBNET names, and knows this layout.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "knobs.hpp"
#include "shared_memory.hpp"

namespace strict {

struct Subnet {
  struct Adapter {
    std::int64_t host;
    std::int64_t rail;
    std::int64_t lid;
    std::int64_t guid;
    std::int64_t lanes;
  };
  /// One direction of a cable. A rate of 0 means that it is cut.
  struct Link {
    std::atomic<std::int64_t> bits_per_second;
    std::atomic<Nanos> busy_until;
    std::atomic<std::int64_t> bytes;
  };
  /// A route lists its links, whose numbers start at 1, and then zeros.
  using Route = std::atomic<std::int16_t>[8];

  std::int64_t adapter_count;
  Adapter adapters[most_adapters];
  Route routes[most_adapters][most_adapters];
  Link links[1 << 15];

  bool is_cut(int from, int to) const {
    return std::ranges::any_of(routes[from][to], [&](const auto& link) {
      return link != 0 && links[link].bits_per_second == 0;
    });
  }

  /// Queues a message on each link of its route, and returns when the last has sent it. A link
  /// makes up for a pause of the senders.
  Nanos carry(int from, int to, std::int64_t bytes) {
    constexpr Nanos longest_pause = 100'000 * microsecond;
    const Nanos start = now();
    Nanos due = start;
    for (const int number : routes[from][to]) {
      Link& link = links[number];
      const std::int64_t rate = link.bits_per_second;
      if (rate == 0) break;
      Nanos before = link.busy_until;
      Nanos after = 0;
      do {
        after = std::max(before, start - longest_pause) + bytes * 8 * 1'000'000'000 / rate;
      } while (!link.busy_until.compare_exchange_weak(before, after));
      link.bytes += bytes;
      due = std::max(due, after);
    }
    return due;
  }
};

/// Returns null outside that lab.
inline Subnet* subnet() {
  static Subnet* const mapped = []() -> Subnet* {
    const char* path = std::getenv("STRICT_SUBNET");
    if (path == nullptr) return nullptr;
    const int file = open(path, O_RDWR | O_CLOEXEC);
    void* start = mmap(nullptr, sizeof(Subnet), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (start == MAP_FAILED) die("STRICT_SUBNET", "cannot map the file");
    close(file);
    return static_cast<Subnet*>(start);
  }();
  return mapped;
}

}  // namespace strict
