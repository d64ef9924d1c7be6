#include <fmt/core.h>
#include <linux/filter.h>

#include <set>

#include "base/port_range.hpp"
#include "gpu/gpu_backend.hpp"
#include "traffic/per_op/per_operation_loop.hpp"
#include "traffic/worker/lane_engine.hpp"
#include "transport/dpdk/drop_shares.hpp"
#include "transport/dpdk/next_hops.hpp"
#include "transport/dpdk/packet_channel.hpp"
#include "transport/dpdk/support.hpp"
#include "transport/socket/socket.hpp"
#include "transport/socket/socket_options.hpp"

namespace fabricmark {
namespace {

/// Switches forget a silent NIC after about five minutes.
constexpr Nanos upkeep_period = 30 * second;

struct DpdkAddress {
  IpAddress ip;
  MacAddress mac{};
  /// Each stream has a port.
  std::vector<std::uint16_t> ports{};
  /// This errno says why it lacks some of them.
  int error{};

  static auto members(auto& self) { return std::tie(self.ip, self.mac, self.ports, self.error); }
};

class DpdkEngine final : public LaneEngine {
 public:
  DpdkEngine(const EngineSetup& wanted, const ChosenNic& nic)
      : LaneEngine(wanted),
        interface_(*nic.interface),
        driver_(dpdk_driver_for(settings(), interface_)),
        local_(setup().ends.size(),
               {*interface_.address, mac_address_of(interface_).value_or(MacAddress()),
                std::vector<std::uint16_t>(setup().qps)}) {
    start_dpdk(driver_, interface_);
    for (WorkerLanes& worker : workers()) {
      QueueNeeds needs = queue_needs(settings(), worker.sends());
      if (needs.memory != Memory::host) needs.gpu = gpu_ = &open_gpu(nic.gpu.ordinal.value());
      fit_depth_to_batch(*worker.plan, needs.batch);
      const PacketQueue& queue = *queues_.emplace_back(
          driver_ == DpdkDriver::mlx5 ? make_mlx5_queue(interface_, needs)
                                      : make_af_packet_queue(interface_, needs));
      channels_.emplace_back(queue, needs, *worker.plan, worker.lane_states, *worker.stats,
                             add_processing(worker, needs.held, needs.gpu),
                             setup().window.flow_timeout);
      reserve_ports(worker);
    }
  }

  ~DpdkEngine() override { abandon(); }

  std::vector<Bytes> addresses() const override {
    std::vector<Bytes> all(local_.size());
    std::ranges::transform(local_, all.begin(), pack<DpdkAddress>);
    return all;
  }

  void connect(const std::vector<Bytes>& remote) override {
    for (const auto& bytes : remote) remote_.push_back(unpack<DpdkAddress>(bytes));
    const std::vector<MacAddress> next_macs = find_next_macs();
    std::vector<std::vector<std::uint16_t>> ports(workers().size());
    for_each_lane([&](std::size_t worker, Lane lane, const WorkerLanes::Member& member) {
      const auto [end, stream] = member;
      if (!is_connected(end)) return;
      const SocketAddress own{local_[end].ip, local_[end].ports[stream]};
      const SocketAddress peer{remote_[end].ip, remote_[end].ports[stream]};
      channels_[worker].attach(
          lane,
          FrameWriter(local_[end].mac, next_macs[end], own, peer, traffic_class_of(settings(), 0)),
          lane_key(ipv4_word(peer.ip), htons(peer.port), htons(own.port)));
      const bool listens = !setup().ends[end].initiator || protocol().timed;
      if (listens && std::ranges::count(ports[worker], own.port) == 0)
        ports[worker].push_back(own.port);
    });
    for (std::size_t worker = 0; worker < queues_.size(); ++worker) {
      queues_[worker]->start(ports[worker]);
      setup().keep_alive();
    }
    keep_up();
  }

  void collect(SampleBatch& batch) override {
    LaneEngine::collect(batch);
    if (monotonic_now() >= next_upkeep_) keep_up();
  }

  void take_sent_counts(const std::vector<std::vector<std::int64_t>>& counts) override {
    sent_ = counts;
  }

