// A stand-in for DPDK's mlx5 driver, for LD_LIBRARY_PATH. Debian has no headers for writing a
// driver, so it answers the calls of ethdev and rte_flow itself, over the real EAL, pools and
// mbufs. A thread is the NIC, and a packet socket its wire. It keeps the rules of drivers/net/mlx5
// in 22.11, and a breach aborts the process. It reaches GPU memory only where that is mapped.
//
//   STANDIN_BAD_EVERY=N        each Nth packet is damaged, and counts in ierrors
//   STANDIN_NO_BUFFER_EVERY=N  each Nth finds no buffer, and counts in rx_nombuf
//   STANDIN_MISSED_EVERY=N     each Nth finds no descriptor, and counts in imissed

#define ALLOW_EXPERIMENTAL_API
#include <rte_config.h>
#undef RTE_USE_LIBBSD
#include <dlfcn.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <rte_ethdev.h>
#include <rte_flow.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr std::uint16_t our_port = 7;
constexpr std::size_t udp_at = sizeof(rte_ether_hdr) + sizeof(rte_ipv4_hdr);

void demand(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "mlx5 stand-in: %s\n", rule);
  std::abort();
}

bool is_due(const char* knob, long packet) {
  const char* every = std::getenv(knob);
  return every != nullptr && packet % std::stol(every) == 0;
}

struct ReceiveQueue {
  std::vector<rte_eth_rxseg_split> parts;
  std::size_t packets = 0;
  std::deque<rte_mbuf*> posted;
  std::deque<rte_mbuf*> filled;
};

struct Nic {
  std::mutex mutex;
  std::string address;
  bool is_isolated = false;
  rte_eth_conf configuration{};
  std::deque<ReceiveQueue> queues;
  std::vector<void*> queue_pointers;
  std::map<std::pair<std::uint32_t, std::uint16_t>, std::uint16_t> rules;
  std::map<const char*, std::size_t> mapped;
  /// The counters have run for a long time.
  rte_eth_stats counts{.imissed = 1000, .ierrors = 200, .rx_nombuf = 30};
  long arrivals = 0;
  int wire = -1;
  std::atomic<bool> runs = false;
  std::thread thread;
};

Nic& nic = *new Nic;

char* bytes_of(rte_mbuf* part) {
  char* const data = static_cast<char*>(part->buf_addr) + part->data_off;
  if (!RTE_MBUF_HAS_EXTBUF(part)) return data;
  auto range = nic.mapped.upper_bound(data);
  demand(range != nic.mapped.begin() &&
             data + part->data_len <= std::prev(range)->first + std::prev(range)->second,
         "an external buffer is mapped");
  void* const cuda = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  void* const alias = reinterpret_cast<void* (*)(const void*)>(dlsym(cuda, "stand_in_alias"))(data);
  return alias != nullptr ? static_cast<char*>(alias) : data;
}

void post_buffers(ReceiveQueue& queue) {
  while (queue.posted.size() + queue.filled.size() < queue.packets) {
    rte_mbuf* head = rte_pktmbuf_alloc(queue.parts[0].mp);
    demand(head != nullptr, "a pool has buffers for its whole ring, beside those that are held");
    if (queue.parts.size() > 1) {
      head->next = rte_pktmbuf_alloc(queue.parts[1].mp);
      demand(head->next != nullptr, "the pool of bodies is as large as that of heads");
      head->next->data_off = queue.parts[1].offset;
      head->nb_segs = 2;
    }
    queue.posted.push_back(head);
  }
}

