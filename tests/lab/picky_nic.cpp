// Preloaded in front of ideal_nic.so, makes it as demanding as a ConnectX where Soft-RoCE is not.
// A breach of the verbs contract aborts the process. It offers thread domains, and its first P_Key
// is only a limited membership.
//
//   PICKY_LOG=FILE       append a JSON line for each queue pair that is destroyed
//   PICKY_INLINE=N       refuse more inline bytes
//   PICKY_DEPTH=N        refuse deeper send queues, though the device's limit is higher
//   PICKY_PLAIN=1        offer no thread domains and no extended completion queues
//   PICKY_TIMEOUTS=N     the first N moves to RTR time out
//   PICKY_FAIL_LID=N     after 1,000 operations to that LID, fail with status 12 and raise an event
//   PICKY_REPEAT=1       repeat a completion, as a broken provider might

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>

namespace {

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

long setting(const char* name, long otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtol(text, nullptr, 0) : otherwise;
}

void demand(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "picky_nic: broken rule: %s\n", rule);
  std::abort();
}

struct Pair {
  ibv_qp_cap cap{};
  bool in_thread_domain = false;
  ibv_qp_attr init{};
  ibv_qp_attr rtr{};
  ibv_qp_attr rts{};
  long posted = 0;
  long unsignalled = 0;
  long longest_unsignalled = 0;
  long longest_list = 0;
  long inlined = 0;
  std::set<std::uint64_t> remote_addresses{};
  std::set<std::uint32_t> remote_keys{};
  pid_t poster = 0;
  bool failed = false;
};

// Only the main thread adds or removes entries, and only while no worker runs.
std::map<std::uint32_t, Pair> pairs;
std::map<ibv_cq*, long> slots_on_queue;
std::set<ibv_pd*> parent_domains;
std::atomic<int> unacknowledged_events = 0;
verbs_context ideal;
ibv_cq_ex ideal_queue;

int post_send(ibv_qp* qp, ibv_send_wr* first, ibv_send_wr** refused) {
  Pair& pair = pairs.at(qp->qp_num);
  demand(qp->state == IBV_QPS_RTS, "post only in RTS");
  if (pair.poster == 0) pair.poster = gettid();
  demand(pair.poster == gettid(), "one thread posts to a queue pair");
  long length = 0;
  for (const auto* request = first; request != nullptr; request = request->next, ++length) {
    const bool inlined = (request->send_flags & IBV_SEND_INLINE) != 0;
    demand(!inlined || request->opcode != IBV_WR_RDMA_READ, "a read is never inline");
    pair.inlined += inlined ? 1 : 0;
    pair.longest_unsignalled = std::max(pair.longest_unsignalled, ++pair.unsignalled);
    if ((request->send_flags & IBV_SEND_SIGNALED) != 0) pair.unsignalled = 0;
    if (request->opcode == IBV_WR_SEND || pair.posted > 10'000) continue;
    pair.remote_addresses.insert(request->wr.rdma.remote_addr);
    pair.remote_keys.insert(request->wr.rdma.rkey);
  }
  pair.posted += length;
  pair.longest_list = std::max(pair.longest_list, length);
  const int error = ideal.context.ops.post_send(qp, first, refused);
  demand(error == 0, "stay within the send queue's depth and inline limit");
  return 0;
}

int post_recv(ibv_qp* qp, ibv_recv_wr* first, ibv_recv_wr** refused) {
  demand(qp->state != IBV_QPS_RESET, "post receives only after INIT");
  return ideal.context.ops.post_recv(qp, first, refused);
}

ibv_wc_status status_for(ibv_context* context, std::uint32_t number) {
  static const long doomed_lid = setting("PICKY_FAIL_LID", -1);
  Pair& pair = pairs.at(number);
  if (pair.rtr.ah_attr.dlid != doomed_lid || pair.posted < 1000) return IBV_WC_SUCCESS;
  if (pair.failed) return IBV_WC_WR_FLUSH_ERR;
  pair.failed = true;
  eventfd_write(context->async_fd, 1);
  return IBV_WC_RETRY_EXC_ERR;
}

int poll_cq(ibv_cq* cq, int most, ibv_wc* completions) {
  static std::atomic<bool> repeats = setting("PICKY_REPEAT", 0) != 0;
  int count = ideal.context.ops.poll_cq(cq, most, completions);
  if (count > 0 && count < most && repeats.exchange(false)) completions[count++] = completions[0];
  for (ibv_wc* each = completions; each < completions + count; ++each) {
    each->status = status_for(cq->context, each->qp_num);
    // Undefined in a failed completion.
    if (each->status != IBV_WC_SUCCESS) each->byte_len = 0xdeadbeef;
  }
  return count;
}

thread_local bool polling = false;

int next_poll(ibv_cq_ex* cq) {
  demand(polling, "next_poll only after a successful start_poll");
  const int error = ideal_queue.next_poll(cq);
  if (error == 0) cq->status = status_for(cq->context, cq->read_qp_num(cq));
  return error;
}

int start_poll(ibv_cq_ex* cq, ibv_poll_cq_attr* /*attributes*/) {
  demand(!polling, "end_poll before the next start_poll");
  polling = true;
  const int error = next_poll(cq);
  polling = error == 0;
  return error;
}

void end_poll(ibv_cq_ex* /*cq*/) {
  demand(polling, "end_poll only after a successful start_poll");
  polling = false;
}

ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attributes) {
  ibv_cq_ex* cq = ideal.create_cq_ex(context, attributes);
  ideal_queue = *cq;
  cq->cqe = static_cast<int>(attributes->cqe);
  cq->start_poll = start_poll;
  cq->next_poll = next_poll;
  cq->end_poll = end_poll;
  return cq;
}

