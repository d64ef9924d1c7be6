#pragma once

#include <rdma/rdma_cma.h>
#include <deque>
#include "base/owned.hpp"
#include "traffic/engine.hpp"
#include "transport/native_address.hpp"
#include "transport/verbs/bring_up.hpp"

namespace fabricmark {

/// Connects queue pairs that we made ourselves through rdma_cm, which finds the path from IP
/// addresses. It must outlive their traffic.
class ConnectionManager {
 public:
  /// One queue pair to connect. Its path's MTU, GID and traffic class become those that were used.
  struct PairToConnect {
    std::size_t end;
    std::int32_t stream;
    ibv_qp* pair;
    unsigned remote_access;
    std::uint32_t flow_label;
    Path* path;
    ListenerAddress remote;
  };

  ConnectionManager(const EngineSetup& setup, const PairSettings& settings,
                    const std::string& device, const IpAddress& local);

  const ListenerAddress& address() const { return address_; }

  /// Calls and answers all at once, until nothing has happened for the flow timeout. Writes the
  /// cause into `problems` for each end that fails.
  void connect(const std::vector<PairToConnect>& wanted_pairs, Strings& problems);

 private:
  using Id = Owned<rdma_cm_id, rdma_destroy_id>;

  struct Attempt {
    PairToConnect request;
    bool settled = false;
  };

  void call(Attempt& attempt);
  void take_events();
  void answer(rdma_cm_id* id, const CallerHello& hello);
  int proceed(Attempt& attempt, rdma_cm_id* id, rdma_cm_event_type event);
  int bring_up(const PairToConnect& request, rdma_cm_id* id) const;
  rdma_conn_param parameters(const PairToConnect& request) const;
  bool is_ours(const rdma_cm_id* id) const;
  void settle(Attempt& attempt, const std::string& problem);

  const EngineSetup& setup_;
  PairSettings settings_;
  std::string device_;
  ListenerAddress address_;
  Owned<rdma_event_channel, rdma_destroy_event_channel> channel_;
  std::vector<Id> ids_;

  std::deque<Attempt> attempts_;
  std::map<std::pair<Rank, std::int32_t>, Attempt*> awaited_;
  Strings* problems_ = nullptr;
  std::size_t unsettled_ = 0;
  std::size_t calls_open_ = 0;
};

}  // namespace fabricmark
