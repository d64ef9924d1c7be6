#include <netinet/udp.h>
#include "base/arithmetic.hpp"
#include "base/port_range.hpp"
#include "traffic/per_op/per_operation_loop.hpp"
#include "traffic/worker/lane_engine.hpp"
#include "transport/socket/datagram_channel.hpp"
#include "transport/socket/socket_options.hpp"
#include "transport/transports.hpp"

namespace fabricmark {

namespace {

struct UdpAddress {
  IpAddress ip;
  /// Each stream has a port.
  std::vector<std::uint16_t> ports;
  /// This errno says why it lacks some of its sockets.
  int error{};

  static auto members(auto& self) { return std::tie(self.ip, self.ports, self.error); }
};

class UdpEngine final : public LaneEngine {
 public:
  UdpEngine(const EngineSetup& wanted, Interface interface)
      : LaneEngine(wanted),
        interface_(std::move(interface)),
        offload_(settings().socket.offload.value_or(!protocol().timed)),
        sockets_(setup().ends.size()),
        local_(setup().ends.size(), {*interface_.address, {}, 0}) {
    for (std::size_t end = 0; end < sockets_.size(); ++end) open_sockets(end);
    for (WorkerLanes& worker : workers()) {
      // A batch of one whole train leaves no short one behind.
      if (offload_ && !settings().batch && longest_train(largest_message_) > 1)
        worker.plan->batch = static_cast<std::uint32_t>(longest_train(largest_message_));
      channels_.emplace_back(*worker.plan, worker.lane_states, *worker.stats, offload_,
                             settings().socket.offload.has_value());
    }
  }

  ~UdpEngine() override { abandon(); }

  std::vector<Bytes> addresses() const override {
    std::vector<Bytes> all(local_.size());
    std::transform(local_.begin(), local_.end(), all.begin(), pack<UdpAddress>);
    return all;
  }

  void connect(const std::vector<Bytes>& remote) override {
    for (const auto& bytes : remote) remote_.push_back(unpack<UdpAddress>(bytes));
    for_each_lane([&](std::size_t worker, Lane lane, const WorkerLanes::Member& member) {
      connect_lane(channels_[worker], lane, member);
    });
  }

  std::vector<FlowEndReport> reports(ReportScope scope) const override {
    auto reports = LaneEngine::reports(scope);
    std::vector<DatagramChannel::Reception> sums(reports.size());
    for_each_lane([&](std::size_t worker, Lane lane, const WorkerLanes::Member& member) {
      if (setup().ends[member.end].initiator) return;
      const auto index = report_of(member, scope);
      const auto reception = channels_[worker].reception(lane);
      auto& sum = sums[index];
      sum.jitter_ns += reception.jitter_ns;
      sum.jitter_samples += reception.jitter_samples;
      add_to(reports[index].health.socket_drops, reception.socket_drops);
      if (sum.jitter_samples > 0)
        reports[index].health.jitter_us =
            sum.jitter_ns / static_cast<double>(sum.jitter_samples) / 1e3;
    });
    return reports;
  }

  StringMap effective() const override {
    auto values = LaneEngine::effective();
    values.insert(granted_.begin(), granted_.end());
    // Where a rank sends, that side decides, since only it can find that the device refuses trains.
    values["offload"] = channels_.front().uses_trains() ? "true" : "false";
    if (const WorkerLanes& first = workers().front(); first.sends())
      values["batch"] = std::to_string(std::min(first.plan->batch, first.plan->depth));
    return values;
  }

  void close() override {
    channels_.clear();
    sockets_.clear();
  }

 private:
  Descriptor open_lane(const FlowEnd& end) const {
    const auto pinned = end.initiator ? end.pinned.src_port : end.pinned.dst_port;
    Descriptor socket;
    const auto open = [&](std::int32_t port) {
      socket = open_tuned_socket(interface_, settings(), port);
      return socket ? 0 : errno;
    };
    errno = take_data_port(setup().window.data_ports, open, pinned);
    return socket;
  }

