// What stands behind the handles that the program holds. Only their own process sees these.
#pragma once

#include <map>
#include <set>
#include <string>

#include "addressing.hpp"
#include "event_line.hpp"
#include "fabric.hpp"

namespace strict {

struct Pair;
struct Queue;

struct Context : verbs_context {
  int device = 0;
  std::atomic<int> dependants = 0;
  EventLine<ibv_async_event> events;
  /// Guards the rest.
  std::mutex mutex;
  std::set<Queue*> queues;
  std::set<Pair*> pairs;
  std::optional<pthread_t> server;
  Shared<Mailbox> mailbox;
  bool closing = false;
};

struct ThreadDomain : ibv_td {
  std::atomic<int> dependants = 0;
};

struct Domain : ibv_pd {
  /// Unique in the fabric. A parent domain has the number of the domain that it wraps.
  std::uint32_t number = 0;
  Domain* wrapped = nullptr;
  ThreadDomain* thread_domain = nullptr;
  std::atomic<int> dependants = 0;
};

struct AddressHandle : ibv_ah {
  ibv_ah_attr address{};
};

struct SharedReceives : ibv_srq {
  Shared<ReceiveQueue> queue;
  std::atomic<int> dependants = 0;
};

struct Channel : ibv_comp_channel {
  EventLine<Queue*> events;
  std::atomic<int> dependants = 0;
};

struct Queue : ibv_cq_ex {
  Shared<CompletionRing> ring;
  std::uint64_t readable_fields = 0;
  Completion current{};
  std::optional<Completion> repetition;
  std::atomic<long> slots_attached = 0;
  std::atomic<int> dependants = 0;
  std::atomic<long> events_delivered = 0;
  std::atomic<long> events_acknowledged = 0;
  /// Guards the rest, and all that changes in the pairs whose sends complete here.
  std::mutex senders;
  std::deque<Pair*> busy;
  Nanos neglected_since = 0;
  std::map<ibv_srq*, int> pairs_by_shared_receives;

  void attach_slots(long count) {
    demand((slots_attached += count) <= cqe, "a completion queue holds every slot");
  }
};

struct Request {
  std::uint64_t id;
  ibv_wr_opcode opcode;
  unsigned flags;
  std::uint32_t length;
  std::uint32_t immediate;
  Segments segments;
  std::string inline_data;
  std::uint64_t remote_address;
  /// The rkey, or on UD the qkey.
  std::uint32_t remote_key;
  std::uint32_t remote_pair;
  std::uint64_t compare_or_add;
  std::uint64_t swap;
  int destination;
  bool global;
  Nanos due;
  /// It has been queued on the links of a simulated subnet.
  bool is_on_its_way;

  bool is_send() const { return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM; }
  bool is_write() const {
    return opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
  }
  bool is_read() const { return opcode == IBV_WR_RDMA_READ; }
  bool is_atomic() const { return !is_send() && !is_write() && !is_read(); }
  bool has_response() const { return is_read() || is_atomic(); }
  bool has_immediate() const {
    return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
  }
  bool is_inline() const { return (flags & IBV_SEND_INLINE) != 0; }
  bool is_signalled() const { return (flags & IBV_SEND_SIGNALED) != 0; }
};

/// What a queue pair has done: a count that owes nothing to the program's own.
struct Tally {
  long posted = 0;
  long by_opcode[IBV_WR_ATOMIC_FETCH_AND_ADD + 1] = {};
  long inlined = 0;
  long longest_list = 0;
  long unsignalled = 0;
  long longest_unsignalled = 0;
  long bytes_posted = 0;
  long bytes_delivered = 0;
  long dropped = 0;
  long dropped_for_no_receive = 0;
  long rnr_waits = 0;
  long corrupted = 0;
  pid_t poster = 0;
  std::uint32_t first_local_key = 0;
  std::set<std::uint32_t> local_keys;
  std::set<std::uint32_t> remote_keys;
  std::set<std::uint64_t> remote_addresses;
  std::uint64_t lowest_remote = UINT64_MAX;
  std::uint64_t highest_remote = 0;
};

struct Pair : ibv_qp {
  Endpoint* endpoint = nullptr;
  ibv_qp_cap cap{};
  bool signals_all = false;
  /// A queue of one entry may be there only for form, so it counts from its first use.
  bool sends_attached = false;
  bool receives_attached = false;
  /// Where its messages go. On UD, where the last one went.
  ibv_ah_attr address{};
  std::deque<Request> waiting;
  long executed = 0;
  std::uint32_t slots_since_completion = 0;
  /// Why the first waiting request could not be delivered, and since when.
  ibv_wc_status obstacle = IBV_WC_SUCCESS;
  Nanos obstructed_since = 0;
  long damageable_messages = 0;
  std::string previous_payload;
  std::atomic<int> unacknowledged_events = 0;
  Tally tally;
};

inline Context& own(ibv_context* context) { return *static_cast<Context*>(verbs_get_ctx(context)); }
inline Domain& own(ibv_pd* domain) { return *static_cast<Domain*>(domain); }
inline Pair& own(ibv_qp* pair) { return *static_cast<Pair*>(pair); }
inline SharedReceives& own(ibv_srq* receives) { return *static_cast<SharedReceives*>(receives); }
inline Channel& own(ibv_comp_channel* channel) { return *static_cast<Channel*>(channel); }
inline Queue& own(ibv_cq_ex* queue) { return *static_cast<Queue*>(queue); }
inline Queue& own(ibv_cq* queue) { return own(reinterpret_cast<ibv_cq_ex*>(queue)); }

inline Lock& lock_of(const Pair& pair) { return fabric().endpoints.slot(pair.qp_num).lock; }

inline void raise_event(Pair& pair, ibv_event_type type) {
  own(pair.context).events.add({.element = {.qp = &pair}, .event_type = type});
}

/// For the verbs that return a null pointer and set errno.
inline std::nullptr_t refuse(int error) {
  errno = error;
  return nullptr;
}

// Each fills in the verbs that libibverbs' header calls through the context.
void offer_domains(Context& context);
void offer_completions(Context& context);
void offer_posting(Context& context);

/// Starts the context's thread if need be. Needs the context's mutex.
void start_server(Context& context);
void stop_server(Context& context);

/// Executes some waiting requests, and says whether any. Needs the queue's `senders`.
bool advance(Queue& queue);

/// Takes the queue pair's completions out of the queue, as its destruction does.
void forget_completions(Queue& queue, const Pair& pair);

void log_pair(const Pair& pair);

}  // namespace strict
