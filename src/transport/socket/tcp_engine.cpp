#include <fmt/core.h>

#include <csignal>
#include "base/arithmetic.hpp"
#include "base/units.hpp"
#include "traffic/job/job_loop.hpp"
#include "traffic/per_op/per_operation_loop.hpp"
#include "traffic/tuning.hpp"
#include "traffic/worker/lane_engine.hpp"
#include "transport/socket/handshake.hpp"
#include "transport/socket/socket_options.hpp"
#include "transport/socket/stream_channel.hpp"
#include "transport/socket/stream_chunk_channel.hpp"
#include "transport/socket/stream_link.hpp"
#include "transport/transport_info.hpp"
#include "transport/transports.hpp"

namespace fabricmark {
namespace {

/// This is enough to make the call's own cost small, and little enough to stay in the core's cache.
/// On loopback, sends of 1 MiB were a third slower under BBR, and a tenth faster under CUBIC.
constexpr std::int64_t usual_call_bytes = 256 * kibibyte;
/// Calls that copy nothing need no room in the cache, and so are longer.
constexpr std::int64_t long_call_bytes = mebibyte;
/// A longer call would keep the other streams, and the clock, waiting.
constexpr std::int64_t longest_call_bytes = 4 * mebibyte;

std::int64_t default_call_bytes(const WorkloadSettings& settings) {
  return settings.socket.zero_copy ? long_call_bytes : usual_call_bytes;
}

std::int64_t messages_per_send(const WorkloadSettings& settings) {
  const auto wanted = settings.batch.value_or(
      std::min(default_call_bytes(settings) / settings.size, longest_default_list));
  return std::max<std::int64_t>(1, std::min(wanted, longest_call_bytes / settings.size));
}

std::int64_t bytes_per_call(const WorkloadSettings& settings, Role role) {
  if (role == Role::receiver) return default_call_bytes(settings);
  return std::min(messages_per_send(settings) * settings.size, longest_call_bytes);
}

/// sendfile has no MSG_NOSIGNAL.
void block_broken_pipes() {
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

class TcpEngine final : public LaneEngine {
 public:
  TcpEngine(const EngineSetup& wanted, Interface interface)
      : LaneEngine(wanted), interface_(std::move(interface)), handshake_(setup(), interface_) {
    for (WorkerLanes& worker : workers()) {
      if (protocol().plain) {
        links_.emplace_back(worker.role, worker.lane_states, settings().size,
                            bytes_per_call(settings(), worker.role), settings().socket.zero_copy);
      } else if (protocol().job) {
        chunk_channels_.emplace_back(*worker.plan, worker.lane_states, *worker.stats,
                                     usual_call_bytes);
      } else {
        channels_.emplace_back(*worker.plan, worker.lane_states, *worker.stats, usual_call_bytes);
      }
    }
  }
  ~TcpEngine() override { abandon(); }

  std::vector<Bytes> addresses() const override {
    return {setup().ends.size(), pack(handshake_.address())};
  }

  void connect(const std::vector<Bytes>& remote) override {
    for (const auto& bytes : remote) remote_.push_back(unpack<ListenerAddress>(bytes));
    auto connections = handshake_.connect(remote_);
    for_each_lane([&](std::size_t worker, Lane lane, const WorkerLanes::Member& member) {
      Streams& streams = connections[member.end];
      Descriptor& socket = streams.sockets[member.stream];
      attempts_[report_of(member, ReportScope::lane)] = {streams.ports[member.stream],
                                                         static_cast<bool>(socket)};
      if (!streams.error.empty()) return fail_to_connect(member.end, streams.error);
      tune_stream(socket.get(), unsent_limit());
      if (granted_.empty()) note_granted(socket.get(), interface_, settings(), granted_);
      sockets_.push_back({member, socket.get()});
      if (protocol().plain) return links_[worker].attach(lane, std::move(socket));
      if (protocol().job) return chunk_channels_[worker].attach(lane, std::move(socket));
      channels_[worker].attach(lane, std::move(socket));
    });
  }

  std::vector<FlowEndReport> reports(ReportScope scope) const override {
    auto reports = LaneEngine::reports(scope);
    for (const auto& [member, socket, before, stream] : sockets_) {
      if (!stream) continue;
      FlowHealth& health = reports[report_of(member, scope)].health;
      const auto retransmits = stream->retransmits - before.retransmits;
      add_to(health.retransmits, retransmits);
      // The peer may call a segment needless that was resent before this window.
      add_to(health.needless_retransmits,
             std::min(retransmits, stream->needless_retransmits - before.needless_retransmits));
      const bool sends_data = setup().ends[member.end].initiator != protocol().only_reads;
      if (scope == ReportScope::flow && sends_data && stream->rtt_us > 0)
        add_to(health.rtt_us, stream->rtt_us / static_cast<double>(setup().qps));
    }
    return reports;
  }

  StringMap effective() const override {
    auto values = LaneEngine::effective();
    if (values.contains("threads")) {
      if (protocol().plain) {
        values["batch"] = std::to_string(messages_per_send(settings()));
        values["bytes_per_send"] = std::to_string(bytes_per_call(settings(), Role::sender));
      }
      values["unsent_limit"] = std::to_string(unsent_limit());
    }
    values.insert(granted_.begin(), granted_.end());
    if (settings().socket.zero_copy) values["zero_copy"] = "true";
    return values;
  }

  void close() override {
    links_.clear();
    channels_.clear();
    chunk_channels_.clear();
  }

 private:
  struct Attempt {
    std::uint16_t port{};
    bool connected{};
  };

  /// A link or channel owns the socket.
  struct WatchedSocket {
    WorkerLanes::Member member;
    int socket{};
    StreamHealth before{};
    std::optional<StreamHealth> after{};
  };

  void note_restart() override {
    for (WatchedSocket& each : sockets_)
      each.before = read_stream_health(each.socket).value_or(each.before);
  }

  void note_end_of_window() override {
    for (WatchedSocket& each : sockets_) each.after = read_stream_health(each.socket);
  }

  /// The kernel wakes a sender when half of this is gone.
  std::int64_t unsent_limit() const { return 2 * bytes_in_flight(interface_.gbps); }

  void work(std::size_t worker, WorkerContext& context) override {
    if (protocol().job)
      return run_job(chunk_channels_[worker], job(), worker, *workers()[worker].plan, context,
                     *workers()[worker].stats);
    if (!protocol().plain)
      return run_per_operation(channels_[worker], *workers()[worker].plan, context,
                               *workers()[worker].stats);
    if (settings().socket.zero_copy) block_broken_pipes();
    if (workers()[worker].role == Role::sender) return drive_sender(links_[worker], context);
    drive_receiver(links_[worker], context);
  }

  std::string describe_path(std::size_t end) const override {
    return describe_socket_path(Transport::tcp, *interface_.address, remote_[end].listener.ip,
                                setup().ends[end].initiator);
  }

  PathKey key_of(const WorkerLanes::Member& member) const override {
    const auto port = attempts_[report_of(member, ReportScope::lane)].port;
    return port == 0 ? PathKey{} : PathKey{port, remote_[member.end].listener.port};
  }

  bool connected_alone(const WorkerLanes::Member& member) const override {
    return attempts_[report_of(member, ReportScope::lane)].connected;
  }

  std::int64_t largest_completion(std::size_t worker, Lane lane) const override {
    return protocol().plain ? links_[worker].largest_transfer(lane) : largest_message_;
  }

  Interface interface_;
  Handshake handshake_;
  std::vector<ListenerAddress> remote_;
  StringMap granted_;
  /// These are in the order of the lanes' reports.
  std::vector<Attempt> attempts_ = std::vector<Attempt>(setup().ends.size() * setup().qps);
  std::vector<WatchedSocket> sockets_;
  std::int64_t largest_message_ =
      protocol().job ? chunk_size_of(settings()) : largest_message(settings());
  // Each worker has a link if the workload is plain, and otherwise one of the channels.
  std::deque<StreamLink> links_;
  std::deque<StreamChannel> channels_;
  std::deque<StreamChunkChannel> chunk_channels_;
};

std::unique_ptr<Engine> prepare_tcp(const EngineSetup& setup, const ChosenNic& nic) {
  return std::make_unique<TcpEngine>(setup, *nic.interface);
}

std::int64_t tcp_buffer_bytes(const WindowSettings& window, const WorkloadSettings& settings,
                              std::int64_t /*lanes*/, std::int64_t /*depth*/) {
  if (!is_plain(window, settings)) return settings.threads * 4 * usual_call_bytes;
  return settings.threads *
         (bytes_per_call(settings, Role::sender) + bytes_per_call(settings, Role::receiver));
}

}  // namespace

extern const EngineFactory tcp_factory{check_sockets, prepare_tcp, tcp_buffer_bytes};

}  // namespace fabricmark
