// DPDK's af_packet driver. It has no filter and, before 25.03, no count of drops, so we set both up
// on its socket.

#include <fmt/core.h>
#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <bit>
#include <future>
#include <set>

#include "transport/dpdk/frames.hpp"
#include "transport/dpdk/packet_queue.hpp"
#include "transport/socket/socket.hpp"

namespace fabricmark {
namespace {

/// The kernel doubles this, and then holds at most 512 of our packets on their way out.
constexpr int packet_send_buffer = 128 << 10;
/// The kernel sends them all before it returns, and a worker that is away for longer misses its
/// clock.
constexpr std::int64_t longest_system_call = 64;
/// A filter for more would not fit the memory that older kernels allow a socket.
constexpr std::size_t most_filtered_ports = 512;

template <class Instructions>
sock_fprog program_of(Instructions& instructions) {
  return {static_cast<unsigned short>(instructions.size()), instructions.data()};
}

/// The driver joins a fanout group whose number is the process's id xor the interface's. That fails
/// where two ranks of a host get the same number, and deals one worker's packets to another. So the
/// kernel is told to skip that one call, for the calling thread alone.
void skip_fanout_on_this_thread() {
  constexpr std::uint32_t arguments = offsetof(seccomp_data, args);
  std::array<sock_filter, 8> rules{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_setsockopt, 0, 5),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, arguments + 8),
      BPF_JUMP(BPF_JMP | BPF_JEQ, SOL_PACKET, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, arguments + 16),
      BPF_JUMP(BPF_JMP | BPF_JEQ, PACKET_FANOUT, 0, 1),
      BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO),
      BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog program = program_of(rules);
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0)
    throw RunError("cannot set af_packet up: " + errno_text(errno) +
                   "; it needs a kernel with seccomp");
}

std::set<int> packet_sockets() {
  std::set<int> sockets;
  for (const std::string& name : Sysfs("/proc").entries("self/fd")) {
    if (get_option<int>(std::stoi(name), SOL_SOCKET, SO_DOMAIN) == AF_PACKET)
      sockets.insert(std::stoi(name));
  }
  return sockets;
}

std::vector<sock_filter> filter_for(const IpAddress& address,
                                    const std::vector<std::uint16_t>& ports) {
  std::vector<sock_filter> filter{
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(FrameHead, protocol)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, IPPROTO_UDP, 0, 2),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(FrameHead, to_ip)),
      BPF_JUMP(BPF_JMP | BPF_JEQ, ntohl(ipv4_word(address)), 1, 0),
      BPF_STMT(BPF_RET, 0),
      BPF_STMT(BPF_LD | BPF_H | BPF_ABS, offsetof(FrameHead, to_port)),
  };
  for (const std::uint16_t port : ports) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ, port, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET, UINT32_MAX));
  }
  filter.push_back(BPF_STMT(BPF_RET, 0));
  return filter;
}

