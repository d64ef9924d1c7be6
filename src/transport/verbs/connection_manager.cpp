#include "transport/verbs/connection_manager.hpp"

#include <fmt/core.h>
#include <algorithm>
#include "base/port_range.hpp"
#include "base/units.hpp"
#include "base/waiting.hpp"

namespace fabricmark {

namespace {

/// The listener's queue is short, and a request that it drops is repeated only after seconds.
constexpr std::size_t most_open_calls = 128;
constexpr int backlog = 1024;
constexpr int resolve_timeout_ms = 2000;

int error_of(int result) { return result == 0 ? 0 : errno; }

}  // namespace

ConnectionManager::ConnectionManager(const EngineSetup& setup, const PairSettings& settings,
                                     const std::string& device, const IpAddress& local)
    : setup_(setup),
      settings_(settings),
      device_(device),
      address_{{local, 0}},
      channel_(rdma_create_event_channel()) {
  if (!channel_)
    throw RunError("cannot open rdma_cm: " + errno_text(errno) +
                   "; install librdmacm and load rdma_ucm, or connect direct");
  rdma_cm_id* id = nullptr;
  if (rdma_create_id(channel_.get(), &id, nullptr, RDMA_PS_TCP) == 0) ids_.emplace_back(id);
  const auto bind_to = [&](std::uint16_t port) {
    return error_of(rdma_bind_addr(id, NativeAddress({local, port}).get()));
  };
  address_.error = id == nullptr ? errno : take_data_port(setup.window.data_ports, bind_to);
  if (address_.error == 0) address_.error = error_of(rdma_listen(id, backlog));
  if (address_.error != 0) return;
  address_.listener.port = be16toh(rdma_get_src_port(id));
  address_.token = random_token();
}

void ConnectionManager::connect(const std::vector<PairToConnect>& wanted_pairs, Strings& problems) {
  problems_ = &problems;
  std::vector<Attempt*> to_call;
  for (const PairToConnect& request : wanted_pairs) {
    if (const int error = address_.error != 0 ? address_.error : request.remote.error) {
      problems[request.end] = "an end cannot listen with rdma_cm: " + errno_text(error);
      continue;
    }
    Attempt& attempt = attempts_.emplace_back(Attempt{request});
    const FlowEnd& end = setup_.ends[request.end];
    if (end.initiator) {
      to_call.push_back(&attempt);
    } else {
      awaited_[{end.peer, request.stream}] = &attempt;
    }
  }
  // Every flow's first queue pair before any second, so that a dead peer cannot take all the turns.
  std::stable_sort(to_call.begin(), to_call.end(),
                   [](auto* a, auto* b) { return a->request.stream < b->request.stream; });

  unsettled_ = attempts_.size();
  auto next = to_call.begin();
  for (Nanos progress = monotonic_now();
       unsettled_ > 0 && monotonic_now() - progress < setup_.window.flow_timeout;) {
    const auto before = unsettled_;
    // Calls to dead peers stay open, so after a quiet second the rest go ahead.
    while (next != to_call.end() &&
           (calls_open_ < most_open_calls || monotonic_now() - progress > second))
      call(**next++);
    take_events();
    setup_.keep_alive();
    if (unsettled_ < before) progress = monotonic_now();
  }
  for (Attempt& attempt : attempts_)
    settle(attempt,
           "rdma_cm made no connection within " + format_duration(setup_.window.flow_timeout));
}

void ConnectionManager::settle(Attempt& attempt, const std::string& problem) {
  if (std::exchange(attempt.settled, true)) return;
  --unsettled_;
  if (setup_.ends[attempt.request.end].initiator && calls_open_ > 0) --calls_open_;
  if (auto& first = (*problems_)[attempt.request.end]; first.empty()) first = problem;
}

void ConnectionManager::call(Attempt& attempt) {
  ++calls_open_;
  NativeAddress local({address_.listener.ip, 0});
  NativeAddress remote(attempt.request.remote.listener);
  // The kernel uses the site's default_roce_tos only for an id that has no type of service.
  auto service_type = static_cast<std::uint8_t>(settings_.traffic_class);
  rdma_cm_id* id = nullptr;
  if (rdma_create_id(channel_.get(), &id, &attempt, RDMA_PS_TCP) == 0) ids_.emplace_back(id);
  if (id == nullptr ||
      (chooses_traffic_class(setup_.workload.settings) &&
       rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &service_type,
                       sizeof service_type) != 0) ||
      rdma_resolve_addr(id, local.get(), remote.get(), resolve_timeout_ms) != 0) {
    settle(attempt, "rdma_cm cannot resolve the peer's address: " + errno_text(errno));
  }
}

