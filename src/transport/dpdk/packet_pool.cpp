#include "transport/dpdk/packet_pool.hpp"

#include <fmt/core.h>
#include <sched.h>

#include "base/arithmetic.hpp"
#include "base/units.hpp"
#include "gpu/gpu_backend.hpp"
#include "gpu/gpu_validator.hpp"

namespace fabricmark {
namespace {

constexpr unsigned pool_cache = 128;
/// The caches of the worker and of the main thread may each hold one and a half times that.
constexpr std::int64_t cached_buffers = 4 * std::int64_t{pool_cache};
constexpr std::int64_t gpu_page = 64 * kibibyte;

std::string new_pool_name() {
  static int made = 0;
  return fmt::format("pool{}", made++);
}

std::uint16_t buffer_room(std::int64_t bytes) {
  return static_cast<std::uint16_t>(round_up(bytes, 128));
}

[[noreturn]] void lack_huge_pages(int error, std::int64_t bytes) {
  fail_in_dpdk(
      error, fmt::format("take {} for packets", format_rough_bytes(bytes)),
      fmt::format("reserve more huge pages on NUMA node {}, or lower receive_depth and batch",
                  own_numa_node()));
}

}  // namespace

int own_numa_node() {
  unsigned node = 0;
  getcpu(nullptr, &node);
  return static_cast<int>(node);
}

/// A pool puts a header before each buffer, and pads it to spread them over the memory's channels.
std::int64_t PacketPool::bytes_for(std::int64_t count, std::int64_t room) {
  constexpr std::int64_t overhead = sizeof(rte_mbuf) + RTE_PKTMBUF_HEADROOM + 384;
  return (count + cached_buffers) * (buffer_room(room) + overhead);
}

PacketPool::PacketPool(std::int64_t count, std::int64_t room, bool huge_pages) : PacketPool() {
  rte_pktmbuf_pool_private layout{.mbuf_data_room_size = buffer_room(RTE_PKTMBUF_HEADROOM + room)};
  pool_ = dpdk().rte_mempool_create_empty(
      new_pool_name().c_str(), static_cast<unsigned>(count + cached_buffers),
      sizeof(rte_mbuf) + layout.mbuf_data_room_size, pool_cache, sizeof layout,
      huge_pages ? own_numa_node() : SOCKET_ID_ANY, huge_pages ? 0 : RTE_MEMPOOL_F_NO_IOVA_CONTIG);
  if (pool_ == nullptr) lack_huge_pages(dpdk().last_error(), bytes_for(count, room));
  require_dpdk(dpdk().rte_mempool_set_ops_byname(pool_, "ring_mp_mc", nullptr),
               "make a pool of packets");
  dpdk().rte_pktmbuf_pool_init(pool_, &layout);
  if (huge_pages) {
    if (const int result = dpdk().rte_mempool_populate_default(pool_); result < 0)
      lack_huge_pages(-result, bytes_for(count, room));
  } else {
    // DPDK's own heap is small then, and would stay on the node of the first case.
    const std::int64_t each = pool_->header_size + pool_->elt_size + pool_->trailer_size;
    host_memory_.emplace((pool_->size + 1) * each);
    require_dpdk(
        dpdk().rte_mempool_populate_iova(pool_, reinterpret_cast<char*>(host_memory_->data()),
                                         RTE_BAD_IOVA, host_memory_->size(), nullptr, nullptr),
        "make a pool of packets");
  }
  const auto prepare = [](rte_mempool* pool, void*, void* object, unsigned index) {
    dpdk().rte_pktmbuf_init(pool, nullptr, object, index);
    const auto* packet = static_cast<const rte_mbuf*>(object);
    std::memset(packet->buf_addr, HostBuffer::filler, packet->buf_len);
  };
  dpdk().rte_mempool_obj_iter(pool_, prepare, nullptr);
  dequeue_ = dpdk().pool_kinds->ops[pool_->ops_index].dequeue;
}

PacketPool::PacketPool(std::int64_t count, std::int64_t room, const Gpu& gpu, BufferKind kind,
                       rte_device* device)
    : PacketPool() {
  count += cached_buffers;
  const std::uint16_t stride = buffer_room(room);
  const auto size = static_cast<std::size_t>(round_up(count * stride, gpu_page));
  gpu_memory_ = gpu.allocate(static_cast<std::int64_t>(size) + gpu_page, kind);
  const auto address = reinterpret_cast<std::intptr_t>(gpu_memory_->data());
  const std::span pages(gpu_memory_->data() + (round_up(address, gpu_page) - address), size);
  GpuValidator filler(gpu, 0, 60 * second);
  filler.stream().fill(pages, HostBuffer::filler);
  filler.wait();

  if (dpdk().rte_extmem_register(pages.data(), size, nullptr, 0, gpu_page) != 0)
    fail_in_dpdk(dpdk().last_error(), "register a GPU's buffers with DPDK");
  registered_ = pages;
  if (dpdk().rte_dev_dma_map(device, pages.data(), RTE_BAD_IOVA, size) != 0) {
    fail_in_dpdk(
        dpdk().last_error(),
        fmt::format("map {} for the NIC", format_rough_bytes(std::ssize(pages))),
        fmt::format(
            "GPU memory needs {} and free BAR1 memory, and pinned memory a higher ulimit -l",
            gpu_vendor().peer_memory_module));
  }
  mapped_by_ = device;
  const rte_pktmbuf_extmem memory{pages.data(), RTE_BAD_IOVA, size, stride};
  pool_ =
      dpdk().rte_pktmbuf_pool_create_extbuf(new_pool_name().c_str(), static_cast<unsigned>(count),
                                            pool_cache, 0, stride, own_numa_node(), &memory, 1);
  if (pool_ == nullptr) lack_huge_pages(dpdk().last_error(), bytes_for(count, 0));
  dequeue_ = dpdk().pool_kinds->ops[pool_->ops_index].dequeue;
}

PacketPool::~PacketPool() {
  dpdk().rte_mempool_free(pool_);
  if (mapped_by_ != nullptr)
    dpdk().rte_dev_dma_unmap(mapped_by_, registered_.data(), RTE_BAD_IOVA, registered_.size());
  if (!registered_.empty()) dpdk().rte_extmem_unregister(registered_.data(), registered_.size());
}

}  // namespace fabricmark