  void open_sockets(std::size_t end) {
    for (std::int64_t stream = 0; stream < setup().qps && local_[end].error == 0; ++stream) {
      const int socket = sockets_[end].emplace_back(open_lane(setup().ends[end])).get();
      if (socket < 0) {
        local_[end].error = errno;
        return;
      }
      local_[end].ports.push_back(port_of(socket));
      offload_ = offload_ && set_option(socket, IPPROTO_UDP, UDP_GRO, 1) == 0;
      if (setup().ends[end].initiator) continue;
      set_option(socket, SOL_SOCKET, SO_RXQ_OVFL, 1);
      set_option(socket, SOL_SOCKET, SO_TIMESTAMPNS, 1);
    }
    setup().keep_alive();
  }

  void connect_lane(DatagramChannel& channel, Lane lane, const WorkerLanes::Member& member) {
    const auto [end, stream] = member;
    const UdpAddress& remote = remote_[end];
    if (const int error = local_[end].error != 0 ? local_[end].error : remote.error)
      return fail_to_connect(end, "an end cannot use its address: " + errno_text(error));
    const bool ipv4 = remote.ip.is_ipv4();
    if (ipv4 != local_[end].ip.is_ipv4())
      return fail_to_connect(end, "one end has IPv4 and the other only IPv6");
    const int socket = sockets_[end][stream].get();
    if (const int error = begin_connect(socket, {remote.ip, remote.ports[stream]}))
      return fail_to_connect(end, "cannot connect: " + errno_text(error));
    // From now on the kernel takes only the peer's datagrams. What came before is a stranger's.
    while (recv(socket, nullptr, 0, 0) >= 0) continue;

    const auto mtu = ipv4 ? get_option<int>(socket, IPPROTO_IP, IP_MTU)
                          : get_option<int>(socket, IPPROTO_IPV6, IPV6_MTU);
    const int unfragmented = mtu.value_or(0) - (ipv4 ? 20 : 40) - 8;
    channel.attach(lane, socket, unfragmented);
    if (granted_.empty()) note_granted(socket, interface_, settings(), granted_);
    if (mtu && largest_message_ > unfragmented) granted_["fragmented"] = "true";
    setup().keep_alive();
  }

  void work(std::size_t worker, WorkerContext& context) override {
    run_per_operation(channels_[worker], *workers()[worker].plan, context,
                      *workers()[worker].stats);
  }

  std::string describe_path(std::size_t end) const override {
    return describe_socket_path(Transport::udp, local_[end].ip, remote_[end].ip,
                                setup().ends[end].initiator);
  }

  PathKey key_of(const WorkerLanes::Member& member) const override {
    const auto [end, stream] = member;
    if (local_[end].error != 0 || remote_[end].error != 0) return {};
    return {local_[end].ports[stream], remote_[end].ports[stream]};
  }

  /// What keeps one socket from connecting is the same for all of a flow's.
  bool connected_alone(const WorkerLanes::Member& /*member*/) const override { return false; }

  std::int64_t largest_completion(std::size_t /*worker*/, Lane /*lane*/) const override {
    return largest_message_;
  }

  Interface interface_;
  bool offload_;
  std::int64_t largest_message_ = largest_message(settings());
  StringMap granted_;
  // Each end has an entry in these.
  std::vector<std::vector<Descriptor>> sockets_;
  std::vector<UdpAddress> local_;
  std::vector<UdpAddress> remote_;
  /// Each worker has a channel.
  std::deque<DatagramChannel> channels_;
};

std::unique_ptr<Engine> prepare_udp(const EngineSetup& setup, const ChosenNic& nic) {
  return std::make_unique<UdpEngine>(setup, *nic.interface);
}

std::int64_t udp_buffer_bytes(const WindowSettings&, const WorkloadSettings& settings,
                              std::int64_t /*lanes*/, std::int64_t /*depth*/) {
  return 2 * settings.threads * (OutgoingBatch::bytes + IncomingBatch::bytes);
}

}  // namespace

extern const EngineFactory udp_factory{check_sockets, prepare_udp, udp_buffer_bytes};

}  // namespace fabricmark