  std::vector<FlowEndReport> reports(ReportScope scope) const override {
    auto reports = LaneEngine::reports(scope);
    struct PortLanes {
      std::size_t worker;
      std::vector<LaneArrivals> arrivals{};
      std::vector<WorkerLanes::Member> members{};
    };
    std::map<std::uint16_t, PortLanes> ports;
    for_each_lane([&](std::size_t worker, Lane lane, const WorkerLanes::Member& member) {
      if (setup().ends[member.end].initiator) return;
      PortLanes& port = ports.try_emplace(queues_[worker]->port(), PortLanes{worker}).first->second;
      port.arrivals.push_back({channels_[worker].heard(lane), sent_[member.end].at(member.stream)});
      port.members.push_back(member);
    });
    for (const auto& [number, port] : ports) {
      // A bad frame is the link's doing, so it stays a loss of the path.
      const PortDrops drops = queues_[port.worker]->drops();
      const auto shares = share_drops(drops.missed + drops.buffer_shortages, port.arrivals);
      for (std::size_t index = 0; index < shares.size(); ++index)
        add_to(reports[report_of(port.members[index], scope)].health.queue_drops, shares[index]);
    }
    return reports;
  }

  std::vector<WorkerTiming> worker_timings() const override {
    auto timings = LaneEngine::worker_timings();
    std::set<std::uint16_t> counted;
    for (std::size_t worker = 0; worker < timings.size(); ++worker) {
      if (!timings[worker].sends && counted.insert(queues_[worker]->port()).second)
        timings[worker].port_drops = queues_[worker]->drops();
    }
    return timings;
  }

  StringMap effective() const override {
    auto values = LaneEngine::effective();
    values["dpdk"] = dpdk_release();
    values["dpdk_driver"] = name_of(driver_);
    values["checksums"] = queues_.front()->offloads_checksums() ? "nic" : "cpu";
    if (const int traffic_class = traffic_class_of(settings(), 0))
      values["traffic_class"] = std::to_string(traffic_class);
    if (const WorkerPlan& plan = *workers().front().plan; workers().front().sends()) {
      const auto in_flight =
          protocol().scatters ? plan.scattered_depth : plan.depth * plan.lanes.size();
      values["batch"] = std::to_string(std::min<std::size_t>(plan.batch, in_flight));
      queues_.front()->note_effective(values);
    }
    if (!workers().back().sends())
      values["receive_depth"] = std::to_string(queues_.back()->receive_depth());
    return values;
  }

  void close() override {
    if (gpu_ != nullptr) gpu_->enter();
    channels_.clear();
    queues_.clear();
    reserved_.clear();
  }

 private:
  /// A whole burst is in flight until the NIC has taken it.
  void fit_depth_to_batch(WorkerPlan& plan, std::int64_t batch) const {
    if (settings().depth || protocol().timed) return;
    plan.depth =
        std::max(plan.depth, static_cast<std::uint32_t>(divide_up(batch, std::ssize(plan.lanes))));
    plan.scattered_depth = std::max(plan.scattered_depth, static_cast<std::uint32_t>(batch));
  }

  /// A socket of the kernel keeps others from each port. With af_packet it also gets our packets,
  /// and drops them, so that the kernel does not answer each with an error.
  int reserve_port(std::int32_t pinned) {
    Descriptor socket;
    const auto open = [&](std::uint16_t port) {
      socket = open_socket(interface_, SOCK_DGRAM, port);
      return socket ? 0 : errno;
    };
    if (const int error = take_data_port(setup().window.data_ports, open, pinned)) return -error;
    sock_filter drop = BPF_STMT(BPF_RET, 0);
    set_option(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{1, &drop});
    return port_of(reserved_.emplace_back(std::move(socket)).get());
  }

  /// Each initiating lane has its own port, and so its own route. A worker's targets share one, so
  /// that one rule steers them all.
  void reserve_ports(const WorkerLanes& worker) {
    std::map<std::int32_t, int> of_targets;
    for (const auto& [end, stream] : worker.members) {
      const FlowEnd& flow = setup().ends[end];
      if (!flow.initiator && !of_targets.contains(flow.pinned.dst_port))
        of_targets[flow.pinned.dst_port] = reserve_port(flow.pinned.dst_port);
      const int port =
          flow.initiator ? reserve_port(flow.pinned.src_port) : of_targets[flow.pinned.dst_port];
      if (port < 0) local_[end].error = -port;
      local_[end].ports[stream] = static_cast<std::uint16_t>(std::max(port, 0));
      setup().keep_alive();
    }
  }

