#include "transport/socket/tcp_engine.hpp"

#include <fmt/core.h>

#include <csignal>
#include "base/arithmetic.hpp"
#include "base/units.hpp"
#include "traffic/per_op/per_operation_loop.hpp"
#include "traffic/tuning.hpp"
#include "traffic/worker/lane_engine.hpp"
#include "transport/socket/handshake.hpp"
#include "transport/socket/socket_options.hpp"
#include "transport/socket/stream_channel.hpp"
#include "transport/socket/stream_link.hpp"

namespace fabricmark {
namespace {

/// Enough to make the call's own cost small, and little enough to stay in the core's cache.
constexpr std::int64_t usual_call_bytes = 256 * kibibyte;
/// For calls that copy nothing into our buffer. Sends of 256 KiB were a quarter slower on loopback.
constexpr std::int64_t long_call_bytes = mebibyte;
/// A longer call would keep the other streams, and the clock, waiting.
constexpr std::int64_t longest_call_bytes = 4 * mebibyte;

std::int64_t messages_per_send(const WorkloadSettings& settings) {
  const auto wanted =
      settings.batch.value_or(std::min(long_call_bytes / settings.size, longest_default_list));
  return std::max<std::int64_t>(1, std::min(wanted, longest_call_bytes / settings.size));
}

std::int64_t bytes_per_call(const WorkloadSettings& settings, Role role) {
  if (role == Role::receiver) return settings.zero_copy ? long_call_bytes : usual_call_bytes;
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
    for (Team& team : teams()) {
      if (protocol().plain) {
        links_.emplace_back(team.role, team.book, settings().size,
                            bytes_per_call(settings(), team.role), settings().zero_copy);
      } else {
        channels_.emplace_back(*team.brief, team.book, *team.ledger, usual_call_bytes);
      }
    }
  }
  ~TcpEngine() override { abandon(); }

  std::vector<Bytes> addresses() const override {
    return {setup().ends.size(), pack(handshake_.address())};
  }

  void connect(const std::vector<Bytes>& remote) override {
    for (const auto& bytes : remote) remote_.push_back(unpack<TcpAddress>(bytes));
    auto streams = handshake_.connect(remote_);
    for (std::size_t team = 0; team < teams().size(); ++team) {
      const auto& members = teams()[team].members;
      for (Lane lane = 0; lane < members.size(); ++lane) {
        const auto [end, stream] = members[lane];
        attempts_[report_of(members[lane], Grain::lane)] = {
            streams[end].ports[stream], static_cast<bool>(streams[end].sockets[stream])};
        if (!streams[end].error.empty()) {
          fail_to_connect(end, streams[end].error);
          continue;
        }
        tune_stream(streams[end].sockets[stream].get(), unsent_limit());
        if (granted_.empty())
          note_granted(streams[end].sockets[stream].get(), interface_, settings(), granted_);
        sockets_.emplace_back(members[lane], streams[end].sockets[stream].get());
        if (protocol().plain) {
          links_[team].attach(lane, std::move(streams[end].sockets[stream]));
        } else {
          channels_[team].attach(lane, std::move(streams[end].sockets[stream]));
        }
      }
    }
  }

  std::vector<EndReport> reports(Grain grain) const override {
    auto reports = LaneEngine::reports(grain);
    for (const auto& [member, socket] : sockets_) {
      const auto health = read_stream_health(socket);
      if (!health) continue;
      Symptoms& symptoms = reports[report_of(member, grain)].symptoms;
      add_to(symptoms.retransmits, health->retransmits);
      add_to(symptoms.needless_retransmits, health->needless_retransmits);
      const bool sends_data = setup().ends[member.end].initiator != protocol().only_reads;
      if (grain == Grain::flow && sends_data && health->rtt_us > 0)
        add_to(symptoms.rtt_us, health->rtt_us / static_cast<double>(setup().qps));
    }
    return reports;
  }

  StringMap effective() const override {
    auto values = LaneEngine::effective();
    if (values.contains("threads")) {
      if (protocol().plain) {
        values["batch"] = std::to_string(messages_per_send(settings()));
        values["bytes_per_send"] = std::to_string(bytes_per_call(settings(), Role::sender));
      } else {
        const Brief& brief = *teams().front().brief;
        values["depth"] = std::to_string(protocol().scatters ? brief.scattered_depth : brief.depth);
      }
      values["unsent_limit"] = std::to_string(unsent_limit());
    }
    values.insert(granted_.begin(), granted_.end());
    if (settings().zero_copy) values["zero_copy"] = "true";
    return values;
  }

  void close() override {
    links_.clear();
    channels_.clear();
  }

 private:
  struct Attempt {
    std::uint16_t port{};
    bool connected{};
  };

  /// The kernel wakes a sender when half of this is gone.
  std::int64_t unsent_limit() const { return 2 * bytes_in_flight(interface_.gbps); }

  void work(std::size_t team, Duty& duty) override {
    if (!protocol().plain)
      return converse(channels_[team], *teams()[team].brief, duty, *teams()[team].ledger);
    if (settings().zero_copy) block_broken_pipes();
    if (teams()[team].role == Role::sender) return drive_sender(links_[team], duty);
    drive_receiver(links_[team], duty);
  }

  std::string describe_path(std::size_t end) const override {
    return describe_socket_path(Transport::tcp, *interface_.address, remote_[end].listener.ip,
                                setup().ends[end].initiator);
  }

  PathKey key_of(const Team::Member& member) const override {
    const auto port = attempts_[report_of(member, Grain::lane)].port;
    return port == 0 ? PathKey{} : PathKey{port, remote_[member.end].listener.port};
  }

  bool connected_alone(const Team::Member& member) const override {
    return attempts_[report_of(member, Grain::lane)].connected;
  }

  std::int64_t largest_completion(std::size_t team, Lane lane) const override {
    return protocol().plain ? links_[team].largest_transfer(lane) : largest_message_;
  }

  Interface interface_;
  Handshake handshake_;
  std::vector<TcpAddress> remote_;
  StringMap granted_;
  /// In the order of the lanes' reports.
  std::vector<Attempt> attempts_ = std::vector<Attempt>(setup().ends.size() * setup().qps);
  /// The links own them.
  std::vector<std::pair<Team::Member, int>> sockets_;
  std::int64_t largest_message_ = largest_message(settings());
  // One of these two, by team.
  std::deque<StreamLink> links_;
  std::deque<StreamChannel> channels_;
};

}  // namespace

std::unique_ptr<Engine> prepare_tcp(const EngineSetup& setup, const ChosenNic& nic) {
  return std::make_unique<TcpEngine>(setup, *nic.interface);
}

std::int64_t tcp_buffer_bytes(const WindowSettings& window, const WorkloadSettings& settings) {
  if (!is_plain(window, settings)) return settings.threads * 4 * usual_call_bytes;
  return settings.threads *
         (bytes_per_call(settings, Role::sender) + bytes_per_call(settings, Role::receiver));
}

}  // namespace fabricmark