ibv_pd* alloc_parent_domain(ibv_context* /*context*/, ibv_parent_domain_init_attr* attributes) {
  demand(attributes->td != nullptr, "a parent domain has a thread domain");
  return *parent_domains.insert(REAL(ibv_alloc_pd)(attributes->pd->context)).first;
}

int free_thread_domain(ibv_td* domain) {
  delete domain;
  return 0;
}

void log_pair(const Pair& pair) {
  const char* path = std::getenv("PICKY_LOG");
  if (path == nullptr) return;
  const auto& addresses = pair.remote_addresses;
  std::uint64_t closest = 0;
  for (auto at = addresses.begin(); at != addresses.end() && std::next(at) != addresses.end();
       ++at) {
    closest = closest == 0 ? *std::next(at) - *at : std::min(closest, *std::next(at) - *at);
  }
  std::FILE* log = std::fopen(path, "a");
  demand(log != nullptr, "PICKY_LOG can be written");
  std::fprintf(
      log,
      R"({"posted":%ld,"inlined":%ld,"longest_list":%ld,"longest_unsignalled":%ld,"depth":%u,)"
      R"("thread_domain":%d,"poster":%d,"slots":%zu,"closest_slots":%lu,"remote_keys":%zu,"pkey_index":%d,)"
      R"("dlid":%d,"global":%d,"sl":%d,"mtu":%d,"timeout":%d,"reads":%d})"
      "\n",
      pair.posted, pair.inlined, pair.longest_list, pair.longest_unsignalled, pair.cap.max_send_wr,
      pair.in_thread_domain ? 1 : 0, pair.poster, addresses.size(), closest,
      pair.remote_keys.size(), pair.init.pkey_index, pair.rtr.ah_attr.dlid,
      pair.rtr.ah_attr.is_global, pair.rtr.ah_attr.sl, 128 << pair.rtr.path_mtu, pair.rts.timeout,
      pair.rts.max_rd_atomic);
  std::fclose(log);
}

int query_port(ibv_context* context, std::uint8_t port, ibv_port_attr* attributes,
               std::size_t size) {
  const int error = ideal.query_port(context, port, attributes, size);
  attributes->pkey_tbl_len = 3;
  return error;
}

}  // namespace