  /// Returns one for each end, and fails the ends that must send and have none.
  std::vector<MacAddress> find_next_macs() {
    std::vector<std::size_t> senders;
    std::vector<DpdkPeer> peers;
    for (std::size_t end = 0; end < remote_.size(); ++end) {
      const DpdkAddress& peer = remote_[end];
      if (peer.ip == local_[end].ip && peer.mac == local_[end].mac && !interface_.loopback) {
        throw RunError(
            fmt::format("two ranks of a flow share {}, and its frames cannot come back to it; give "
                        "each rank a port "
                        "of its own in --devices",
                        interface_.name));
      }
      if (const int error = local_[end].error != 0 ? local_[end].error : peer.error) {
        fail_to_connect(end, "an end cannot use its address: " + errno_text(error));
      } else if (setup().ends[end].initiator || protocol().timed) {
        senders.push_back(end);
        peers.push_back({{peer.ip, peer.ports[0]}, peer.mac});
      }
    }
    const auto hops =
        find_next_hops(interface_, peers, setup().window.flow_timeout, setup().keep_alive);
    std::vector<MacAddress> macs(remote_.size());
    for (std::size_t index = 0; index < hops.size(); ++index) {
      macs[senders[index]] = hops[index].mac.value_or(MacAddress());
      if (!hops[index].mac)
        fail_to_connect(senders[index],
                        fmt::format("the next hop {} does not answer ARP", hops[index].ip.text()));
    }
    return macs;
  }

  void keep_up() {
    next_upkeep_ = monotonic_now() + upkeep_period;
    for (const auto& queue : queues_) queue->drops();
    for (std::size_t end = 0; end < remote_.size(); ++end) {
      if (!setup().ends[end].initiator && is_connected(end))
        return announce(interface_, {remote_[end].ip, remote_[end].ports[0]});
    }
  }

  void work(std::size_t worker, WorkerContext& context) override {
    // Only a thread that DPDK knows has a cache in the pools.
    dpdk().rte_thread_register();
    const ScopeExit unregister([] { dpdk().rte_thread_unregister(); });
    channels_[worker].enter();
    run_per_operation(channels_[worker], *workers()[worker].plan, context,
                      *workers()[worker].stats);
  }

  std::string describe_path(std::size_t end) const override {
    return describe_socket_path(Transport::dpdk, local_[end].ip, remote_[end].ip,
                                setup().ends[end].initiator);
  }

  PathKey key_of(const WorkerLanes::Member& member) const override {
    const auto [end, stream] = member;
    if (local_[end].error != 0 || remote_[end].error != 0) return {};
    return {local_[end].ports[stream], remote_[end].ports[stream]};
  }

  bool connected_alone(const WorkerLanes::Member& /*member*/) const override { return false; }

  std::int64_t largest_completion(std::size_t /*worker*/, Lane /*lane*/) const override {
    return largest_message_;
  }

  Interface interface_;
  DpdkDriver driver_;
  std::int64_t largest_message_ = largest_message(settings());
  const Gpu* gpu_ = nullptr;
  Nanos next_upkeep_ = 0;
  std::vector<Descriptor> reserved_;
  // Each end has an entry in these.
  std::vector<DpdkAddress> local_;
  std::vector<DpdkAddress> remote_;
  std::vector<std::vector<std::int64_t>> sent_{local_.size(),
                                               std::vector<std::int64_t>(setup().qps)};
  // Each worker has one of each.
  std::vector<std::unique_ptr<PacketQueue>> queues_;
  std::deque<PacketChannel> channels_;
};

std::unique_ptr<Engine> prepare_dpdk(const EngineSetup& setup, const ChosenNic& nic) {
  return std::make_unique<DpdkEngine>(setup, nic);
}

}  // namespace

extern const EngineFactory dpdk_factory{check_dpdk, prepare_dpdk, dpdk_buffer_bytes};

}  // namespace fabricmark
