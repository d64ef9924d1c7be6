// DPDK's mlx5 driver, which shares the NIC with the kernel. The port is isolated, so it gets only
// what our flow rules match. Its MTU, link state and binding are never touched.

#include <fmt/core.h>

#include <bit>

#include "transport/dpdk/frames.hpp"
#include "transport/dpdk/packet_queue.hpp"

namespace fabricmark {
namespace {

constexpr std::int64_t deepest_ring = 32768;
constexpr std::int64_t shallowest_ring = 64;

/// The sizes of one queue's rings, in packets, and of its buffers.
struct RingSizes {
  RingSizes(const QueueNeeds& needs, std::int64_t mtu)
      : segments(needs.memory == Memory::host ? 1 : 2),
        sending(
            rounded(needs.largest_sent > 0 ? std::max<std::int64_t>(1024, 2 * needs.batch) : 0)),
        receiving(rounded(needs.largest_received > 0 ? needs.receive_depth : 0)),
        // The driver frees what it has sent only now and then.
        sent_buffers(sending + needs.batch + shallowest_ring),
        received_buffers(receiving + needs.held + 4 * std::int64_t{PacketQueue::receive_burst}),
        sent_room(frame_head_bytes + needs.largest_sent),
        // The driver wants room for the longest frame that the port may receive.
        received_room(mtu + ethernet_header_bytes + RTE_ETHER_CRC_LEN) {}

  std::int64_t rounded(std::int64_t packets) const {
    return std::clamp(static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(packets)),
                      shallowest_ring, deepest_ring / segments);
  }

  /// A packet takes a descriptor for each of these.
  std::int64_t segments;
  std::int64_t sending;
  std::int64_t receiving;
  std::int64_t sent_buffers;
  std::int64_t received_buffers;
  std::int64_t sent_room;
  std::int64_t received_room;
};

class Mlx5Queue;

/// The queues of all of a window's workloads. They are set up together, when the first one starts.
struct Mlx5Port {
  std::vector<Mlx5Queue*> queues;
  /// The NIC may use these until the port stops.
  std::vector<std::shared_ptr<QueuePools>> pools;
  bool runs = false;
  rte_eth_stats at_start{};
};

class Mlx5Queue final : public PacketQueue {
 public:
  Mlx5Queue(Interface interface, const QueueNeeds& needs)
      : interface_(std::move(interface)), sizes_(needs, interface_.mtu.value_or(RTE_ETHER_MTU)) {
    port_ = find_mlx5_port(interface_);
    require_dpdk(dpdk().rte_eth_dev_info_get(port_, &info_), "describe " + interface_.name);
    receive_depth_ = sizes_.receiving;
    offloads_checksums_ = (info_.tx_offload_capa & RTE_ETH_TX_OFFLOAD_UDP_CKSUM) != 0;
    if (needs.memory == Memory::host) {
      pools_->sent_heads.emplace(sizes_.sent_buffers, sizes_.sent_room, true);
      pools_->received_heads.emplace(sizes_.received_buffers, sizes_.received_room, true);
    } else {
      make_split_pools(needs);
    }
    shared_.queues.push_back(this);
    shared_.pools.push_back(pools_);
  }

  Mlx5Queue(const Mlx5Queue&) = delete;
  Mlx5Queue& operator=(const Mlx5Queue&) = delete;

  /// Another workload's workers may still be polling, so only the last to go stops the port.
  ~Mlx5Queue() override {
    std::erase(shared_.queues, this);
    if (!shared_.queues.empty()) return;
    if (std::exchange(shared_.runs, false)) {
      rte_flow_error error{};
      dpdk().rte_flow_flush(port_, &error);
      dpdk().rte_eth_dev_stop(port_);
    }
    shared_.pools.clear();
  }

  void start(const std::vector<std::uint16_t>& ports) override {
    if (!shared_.runs) start_port();
    const auto queue = static_cast<std::uint16_t>(std::ranges::find(shared_.queues, this) -
                                                  shared_.queues.begin());
    use_queue(queue);
    for (const std::uint16_t port : ports) steer(port, queue);
  }

  PortDrops drops() override {
    const rte_eth_stats now = statistics();
    const auto since_start = [&](std::uint64_t rte_eth_stats::*count) {
      return static_cast<std::int64_t>(now.*count - shared_.at_start.*count);
    };
    return {since_start(&rte_eth_stats::imissed), since_start(&rte_eth_stats::ierrors),
            since_start(&rte_eth_stats::rx_nombuf)};
  }

 private:
  static constexpr std::uint64_t split_offloads =
      RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT;

  void make_split_pools(const QueueNeeds& needs) {
    if (!offloads_checksums_ || (info_.rx_queue_offload_capa & split_offloads) != split_offloads) {
      throw RunError(
          fmt::format("{} cannot split headers from payload, or compute checksums, which {} memory "
                      "needs; use memory host",
                      interface_.name, name_of(needs.memory)));
    }
    const BufferKind kind = needs.memory == Memory::gpu ? BufferKind::device : BufferKind::pinned;
    pools_->sent_heads.emplace(sizes_.sent_buffers, frame_head_bytes, true);
    pools_->sent_bodies.emplace(sizes_.sent_buffers, sizes_.sent_room, *needs.gpu, kind,
                                info_.device);
    pools_->received_heads.emplace(sizes_.received_buffers, frame_head_bytes, true);
    pools_->received_bodies.emplace(sizes_.received_buffers, sizes_.received_room, *needs.gpu, kind,
                                    info_.device);
  }

