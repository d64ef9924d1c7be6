#pragma once

#include <poll.h>
#include <sys/socket.h>

#include "host/nic.hpp"
#include "traffic/engine.hpp"
#include "transport/dpdk/packet_pool.hpp"

namespace fabricmark {

/// What one worker needs of its queues.
struct QueueNeeds {
  /// These are sizes of messages. Zero means that there are none.
  std::int64_t largest_sent{};
  std::int64_t largest_received{};
  /// The most packets in one burst.
  std::int64_t batch{};
  std::int64_t receive_depth{};
  /// So many received packets may wait for processing.
  std::int64_t held{};
  /// Outside host memory, a packet has its head and its body in separate buffers.
  Memory memory{};
  const Gpu* gpu = nullptr;
};

struct QueuePools {
  std::optional<PacketPool> sent_heads;
  std::optional<PacketPool> sent_bodies;
  std::optional<PacketPool> received_heads;
  std::optional<PacketPool> received_bodies;
};

/// One worker's queues to send and to receive, and their buffers. The calls for a timed loop are
/// not virtual.
class PacketQueue {
 public:
  /// The most packets that are received in one call.
  static constexpr std::uint16_t receive_burst = 64;

  virtual ~PacketQueue() = default;

  /// From now on it gets the UDP packets for these ports of the interface's address, and no others.
  /// Every queue of a window must have been made before the first one starts.
  virtual void start(const std::vector<std::uint16_t>& ports) = 0;
  /// Returns the counts of its DPDK port since the start. Call it every few seconds, since a
  /// driver's own may be of 32 bits.
  virtual PortDrops drops() = 0;
  virtual void note_effective(StringMap& /*values*/) const {}
  std::uint16_t port() const { return port_; }
  std::int64_t receive_depth() const { return receive_depth_; }
  bool offloads_checksums() const { return offloads_checksums_; }

  /// Gives each packet a buffer, which is for its head alone if there is a pool of bodies.
  const PacketPool& heads() const { return *pools_->sent_heads; }
  const PacketPool* bodies() const { return pools_->sent_bodies ? &*pools_->sent_bodies : nullptr; }

  std::uint16_t receive(rte_mbuf** packets) const {
    return receive_(receive_queue_, packets, receive_burst);
  }
  /// Returns how many the driver took.
  std::uint16_t send(std::span<rte_mbuf*> packets) const {
    return send_(send_queue_, packets.data(),
                 static_cast<std::uint16_t>(std::min(packets.size(), longest_call_)));
  }
  /// af_packet leaves in its ring what the kernel has no room for, so this offers that again.
  /// Returns a positive number if some of it left, 0 if there was none, or a negative errno.
  std::int64_t push() const {
    if (socket_ < 0) return 0;
    const auto sent = ::send(socket_, nullptr, 0, MSG_DONTWAIT);
    return sent >= 0 ? sent : -errno;
  }
  /// Lets other threads have the core. af_packet can sleep until something arrives or there is
  /// room.
  void yield(bool has_more_to_send, Nanos patience) const {
    if (socket_ < 0 || patience == 0) {
      sched_yield();
      return;
    }
    pollfd events{socket_, static_cast<short>(POLLIN | (has_more_to_send ? POLLOUT : 0)), 0};
    const timespec limit{0, patience};
    ppoll(&events, 1, &limit, nullptr);
  }

 protected:
  /// The port must have been started.
  void use_queue(std::uint16_t queue) {
    const auto& bursts = dpdk().bursts[port_];
    receive_ = bursts.rx_pkt_burst;
    receive_queue_ = bursts.rxq.data[queue];
    send_ = bursts.tx_pkt_burst;
    send_queue_ = bursts.txq.data[queue];
  }

  std::uint16_t port_ = 0;
  /// Only af_packet has a socket.
  int socket_ = -1;
  std::int64_t receive_depth_ = 0;
  /// The most packets that the driver is given in one call.
  std::size_t longest_call_ = UINT16_MAX;
  bool offloads_checksums_ = false;
  std::shared_ptr<QueuePools> pools_ = std::make_shared<QueuePools>();

 private:
  eth_rx_burst_t receive_ = nullptr;
  void* receive_queue_ = nullptr;
  eth_tx_burst_t send_ = nullptr;
  void* send_queue_ = nullptr;
};

/// Each of these has a port of its own, which is a packet socket on the interface.
std::unique_ptr<PacketQueue> make_af_packet_queue(const Interface& interface,
                                                  const QueueNeeds& needs);
/// These share the NIC's port, beside the kernel.
std::unique_ptr<PacketQueue> make_mlx5_queue(const Interface& interface, const QueueNeeds& needs);
/// Returns the huge pages that such a queue takes, in bytes.
std::int64_t mlx5_queue_bytes(const QueueNeeds& needs, std::int64_t mtu);
/// Returns the port of the interface's card. Throws a RunError if DPDK could not open it.
std::uint16_t find_mlx5_port(const Interface& interface);

}  // namespace fabricmark
