// Works through send queues in order: waiting, retrying, losing, failing and completing.

#include "delivery.hpp"

namespace strict {
namespace {

// One call does about this much, so that polls stay short and queue pairs take turns.
constexpr long effort_per_call = 64;
constexpr long effort_per_turn = 16;
constexpr std::uint32_t bytes_per_effort = 64 << 10;

constexpr long operations_before_failure = 1000;
/// Real retries can last half a minute, which no test wants to sit through.
constexpr Nanos longest_retrying = 500'000 * microsecond;
constexpr Nanos for_ever = INT64_MAX;

Nanos rnr_delay(int code) {
  return (code == 1 ? 10 : (code % 2 == 0 ? 10L : 15L) << code / 2) * microsecond;
}

Nanos patience(const Pair& pair, ibv_wc_status obstacle) {
  const ibv_qp_attr& ours = pair.endpoint->attributes;
  if (obstacle == no_answer) {
    if (ours.timeout == 0) return for_ever;
    return std::min((Nanos{4096} << ours.timeout) * (ours.retry_cnt + 1), longest_retrying);
  }
  if (ours.rnr_retry == 7) return for_ever;
  const Endpoint& peer = fabric().endpoints.slot(ours.dest_qp_num).value;
  return ours.rnr_retry * rnr_delay(peer.attributes.min_rnr_timer);
}

bool keeps_trying(Pair& pair, ibv_wc_status obstacle) {
  if (pair.obstacle != obstacle) {
    pair.obstacle = obstacle;
    pair.obstructed_since = now();
    pair.tally.rnr_waits += obstacle == no_receive ? 1 : 0;
  }
  return now() - pair.obstructed_since < patience(pair, obstacle);
}

bool may_use_local_memory(const Pair& pair, const Request& request) {
  if (request.is_inline()) return true;
  const unsigned access = request.has_response() ? IBV_ACCESS_LOCAL_WRITE : 0;
  for (const ibv_sge& segment : request.segments) {
    if (region_for(segment, pair.endpoint->domain, access) == nullptr) return false;
  }
  return true;
}

bool destination_is_gone(const Pair& pair, const Request& request) {
  return request.destination != nowhere && lid_of(request.destination) == knobs().failing_lid &&
         pair.executed >= operations_before_failure;
}

/// Returns the devices that the request's data leaves and reaches.
std::pair<int, int> ends_of(const Pair& pair, const Request& request) {
  const int own = pair.endpoint->device;
  return request.is_read() ? std::pair(request.destination, own)
                           : std::pair(own, request.destination);
}

/// RC needs the way back too.
bool is_cut_off(const Pair& pair, const Request& request) {
  if (subnet() == nullptr || request.destination == nowhere) return false;
  const auto [from, to] = ends_of(pair, request);
  return subnet()->is_cut(from, to) || (pair.qp_type == IBV_QPT_RC && subnet()->is_cut(to, from));
}

/// Only a queue pair's first request waits on the links, so that the pairs share them evenly.
void put_on_links(const Pair& pair, Request& request) {
  if (subnet() == nullptr || request.destination == nowhere || request.is_on_its_way) return;
  const auto [from, to] = ends_of(pair, request);
  request.due = std::max(request.due, subnet()->carry(from, to, request.length));
  request.is_on_its_way = true;
}

void send_unreliably(Pair& pair, const Request& request) {
  const long interval = knobs().loss_interval;
  const bool lost = destination_is_gone(pair, request) || is_cut_off(pair, request) ||
                    (interval > 0 && (pair.executed + 1) % interval == 0);
  const ibv_wc_status answer = lost ? no_answer : deliver(pair, request);
  pair.tally.dropped += answer != IBV_WC_SUCCESS ? 1 : 0;
  pair.tally.dropped_for_no_receive += answer == no_receive ? 1 : 0;
}

/// Returns nothing if the request has to wait.
std::optional<ibv_wc_status> attempt(Pair& pair, const Request& request) {
  if (pair.endpoint->state == IBV_QPS_ERR) return IBV_WC_WR_FLUSH_ERR;
  if (request.due != 0 && now() < request.due) return std::nullopt;
  if (!may_use_local_memory(pair, request)) return IBV_WC_LOC_PROT_ERR;
  if (pair.qp_type != IBV_QPT_RC) {
    send_unreliably(pair, request);
    return IBV_WC_SUCCESS;
  }
  if (destination_is_gone(pair, request)) {
    raise_event(pair, IBV_EVENT_QP_FATAL);
    return no_answer;
  }
  const ibv_wc_status answer = is_cut_off(pair, request) ? no_answer : deliver(pair, request);
  if ((answer == no_answer || answer == no_receive) && keeps_trying(pair, answer))
    return std::nullopt;
  pair.obstacle = IBV_WC_SUCCESS;
  return answer;
}

ibv_wc_opcode completion_opcode(const Request& request) {
  if (request.is_send()) return IBV_WC_SEND;
  if (request.is_write()) return IBV_WC_RDMA_WRITE;
  if (request.is_read()) return IBV_WC_RDMA_READ;
  return request.opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? IBV_WC_COMP_SWAP : IBV_WC_FETCH_ADD;
}

void finish(Pair& pair, const Request& request, ibv_wc_status status) {
  ++pair.executed;
  ++pair.slots_since_completion;
  if (status == IBV_WC_SUCCESS && !request.is_signalled()) return;
  Completion completion{request.id, pair.qp_num, status, pair.slots_since_completion};
  pair.slots_since_completion = 0;
  if (status == IBV_WC_SUCCESS) {
    completion.opcode = completion_opcode(request);
    completion.flags = 0;
    if (request.has_response()) completion.length = request.length;
  }
  own(pair.send_cq).ring->add(completion);
  if (status == IBV_WC_SUCCESS || status == IBV_WC_WR_FLUSH_ERR) return;
  const std::lock_guard guard(lock_of(pair));
  pair.endpoint->fail(pair.qp_num);
}

/// Returns the effort spent, which is 0 if the first request has to wait.
long take_turn(Pair& pair) {
  long effort = 0;
  while (effort < effort_per_turn && !pair.waiting.empty()) {
    Request& request = pair.waiting.front();
    put_on_links(pair, request);
    const auto status = attempt(pair, request);
    if (!status) break;
    finish(pair, request, *status);
    effort += 1 + request.length / bytes_per_effort;
    pair.waiting.pop_front();
  }
  return effort;
}

}  // namespace

bool advance(Queue& queue) {
  long effort = 0;
  for (auto turns = queue.busy.size(); turns > 0 && effort < effort_per_call; --turns) {
    Pair* pair = queue.busy.front();
    queue.busy.pop_front();
    effort += take_turn(*pair);
    if (!pair->waiting.empty()) queue.busy.push_back(pair);
  }
  return effort > 0;
}

}  // namespace strict