class AfPacketQueue final : public PacketQueue {
 public:
  AfPacketQueue(Interface interface, const QueueNeeds& needs) : interface_(std::move(interface)) {
    longest_call_ = longest_system_call;
    // The driver takes its frames to lie end to end, so they must fill the ring's blocks.
    constexpr std::int64_t ring_header = 128;
    const auto frame = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(
        std::max<std::int64_t>(2048, ring_header + frame_head_bytes +
                                         std::max(needs.largest_sent, needs.largest_received))));
    const std::int64_t block = std::max(frame, 64 * kibibyte);
    // Both rings have this size. The driver would block in a full one.
    receive_depth_ = round_up(std::max(needs.largest_received > 0 ? needs.receive_depth : 0,
                                       needs.largest_sent > 0 ? 512 + longest_system_call : 1),
                              block / frame);
    if (2 * receive_depth_ * frame > gibibyte) {
      throw RunError(
          fmt::format("af_packet's rings of {} packets would take over 1GiB; lower receive_depth",
                      receive_depth_));
    }
    pools_->sent_heads.emplace(needs.batch, frame_head_bytes + needs.largest_sent, false);
    pools_->received_heads.emplace(receive_burst + needs.held, frame, false);
    open(fmt::format("blocksz={},framesz={},framecnt={}", block, frame, receive_depth_),
         2 * receive_depth_ * frame);
  }

  void start(const std::vector<std::uint16_t>& ports) override {
    if (ports.size() > most_filtered_ports) {
      throw RunError(fmt::format(
          "a worker would listen on {} ports, and af_packet takes {}; raise threads, or lower qps",
          ports.size(), most_filtered_ports));
    }
    auto filter = filter_for(*interface_.address, ports);
    // A socket for all protocols would also get what this host sends, and what its firewall drops.
    const sockaddr_ll only_ip{
        .sll_family = AF_PACKET,
        .sll_protocol = htons(ETH_P_IP),
        .sll_ifindex = static_cast<int>(if_nametoindex(interface_.name.c_str()))};
    if (set_option(socket_, SOL_SOCKET, SO_ATTACH_FILTER, program_of(filter)) != 0 ||
        set_option(socket_, SOL_SOCKET, SO_SNDBUF, packet_send_buffer) != 0 ||
        bind(socket_, reinterpret_cast<const sockaddr*>(&only_ip), sizeof only_ip) != 0)
      throw RunError(
          fmt::format("cannot filter the packets of {}: {}", interface_.name, errno_text(errno)));
    // What came before the filter is a stranger's.
    std::array<rte_mbuf*, receive_burst> strangers{};
    while (const auto count = receive(strangers.data()))
      dpdk().rte_pktmbuf_free_bulk(strangers.data(), count);
    drops();
    missed_ = 0;
  }

  void note_effective(StringMap& values) const override {
    values["qdisc"] = bypasses_qdisc_ ? "bypassed" : "used";
    values["packets_per_call"] = std::to_string(longest_call_);
  }

  /// Reading the kernel's count clears it.
  PortDrops drops() override {
    missed_ += get_option<tpacket_stats>(socket_, SOL_PACKET, PACKET_STATISTICS)
                   .value_or(tpacket_stats{})
                   .tp_drops;
    return {.missed = missed_};
  }

 private:
  /// It closes the driver's socket, before the pools go.
  struct Device {
    Device(std::uint16_t its_port, rte_device* its_device) : port(its_port), device(its_device) {}
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    ~Device() {
      dpdk().rte_eth_dev_stop(port);
      dpdk().rte_dev_remove(device);
    }

    std::uint16_t port;
    rte_device* device;
  };

  void open(const std::string& rings, std::int64_t locked_bytes) {
    static int made = 0;
    const auto name = fmt::format("net_af_packet{}", made++);
    const auto arguments = fmt::format("{},iface={},qdisc_bypass={:d},{}", name, interface_.name,
                                       bypasses_qdisc_, rings);
    const auto others = packet_sockets();
    auto probe = std::async(std::launch::async, [&] {
      skip_fanout_on_this_thread();
      return dpdk().rte_dev_probe(arguments.c_str());
    });
    if (probe.get() != 0) {
      fail_in_dpdk(
          ENODEV, "open af_packet on " + interface_.name,
          fmt::format(
              "each worker locks {} and takes one of DPDK's {} ports, so raise ulimit -l, or "
              "lower receive_depth or threads",
              format_rough_bytes(locked_bytes), RTE_MAX_ETHPORTS));
    }
    rte_eth_dev_info info{};
    require_dpdk(dpdk().rte_eth_dev_get_port_by_name(name.c_str(), &port_),
                 "find af_packet's port");
    require_dpdk(dpdk().rte_eth_dev_info_get(port_, &info), "describe af_packet's port");
    device_.emplace(port_, info.device);
    for (const int each : packet_sockets()) {
      if (!others.contains(each)) socket_ = each;
    }

    const rte_eth_conf plain{};
    const auto any_node = static_cast<unsigned>(SOCKET_ID_ANY);
    require_dpdk(dpdk().rte_eth_dev_configure(port_, 1, 1, &plain), "configure af_packet");
    require_dpdk(dpdk().rte_eth_rx_queue_setup(port_, 0, 0, any_node, nullptr,
                                               pools_->received_heads->get()),
                 "make af_packet's receive queue");
    require_dpdk(dpdk().rte_eth_tx_queue_setup(port_, 0, 0, any_node, nullptr),
                 "make af_packet's send queue");
    require_dpdk(dpdk().rte_eth_dev_start(port_), "start af_packet");
    use_queue(0);
  }

  Interface interface_;
  /// The driver does so by default, but a shaper that somebody has set up must apply.
  bool bypasses_qdisc_ = !has_chosen_qdisc(interface_.name);
  std::optional<Device> device_;
  std::int64_t missed_ = 0;
};

}  // namespace

std::unique_ptr<PacketQueue> make_af_packet_queue(const Interface& interface,
                                                  const QueueNeeds& needs) {
  return std::make_unique<AfPacketQueue>(interface, needs);
}

}  // namespace fabricmark