ibv_context* ibv_open_device(ibv_device* device) {
  ibv_context* context = REAL(ibv_open_device)(device);
  verbs_context* verbs = verbs_get_ctx(context);
  ideal = *verbs;
  context->ops.post_send = post_send;
  context->ops.post_recv = post_recv;
  context->ops.poll_cq = poll_cq;
  verbs->query_port = query_port;
  verbs->create_cq_ex = nullptr;
  if (setting("PICKY_PLAIN", 0) != 0) return context;
  verbs->create_cq_ex = create_cq_ex;
  verbs->alloc_td = [](ibv_context* owner, ibv_td_init_attr* /*attributes*/) {
    return new ibv_td{owner};
  };
  verbs->dealloc_td = free_thread_domain;
  verbs->alloc_parent_domain = alloc_parent_domain;
  return context;
}

int ibv_query_pkey(ibv_context* /*context*/, std::uint8_t /*port*/, int index, __be16* pkey) {
  *pkey = htobe16(index == 0 ? 0x7fff : index == 2 ? 0x8001 : 0);
  return 0;
}

ibv_cq* ibv_create_cq(ibv_context* context, int entries, void* user, ibv_comp_channel* channel,
                      int vector) {
  ibv_cq* cq = REAL(ibv_create_cq)(context, entries, user, channel, vector);
  cq->cqe = entries;
  return cq;
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* attributes) {
  const ibv_qp_cap& cap = attributes->cap;
  if (cap.max_inline_data > setting("PICKY_INLINE", 220) ||
      cap.max_send_wr > setting("PICKY_DEPTH", 32768)) {
    errno = EINVAL;
    return nullptr;
  }
  ibv_qp* qp = REAL(ibv_create_qp)(pd, attributes);
  pairs[qp->qp_num] = {cap, parent_domains.contains(pd)};
  slots_on_queue[qp->send_cq] += std::max(cap.max_send_wr, cap.max_recv_wr);
  demand(slots_on_queue[qp->send_cq] <= qp->send_cq->cqe, "a completion queue holds every slot");
  return qp;
}

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask) {
  static std::atomic<long> timeouts = setting("PICKY_TIMEOUTS", 0);
  Pair& pair = pairs.at(qp->qp_num);
  demand(attributes->qp_state == qp->state + 1, "go through the states in order");
  if (attributes->qp_state == IBV_QPS_INIT) {
    demand(mask == (IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS),
           "INIT's mask");
    pair.init = *attributes;
  } else if (attributes->qp_state == IBV_QPS_RTR) {
    demand(mask == (IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER),
           "RTR's mask");
    demand(attributes->max_dest_rd_atomic <= 16 && attributes->rq_psn < 1 << 24, "RTR's limits");
    demand(attributes->min_rnr_timer != 0, "an RNR timer of 0 is 655 ms");
    if (timeouts-- > 0) return ETIMEDOUT;
    pair.rtr = *attributes;
  } else {
    demand(mask == (IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                    IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC),
           "RTS's mask");
    demand(attributes->max_rd_atomic <= 16 && attributes->sq_psn < 1 << 24, "RTS's limits");
    pair.rts = *attributes;
  }
  return REAL(ibv_modify_qp)(qp, attributes, mask);
}

int ibv_destroy_qp(ibv_qp* qp) {
  const Pair& pair = pairs.at(qp->qp_num);
  demand(unacknowledged_events == 0, "acknowledge every event, or destruction hangs");
  demand(pair.unsignalled == 0, "signal the final request");
  log_pair(pair);
  slots_on_queue[qp->send_cq] -= std::max(pair.cap.max_send_wr, pair.cap.max_recv_wr);
  pairs.erase(qp->qp_num);
  return REAL(ibv_destroy_qp)(qp);
}

int ibv_destroy_cq(ibv_cq* cq) {
  demand(slots_on_queue[cq] == 0, "destroy queue pairs before their completion queue");
  return REAL(ibv_destroy_cq)(cq);
}

int ibv_dealloc_pd(ibv_pd* pd) {
  parent_domains.erase(pd);
  return REAL(ibv_dealloc_pd)(pd);
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  eventfd_t count = 0;
  if (eventfd_read(context->async_fd, &count) != 0) return -1;
  event->event_type = IBV_EVENT_QP_FATAL;
  ++unacknowledged_events;
  return 0;
}

void ibv_ack_async_event(ibv_async_event* /*event*/) { --unacknowledged_events; }