void deliver(const char* frame, std::size_t length) {
  rte_ipv4_hdr ip{};
  rte_udp_hdr udp{};
  std::memcpy(&ip, frame + sizeof(rte_ether_hdr), sizeof ip);
  std::memcpy(&udp, frame + udp_at, sizeof udp);
  const std::lock_guard guard(nic.mutex);
  const auto rule = nic.rules.find({+ip.dst_addr, +udp.dst_port});
  if (ip.next_proto_id != IPPROTO_UDP || rule == nic.rules.end()) return;
  ReceiveQueue& queue = nic.queues.at(rule->second);
  // The knobs leave the empty datagrams of the set-up alone.
  const long number = length > udp_at + sizeof udp ? ++nic.arrivals : -1;
  std::uint64_t* const dropped = is_due("STANDIN_BAD_EVERY", number)         ? &nic.counts.ierrors
                                 : is_due("STANDIN_NO_BUFFER_EVERY", number) ? &nic.counts.rx_nombuf
                                 : is_due("STANDIN_MISSED_EVERY", number) || queue.posted.empty()
                                     ? &nic.counts.imissed
                                     : nullptr;
  if (dropped != nullptr) {
    ++*dropped;
    return;
  }
  rte_mbuf* const head = queue.posted.front();
  queue.posted.pop_front();
  head->pkt_len = std::max<std::size_t>(length, RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN);
  head->data_len = head->next != nullptr ? queue.parts[0].length : head->pkt_len;
  std::memcpy(bytes_of(head), frame, head->data_len);
  if (head->next != nullptr) {
    head->next->data_len = head->pkt_len - head->data_len;
    std::memcpy(bytes_of(head->next), frame + head->data_len, head->next->data_len);
  }
  queue.filled.push_back(head);
}

void watch_wire() {
  std::vector<char> frame(16384);
  while (nic.runs) {
    pollfd readable{nic.wire, POLLIN, 0};
    poll(&readable, 1, 10);
    for (ssize_t length = 0;
         (length = recv(nic.wire, frame.data(), frame.size(), MSG_DONTWAIT)) > 0;)
      deliver(frame.data(), length);
  }
}

std::uint16_t receive_packets(void* its_queue, rte_mbuf** packets, std::uint16_t most) {
  auto& queue = *static_cast<ReceiveQueue*>(its_queue);
  const std::lock_guard guard(nic.mutex);
  std::uint16_t count = 0;
  for (; count < most && !queue.filled.empty(); queue.filled.pop_front())
    packets[count++] = queue.filled.front();
  post_buffers(queue);
  return count;
}

std::uint16_t send_packets(void* /*queue*/, rte_mbuf** packets, std::uint16_t count) {
  const std::uint64_t offloads = nic.configuration.txmode.offloads;
  for (std::uint16_t index = 0; index < count; ++index) {
    rte_mbuf* const head = packets[index];
    demand(head->next == nullptr || (offloads & RTE_ETH_TX_OFFLOAD_MULTI_SEGS) != 0,
           "a chain needs its offload");
    std::vector<char> frame;
    for (rte_mbuf* part = head; part != nullptr; part = part->next) {
      demand(part->data_len > 0, "no segment is empty");
      frame.insert(frame.end(), bytes_of(part), bytes_of(part) + part->data_len);
    }
    demand(frame.size() == head->pkt_len && head->nb_segs == (head->next != nullptr ? 2 : 1),
           "a packet's length and count of segments are those of its chain");
    if ((head->ol_flags & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_UDP_CKSUM) {
      demand(
          (offloads & RTE_ETH_TX_OFFLOAD_UDP_CKSUM) != 0 && head->l2_len + head->l3_len == udp_at,
          "a checksum needs its offload and the lengths of the headers");
      const std::uint16_t sum = ~rte_raw_cksum(&frame[udp_at], frame.size() - udp_at);
      std::memcpy(&frame[udp_at + offsetof(rte_udp_hdr, dgram_cksum)], &sum, sizeof sum);
    }
    if (send(nic.wire, frame.data(), frame.size(), MSG_DONTWAIT) < 0) return index;
    rte_pktmbuf_free(head);
  }
  return count;
}

void demand_stopped(std::uint16_t port) {
  demand(port == our_port && !nic.runs, "only a stopped port is set up");
}

}  // namespace

