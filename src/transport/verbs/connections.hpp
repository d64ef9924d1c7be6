#pragma once

#include "model/settings_fwd.hpp"
#include "traffic/worker/worker_lanes.hpp"
#include "transport/verbs/connection_manager.hpp"
#include "transport/verbs/work_request.hpp"

namespace fabricmark {

/// Returns the address that rdma_cm would use, if the NIC has one.
std::optional<IpAddress> manager_address(const ChosenNic& nic, const PortOffer& offer);

/// Joins the queue pairs of one engine to their peers'.
class Connections {
 public:
  /// `port` is `nic`'s, as it is now.
  Connections(const EngineSetup& setup, const ChosenNic& nic, const RdmaPort& port, ibv_pd* domain);

  /// Takes a new queue pair, with the region and, in a job, the receives that its peer may use.
  void adopt(const WorkerLanes::Member& member, ibv_qp* pair, const Region& region,
             unsigned remote_access, std::uint32_t receives);

  // These work as in Engine. After `connect`, the addresses hold what the targets settled on.
  std::vector<Bytes> addresses() const;
  void connect(const std::vector<Bytes>& remote);
  void accept(const std::vector<Bytes>& remote);

  /// Returns what an end sends in place of its address if it has no queue pairs at all.
  static Bytes address_of_unusable_port(const std::string& problem);

  /// Returns each end's problem, which is empty if it is connected.
  const Strings& problems() const { return problems_; }
  Destination destination(const WorkerLanes::Member& member) const;
  /// Says whether a lane's queue pair was connected, whatever became of the flow's others.
  bool is_ready(const WorkerLanes::Member& member) const;
  /// The key has no ports unless the flow label decides them.
  PathKey key_of(const WorkerLanes::Member& member) const;
  std::string describe(std::size_t end) const;
  /// Calls `note(name, value)` for what was chosen.
  void note_effective(const std::function<void(const char*, const std::string&)>& note) const;

 private:
  struct PairAddress {
    std::uint32_t number{};
    std::uint32_t receives{};
    RemoteRegion region;
    std::optional<ibv_ece> options;
  };

  struct EndAddress {
    PortOffer port;
    std::vector<PairAddress> pairs;
    std::uint32_t first_sequence{};
    std::uint32_t queue_key{};
    ListenerAddress manager;

    static auto members(auto& self) {
      return std::tie(self.port, self.pairs, self.first_sequence, self.queue_key, self.manager);
    }
  };

  struct Pair {
    ibv_qp* queue_pair = nullptr;
    unsigned remote_access{};
    PairAddress address;
    Owned<ibv_ah, ibv_destroy_ah> handle;
  };

  std::uint32_t flow_label(std::size_t end, std::int64_t stream) const;
  int bring_up(std::size_t end);
  void bring_up_all(const std::function<bool(const FlowEnd&)>& is_due);
  void read_back_reads();
  void connect_by_manager();

  const EngineSetup& setup_;
  const WorkloadSettings& settings_;
  ibv_pd* domain_;
  std::optional<int> device_traffic_class_;
  std::vector<GidEntry> gids_;
  PortOffer offer_;
  PairSettings pair_settings_;
  std::optional<ConnectionManager> manager_;
  // Each end has an entry in these.
  std::vector<std::vector<Pair>> pairs_;
  std::vector<EndAddress> remote_;
  std::vector<Path> paths_;
  Strings problems_;
};

}  // namespace fabricmark
