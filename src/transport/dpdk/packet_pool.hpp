#pragma once

#include "gpu/gpu.hpp"
#include "memory/host_buffer.hpp"
#include "transport/dpdk/dpdk.hpp"

namespace fabricmark {

/// Packet buffers, each of which holds HostBuffer::filler at first.
class PacketPool {
 public:
  /// Returns the memory that so many buffers take.
  static std::int64_t bytes_for(std::int64_t count, std::int64_t room);

  /// The buffers have `room` after their headroom. They lie on the calling thread's NUMA node, in
  /// DPDK's huge pages or in ordinary memory.
  PacketPool(std::int64_t count, std::int64_t room, bool huge_pages);
  /// The buffers have no headroom. They lie in a GPU's or in pinned memory, which `device` maps.
  PacketPool(std::int64_t count, std::int64_t room, const Gpu& gpu, BufferKind kind,
             rte_device* device);
  PacketPool(const PacketPool&) = delete;
  PacketPool& operator=(const PacketPool&) = delete;
  ~PacketPool();

  rte_mempool* get() const { return pool_; }
  /// Takes all that `into` asks for, or none. They have the fields of their last use.
  bool take(std::span<rte_mbuf*> into) const {
    return dequeue_(pool_, reinterpret_cast<void**>(into.data()),
                    static_cast<unsigned>(into.size())) == 0;
  }

 private:
  /// Once this has run, an exception in another constructor runs the destructor.
  PacketPool() = default;

  rte_mempool* pool_ = nullptr;
  rte_mempool_dequeue_t dequeue_ = nullptr;
  std::optional<HostBuffer> host_memory_;
  std::unique_ptr<GpuBuffer> gpu_memory_;
  std::span<std::byte> registered_;
  rte_device* mapped_by_ = nullptr;
};

inline std::byte* data_of(const rte_mbuf* packet) {
  return static_cast<std::byte*>(packet->buf_addr) + packet->data_off;
}

/// Returns the NUMA node of the calling thread's core.
int own_numa_node();

}  // namespace fabricmark