void ConnectionManager::take_events() {
  rdma_cm_event* event = nullptr;
  for (Nanos patience = 10 * millisecond;
       await_readable(channel_->fd, patience) && rdma_get_cm_event(channel_.get(), &event) == 0;
       patience = 0) {
    const rdma_cm_event taken = *event;
    CallerHello hello{};
    if (taken.event == RDMA_CM_EVENT_CONNECT_REQUEST &&
        taken.param.conn.private_data_len >= sizeof hello)
      std::memcpy(&hello, taken.param.conn.private_data, sizeof hello);
    rdma_ack_cm_event(event);
    setup_.keep_alive();

    if (taken.event == RDMA_CM_EVENT_CONNECT_REQUEST) {
      answer(taken.id, hello);
    } else if (auto* attempt = static_cast<Attempt*>(taken.id->context);
               attempt != nullptr && !attempt->settled) {
      const int error = proceed(*attempt, taken.id, taken.event);
      if (error < 0)
        settle(*attempt, fmt::format("rdma_cm reports {} (status {})", rdma_event_str(taken.event),
                                     taken.status));
      if (error > 0)
        settle(*attempt, fmt::format("rdma_cm failed after {}: {}", rdma_event_str(taken.event),
                                     errno_text(error)));
    }
  }
}

bool ConnectionManager::is_ours(const rdma_cm_id* id) const {
  return id->verbs != nullptr && device_ == ibv_get_device_name(id->verbs->device) &&
         id->port_num == settings_.port;
}

void ConnectionManager::answer(rdma_cm_id* id, const CallerHello& hello) {
  Id owner(id);
  const auto awaited = awaited_.find({hello.rank, hello.stream});
  if (hello.token != address_.token || awaited == awaited_.end()) return;
  Attempt& attempt = *awaited->second;
  awaited_.erase(awaited);
  if (!is_ours(id))
    return settle(attempt, "the connection arrived at another NIC; check the routes");

  id->context = &attempt;
  auto accepted = parameters(attempt.request);
  int error = bring_up(attempt.request, id);
  if (error == 0) error = error_of(rdma_accept(id, &accepted));
  if (error != 0) return settle(attempt, "rdma_cm cannot accept: " + errno_text(error));
  ids_.push_back(std::move(owner));
}

/// Returns 0, an errno, or -1 if the event is itself a failure.
int ConnectionManager::proceed(Attempt& attempt, rdma_cm_id* id, rdma_cm_event_type event) {
  const PairToConnect& request = attempt.request;
  switch (event) {
    case RDMA_CM_EVENT_ADDR_RESOLVED:
      if (is_ours(id)) return error_of(rdma_resolve_route(id, resolve_timeout_ms));
      settle(attempt, "the peer's address leads out of another NIC; check the routes");
      return 0;
    case RDMA_CM_EVENT_ROUTE_RESOLVED: {
      const CallerHello hello{request.remote.token, setup_.rank, request.stream};
      auto wanted = parameters(request);
      wanted.private_data = &hello;
      wanted.private_data_len = sizeof hello;
      return error_of(rdma_connect(id, &wanted));
    }
    case RDMA_CM_EVENT_CONNECT_RESPONSE:
      if (const int error = bring_up(request, id)) return error;
      if (rdma_establish(id) != 0) return errno;
      [[fallthrough]];
    case RDMA_CM_EVENT_ESTABLISHED: settle(attempt, ""); return 0;
    default: return -1;
  }
}

rdma_conn_param ConnectionManager::parameters(const PairToConnect& request) const {
  rdma_conn_param parameters{};
  parameters.responder_resources = static_cast<std::uint8_t>(request.path->reads_in);
  parameters.initiator_depth = static_cast<std::uint8_t>(request.path->reads_out);
  parameters.retry_count = static_cast<std::uint8_t>(settings_.retries);
  parameters.rnr_retry_count = static_cast<std::uint8_t>(settings_.rnr_retries);
  parameters.srq = request.pair->srq != nullptr ? 1 : 0;
  parameters.qp_num = request.pair->qp_num;
  return parameters;
}

/// The manager gives the path and the sequence numbers, and the settings give the rest.
int ConnectionManager::bring_up(const PairToConnect& request, rdma_cm_id* id) const {
  Path& path = *request.path;
  for (const auto state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
    ibv_qp_attr attributes{};
    attributes.qp_state = state;
    int mask = 0;
    if (rdma_init_qp_attr(id, &attributes, &mask) != 0) return errno;
    attributes.qp_access_flags = request.remote_access;
    attributes.min_rnr_timer = rnr_timer_640_us;
    attributes.max_dest_rd_atomic = static_cast<std::uint8_t>(path.reads_in);
    attributes.max_rd_atomic = static_cast<std::uint8_t>(path.reads_out);
    attributes.timeout = static_cast<std::uint8_t>(settings_.timeout);
    if (state == IBV_QPS_RTR) {
      attributes.path_mtu = std::min(attributes.path_mtu, mtu_code(path.mtu));
      if (settings_.service_level != 0)
        attributes.ah_attr.sl = static_cast<std::uint8_t>(settings_.service_level);
      if (chooses_traffic_class(setup_.workload.settings))
        attributes.ah_attr.grh.traffic_class = static_cast<std::uint8_t>(settings_.traffic_class);
      path.traffic_class = attributes.ah_attr.grh.traffic_class;
      attributes.ah_attr.grh.flow_label = request.flow_label;
      if (setup_.workload.settings.verbs.mtu > 128 << attributes.path_mtu) return EMSGSIZE;
      path.mtu = 128 << attributes.path_mtu;
      if (attributes.ah_attr.is_global != 0)
        path.local_gid.index = attributes.ah_attr.grh.sgid_index;
    }
    if (const int error = modify_pair(request.pair, attributes, mask)) return error;
  }
  return 0;
}

}  // namespace fabricmark
