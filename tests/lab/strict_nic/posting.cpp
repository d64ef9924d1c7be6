// Checks, counts and queues work requests. Nothing is executed here, so a buffer that the program
// reuses before its completion goes out with the wrong contents.

#include "objects.hpp"

namespace strict {
namespace {

constexpr long most_addresses_noted = 10'000;

/// Leaves out empty segments, as mlx5 does.
Segments copy_segments(const ibv_sge* list, int count, int limit) {
  demand(count >= 0 && count <= limit, "stay within the queue's limit of segments");
  Segments segments{};
  for (int index = 0; index < count; ++index) {
    if (list[index].length > 0) segments.list[segments.count++] = list[index];
  }
  return segments;
}

void aim_datagram(Pair& pair, const ibv_send_wr& given, Request& request) {
  const auto* handle = static_cast<const AddressHandle*>(given.wr.ud.ah);
  demand(request.is_send(), "UD only sends");
  demand(request.length <= port_mtu, "a UD message fits in the MTU");
  demand(handle != nullptr && own(handle->pd).number == pair.endpoint->domain,
         "a UD send has an address handle of its own protection domain");
  demand(given.wr.ud.remote_qkey < 1U << 31, "keep the qkey's top bit clear");
  pair.address = handle->address;
  request.remote_pair = given.wr.ud.remote_qpn;
  request.remote_key = given.wr.ud.remote_qkey;
}

void aim_connected(const Pair& pair, const ibv_send_wr& given, Request& request) {
  demand(!request.has_response() || pair.qp_type == IBV_QPT_RC, "only RC has reads and atomics");
  demand(!request.has_response() || pair.endpoint->attributes.max_rd_atomic > 0 ||
             pair.state == IBV_QPS_ERR,
         "reads and atomics need max_rd_atomic above 0");
  request.remote_pair = pair.endpoint->attributes.dest_qp_num;
  if (request.is_atomic()) {
    demand(knobs().flavour.atomics, "check atomic_cap before posting an atomic");
    demand(request.length == 8 && given.wr.atomic.remote_addr % 8 == 0,
           "an atomic has exactly 8 bytes, 8-byte aligned");
    request.remote_address = given.wr.atomic.remote_addr;
    request.remote_key = given.wr.atomic.rkey;
    request.compare_or_add = given.wr.atomic.compare_add;
    request.swap = given.wr.atomic.swap;
  } else if (!request.is_send()) {
    request.remote_address = given.wr.rdma.remote_addr;
    request.remote_key = given.wr.rdma.rkey;
  }
}

void copy_inline_data(const Pair& pair, Request& request) {
  demand(!request.has_response(), "a read or an atomic is never inline");
  demand(request.length <= pair.cap.max_inline_data, "stay within the inline limit");
  for (const ibv_sge& segment : request.segments) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    request.inline_data.append(reinterpret_cast<const char*>(segment.addr), segment.length);
  }
}

Nanos due_time(int source, int destination) {
  const long lid = knobs().delayed_lid;
  const bool applies =
      lid < 0 || lid == lid_of(source) || (destination != nowhere && lid == lid_of(destination));
  return knobs().delay_us > 0 && applies ? now() + knobs().delay_us * microsecond : 0;
}

Request accept(Pair& pair, const ibv_send_wr& given) {
  demand(given.opcode <= IBV_WR_ATOMIC_FETCH_AND_ADD, "post only writes, reads, sends and atomics");
  Request request{.id = given.wr_id,
                  .opcode = given.opcode,
                  .flags = given.send_flags | (pair.signals_all ? IBV_SEND_SIGNALED : 0),
                  .immediate = given.imm_data,
                  .segments = copy_segments(given.sg_list, given.num_sge, pair.cap.max_send_sge)};
  demand(request.segments.bytes() <= largest_message, "stay within max_msg_sz");
  request.length = request.segments.bytes();
  if (pair.qp_type == IBV_QPT_UD) {
    aim_datagram(pair, given, request);
  } else {
    aim_connected(pair, given, request);
  }
  if (request.is_inline()) copy_inline_data(pair, request);
  request.destination = route(pair.endpoint->device, pair.address);
  request.global = pair.address.is_global != 0;
  request.due = due_time(pair.endpoint->device, request.destination);
  return request;
}

void note_local_keys(Pair& pair, const ibv_sge* first, const ibv_sge* last) {
  Tally& tally = pair.tally;
  for (const ibv_sge* segment = first; segment != last; ++segment) {
    if (tally.local_keys.empty()) tally.first_local_key = segment->lkey;
    if (!tally.local_keys.insert(segment->lkey).second) continue;
    const Region* region = fabric().regions.find(segment->lkey);
    if (region != nullptr && region->relaxed()) pair.endpoint->relaxed_ordering = true;
  }
}

void note(Pair& pair, const Request& request) {
  Tally& tally = pair.tally;
  ++tally.posted;
  ++tally.by_opcode[request.opcode];
  tally.bytes_posted += request.length;
  tally.inlined += request.is_inline() ? 1 : 0;
  tally.longest_unsignalled = std::max(tally.longest_unsignalled, ++tally.unsignalled);
  if (request.is_signalled()) tally.unsignalled = 0;
  if (knobs().log == nullptr) return;
  note_local_keys(pair, request.segments.begin(), request.segments.end());
  if (request.is_send() || request.length == 0) return;
  tally.lowest_remote = std::min(tally.lowest_remote, request.remote_address);
  tally.highest_remote = std::max(tally.highest_remote, request.remote_address);
  tally.remote_keys.insert(request.remote_key);
  if (tally.posted <= most_addresses_noted) tally.remote_addresses.insert(request.remote_address);
}

int post_send(ibv_qp* qp, ibv_send_wr* first, ibv_send_wr** /*refused*/) {
  static thread_local const pid_t thread = gettid();
  Pair& pair = own(qp);
  Queue& queue = own(qp->send_cq);
  const std::lock_guard guard(queue.senders);
  demand(qp->state == IBV_QPS_RTS || qp->state == IBV_QPS_ERR, "post only in RTS");
  if (pair.tally.poster == 0) pair.tally.poster = thread;
  demand(pair.tally.poster == thread, "one thread posts to a queue pair");
  if (!pair.sends_attached) queue.attach_slots(pair.cap.max_send_wr);
  pair.sends_attached = true;
  long length = 0;
  for (const ibv_send_wr* given = first; given != nullptr; given = given->next, ++length) {
    demand(++pair.endpoint->send_slots_taken <= pair.cap.max_send_wr,
           "stay within the send queue's depth; only polling frees its slots");
    if (queue.busy.empty()) queue.neglected_since = now();
    if (pair.waiting.empty()) queue.busy.push_back(&pair);
    note(pair, pair.waiting.emplace_back(accept(pair, *given)));
  }
  pair.tally.longest_list = std::max(pair.tally.longest_list, length);
  if (queue.ring->arming != CompletionRing::Arming::none) queue.ring->mailbox->doorbell.ring();
  return 0;
}

void add_receives(ReceiveQueue& queue, const ibv_recv_wr* first) {
  const std::lock_guard guard(queue.lock);
  for (const ibv_recv_wr* given = first; given != nullptr; given = given->next) {
    demand(++queue.slots_taken <= queue.entries.capacity(),
           "stay within the receive queue's depth; only polling frees its slots");
    queue.entries.push(
        {given->wr_id, copy_segments(given->sg_list, given->num_sge, queue.segment_limit)});
  }
}

int post_recv(ibv_qp* qp, ibv_recv_wr* first, ibv_recv_wr** /*refused*/) {
  Pair& pair = own(qp);
  demand(qp->state != IBV_QPS_RESET, "post receives only after INIT");
  demand(qp->srq == nullptr, "post receives to the shared queue if there is one");
  const std::lock_guard guard(own(qp->send_cq).senders);
  if (!pair.receives_attached) own(qp->recv_cq).attach_slots(pair.cap.max_recv_wr);
  pair.receives_attached = true;
  add_receives(*pair.endpoint->receives, first);
  for (const ibv_recv_wr* given = first; given != nullptr; given = given->next) {
    note_local_keys(pair, given->sg_list, given->sg_list + given->num_sge);
  }
  if (pair.endpoint->state == IBV_QPS_ERR) {
    const std::lock_guard endpoint(lock_of(pair));
    pair.endpoint->flush_receives(qp->qp_num);
  }
  return 0;
}

int post_srq_recv(ibv_srq* srq, ibv_recv_wr* first, ibv_recv_wr** /*refused*/) {
  add_receives(*own(srq).queue, first);
  return 0;
}

}  // namespace

void offer_posting(Context& context) {
  context.context.ops.post_send = post_send;
  context.context.ops.post_recv = post_recv;
  context.context.ops.post_srq_recv = post_srq_recv;
}

}  // namespace strict