int rte_eal_init(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  const auto allowed = std::ranges::find(words, "-a");
  demand(std::ranges::count(words, "--in-memory") == 1 && allowed != words.end(),
         "the EAL makes no files, and opens only one card");
  nic.address = allowed[1].substr(0, allowed[1].find(','));
  // This machine need have no huge pages.
  std::vector<std::string> others{"stand-in", "--no-huge", "-m", "512", "--no-shconf", "--no-pci"};
  std::ranges::copy_if(words, std::back_inserter(others), [](const std::string& word) {
    return word.starts_with("--") && word != "--in-memory";
  });
  std::vector<char*> arguments;
  arguments.reserve(others.size());
  for (std::string& word : others) arguments.push_back(word.data());
  return reinterpret_cast<decltype(&rte_eal_init)>(dlsym(RTLD_NEXT, "rte_eal_init"))(
      static_cast<int>(arguments.size()), arguments.data());
}

int rte_eth_dev_get_port_by_name(const char* name, std::uint16_t* port_id) {
  *port_id = our_port;
  return name == nic.address ? 0 : -ENODEV;
}

int rte_eth_dev_info_get(std::uint16_t /*port_id*/, rte_eth_dev_info* dev_info) {
  *dev_info = {};
  dev_info->device = reinterpret_cast<rte_device*>(&nic);
  dev_info->rx_queue_offload_capa = RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT;
  dev_info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
  return 0;
}

int rte_dev_dma_map(rte_device* /*dev*/, void* addr, std::uint64_t /*iova*/, std::size_t len) {
  demand(rte_mem_virt2memseg_list(addr) != nullptr, "memory is registered before it is mapped");
  nic.mapped[static_cast<char*>(addr)] = len;
  return 0;
}

int rte_dev_dma_unmap(rte_device* /*dev*/, void* addr, std::uint64_t /*iova*/,
                      std::size_t /*len*/) {
  demand(!nic.runs && nic.mapped.erase(static_cast<char*>(addr)) == 1,
         "memory is unmapped once the port has stopped");
  return 0;
}

int rte_flow_isolate(std::uint16_t port_id, int set, rte_flow_error* /*error*/) {
  demand_stopped(port_id);
  nic.is_isolated = set != 0;
  return 0;
}

int rte_eth_dev_configure(std::uint16_t port_id, std::uint16_t nb_rx_queue,
                          std::uint16_t /*nb_tx_queue*/, const rte_eth_conf* eth_conf) {
  demand_stopped(port_id);
  nic.configuration = *eth_conf;
  nic.queues.assign(nb_rx_queue, {});
  return 0;
}

int rte_eth_rx_queue_setup(std::uint16_t port_id, std::uint16_t rx_queue_id,
                           std::uint16_t nb_rx_desc, unsigned /*socket_id*/,
                           const rte_eth_rxconf* rx_conf, rte_mempool* mb_pool) {
  demand_stopped(port_id);
  constexpr std::uint64_t splits = RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT;
  demand(mb_pool != nullptr ? rx_conf->rx_nseg == 0
                            : rx_conf->rx_nseg == 2 && (rx_conf->offloads & splits) == splits,
         "a queue has one pool, or two parts with their offloads");
  demand(std::has_single_bit(nb_rx_desc), "a ring's size is a power of two");
  ReceiveQueue& queue = nic.queues.at(rx_queue_id);
  queue.parts = mb_pool != nullptr
                    ? std::vector<rte_eth_rxseg_split>{{.mp = mb_pool}}
                    : std::vector{rx_conf->rx_seg[0].split, rx_conf->rx_seg[1].split};
  queue.packets = nb_rx_desc / queue.parts.size();
  const unsigned first = rte_pktmbuf_data_room_size(queue.parts[0].mp) - RTE_PKTMBUF_HEADROOM;
  const unsigned room = mb_pool != nullptr
                            ? first
                            : queue.parts[0].length + rte_pktmbuf_data_room_size(queue.parts[1].mp);
  demand(queue.parts[0].length <= first &&
             room >= nic.configuration.rxmode.mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN,
         "the buffers hold the longest frame");
  return 0;
}