  [[noreturn]] void fail_in_flow(const rte_flow_error& error, std::string_view attempt) const {
    fail_in_dpdk(dpdk().last_error(),
                 fmt::format("{} on {} ({})", attempt, interface_.name,
                             error.message != nullptr ? error.message : "no reason given"),
                 "run as root, or set dpdk_driver to af_packet");
  }

  void start_port() {
    rte_flow_error error{};
    if (dpdk().rte_flow_isolate(port_, 1, &error) != 0)
      fail_in_flow(error, "leave the kernel its packets");
    rte_eth_conf configuration{};
    configuration.rxmode.mtu = interface_.mtu.value_or(RTE_ETHER_MTU);
    if (offloads_checksums_) configuration.txmode.offloads = RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
    for (const Mlx5Queue* each : shared_.queues) {
      if (each->pools_->sent_bodies) configuration.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
    }
    const auto count = static_cast<std::uint16_t>(shared_.queues.size());
    require_dpdk(dpdk().rte_eth_dev_configure(port_, count, count, &configuration),
                 "configure " + interface_.name);
    for (std::uint16_t queue = 0; queue < count; ++queue) shared_.queues[queue]->set_up(queue);
    require_dpdk(dpdk().rte_eth_dev_start(port_), "start " + interface_.name, "see ulimit -l");
    shared_.runs = true;
    shared_.at_start = statistics();
  }

  void set_up(std::uint16_t queue) const {
    const auto node = static_cast<unsigned>(own_numa_node());
    rte_eth_rxconf receiving = info_.default_rxconf;
    std::array<rte_eth_rxseg, 2> parts{};
    if (pools_->received_bodies) {
      parts[0].split = {.mp = pools_->received_heads->get(), .length = frame_head_bytes};
      parts[1].split = {.mp = pools_->received_bodies->get()};
      receiving.offloads |= split_offloads;
      receiving.rx_seg = parts.data();
      receiving.rx_nseg = parts.size();
    }
    const auto descriptors = [&](std::int64_t packets) {
      return static_cast<std::uint16_t>(packets * sizes_.segments);
    };
    require_dpdk(dpdk().rte_eth_rx_queue_setup(
                     port_, queue, descriptors(sizes_.receiving), node, &receiving,
                     pools_->received_bodies ? nullptr : pools_->received_heads->get()),
                 "make a receive queue on " + interface_.name, "lower receive_depth");
    require_dpdk(
        dpdk().rte_eth_tx_queue_setup(port_, queue, descriptors(sizes_.sending), node, nullptr),
        "make a send queue on " + interface_.name, "lower batch");
  }

  void steer(std::uint16_t udp_port, std::uint16_t queue) const {
    rte_flow_item_ipv4 ip{};
    rte_flow_item_ipv4 ip_mask{};
    ip.hdr.dst_addr = ipv4_word(*interface_.address);
    ip_mask.hdr.dst_addr = UINT32_MAX;
    rte_flow_item_udp udp{};
    rte_flow_item_udp udp_mask{};
    udp.hdr.dst_port = htons(udp_port);
    udp_mask.hdr.dst_port = UINT16_MAX;
    const std::array<rte_flow_item, 4> pattern{
        {{.type = RTE_FLOW_ITEM_TYPE_ETH},
         {.type = RTE_FLOW_ITEM_TYPE_IPV4, .spec = &ip, .mask = &ip_mask},
         {.type = RTE_FLOW_ITEM_TYPE_UDP, .spec = &udp, .mask = &udp_mask},
         {.type = RTE_FLOW_ITEM_TYPE_END}}};
    const rte_flow_action_queue to_queue{queue};
    const std::array<rte_flow_action, 2> actions{
        {{RTE_FLOW_ACTION_TYPE_QUEUE, &to_queue}, {RTE_FLOW_ACTION_TYPE_END, nullptr}}};
    const rte_flow_attr incoming{.ingress = 1};
    rte_flow_error error{};
    if (dpdk().rte_flow_create(port_, &incoming, pattern.data(), actions.data(), &error) == nullptr)
      fail_in_flow(error, "steer our packets");
  }

  rte_eth_stats statistics() const {
    rte_eth_stats counts{};
    require_dpdk(dpdk().rte_eth_stats_get(port_, &counts),
                 "read the counters of " + interface_.name);
    return counts;
  }

  /// A rank has one NIC. Its pools must not go at exit, when the port of an aborted run still runs.
  static inline Mlx5Port& shared_ = *new Mlx5Port;
  Interface interface_;
  RingSizes sizes_;
  rte_eth_dev_info info_{};
};

}  // namespace

std::uint16_t find_mlx5_port(const Interface& interface) {
  std::uint16_t port = 0;
  require_dpdk(dpdk().rte_eth_dev_get_port_by_name(interface.slot.pci_address.c_str(), &port),
               fmt::format("open {} with DPDK's mlx5 driver", interface.name),
               "it needs rdma-core, the module mlx5_ib and /dev/infiniband; or set dpdk_driver to "
               "af_packet");
  return port;
}

std::int64_t mlx5_queue_bytes(const QueueNeeds& needs, std::int64_t mtu) {
  const RingSizes sizes(needs, mtu);
  const bool splits = sizes.segments > 1;
  return sizes.segments *
         (PacketPool::bytes_for(sizes.sent_buffers, splits ? frame_head_bytes : sizes.sent_room) +
          PacketPool::bytes_for(sizes.received_buffers,
                                splits ? frame_head_bytes : sizes.received_room));
}

std::unique_ptr<PacketQueue> make_mlx5_queue(const Interface& interface, const QueueNeeds& needs) {
  return std::make_unique<Mlx5Queue>(interface, needs);
}

}  // namespace fabricmark