int rte_eth_tx_queue_setup(std::uint16_t port_id, std::uint16_t /*tx_queue_id*/,
                           std::uint16_t nb_tx_desc, unsigned /*socket_id*/,
                           const rte_eth_txconf* /*tx_conf*/) {
  demand_stopped(port_id);
  demand(nb_tx_desc > 32,
         "a send ring is longer than the run of packets that one completion covers");
  return 0;
}

int rte_eth_dev_start(std::uint16_t port_id) {
  demand_stopped(port_id);
  demand(nic.is_isolated, "a port that is not isolated would take the kernel's packets");
  nic.queue_pointers.clear();
  for (ReceiveQueue& queue : nic.queues) {
    demand(!queue.parts.empty(), "each queue is set up");
    post_buffers(queue);
    nic.queue_pointers.push_back(&queue);
  }
  auto& bursts = rte_eth_fp_ops[our_port];
  bursts.rx_pkt_burst = receive_packets;
  bursts.tx_pkt_burst = send_packets;
  bursts.rxq.data = bursts.txq.data = nic.queue_pointers.data();

  nic.wire = socket(AF_PACKET, SOCK_RAW, 0);
  const int room = 64 << 20;
  setsockopt(nic.wire, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room);
  const sockaddr_ll link{.sll_family = AF_PACKET,
                         .sll_protocol = htons(ETH_P_IP),
                         .sll_ifindex = static_cast<int>(if_nametoindex("data0"))};
  demand(bind(nic.wire, reinterpret_cast<const sockaddr*>(&link), sizeof link) == 0,
         "the lab has data0");
  nic.runs = true;
  nic.thread = std::thread(watch_wire);
  return 0;
}

int rte_eth_dev_stop(std::uint16_t /*port_id*/) {
  nic.runs = false;
  nic.thread.join();
  close(nic.wire);
  for (ReceiveQueue& queue : nic.queues) {
    for (auto* packets : {&queue.posted, &queue.filled})
      std::ranges::for_each(*packets, rte_pktmbuf_free);
  }
  nic.queues.clear();
  return 0;
}

int rte_eth_stats_get(std::uint16_t /*port_id*/, rte_eth_stats* stats) {
  const std::lock_guard guard(nic.mutex);
  *stats = nic.counts;
  return 0;
}

// NOLINTBEGIN(modernize-avoid-c-arrays): the header has them so
rte_flow* rte_flow_create(std::uint16_t /*port_id*/, const rte_flow_attr* attr,
                          const rte_flow_item pattern[], const rte_flow_action actions[],
                          rte_flow_error* /*error*/) {
  // NOLINTEND(modernize-avoid-c-arrays)
  demand(nic.runs && attr->ingress == 1 && attr->group == 0,
         "a rule is for the root table of a started port");
  demand(pattern[0].type == RTE_FLOW_ITEM_TYPE_ETH && pattern[1].type == RTE_FLOW_ITEM_TYPE_IPV4 &&
             pattern[2].type == RTE_FLOW_ITEM_TYPE_UDP &&
             pattern[3].type == RTE_FLOW_ITEM_TYPE_END &&
             actions[0].type == RTE_FLOW_ACTION_TYPE_QUEUE &&
             actions[1].type == RTE_FLOW_ACTION_TYPE_END,
         "the stand-in steers only UDP to one queue");
  const auto address = [](const void* item) {
    return static_cast<const rte_flow_item_ipv4*>(item)->hdr.dst_addr;
  };
  const auto port = [](const void* item) {
    return static_cast<const rte_flow_item_udp*>(item)->hdr.dst_port;
  };
  demand(address(pattern[1].mask) == UINT32_MAX && port(pattern[2].mask) == UINT16_MAX,
         "a rule takes only one port of one address from the kernel");
  const std::lock_guard guard(nic.mutex);
  nic.rules[{address(pattern[1].spec), port(pattern[2].spec)}] =
      static_cast<const rte_flow_action_queue*>(actions[0].conf)->index;
  return reinterpret_cast<rte_flow*>(&nic);
}

int rte_flow_flush(std::uint16_t /*port_id*/, rte_flow_error* /*error*/) {
  const std::lock_guard guard(nic.mutex);
  nic.rules.clear();
  return 0;
}
