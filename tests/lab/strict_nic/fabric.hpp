// What other processes can see of queues and memory. A requester does the responder's work too,
// so a target never has to poll.
//
// Locks nest in this order: a context, a completion queue's senders, an endpoint's slot, a receive
// queue, a completion ring.
#pragma once

#include <infiniband/verbs.h>

#include <optional>

#include "shared_memory.hpp"

namespace strict {

/// Fills whatever the verbs leave undefined.
constexpr std::uint32_t poison = 0xdeadbeef;
/// Makes a region's rkey differ from its lkey.
constexpr std::uint32_t remote_key_mark = 1U << 30;

struct Segments {
  ibv_sge list[most_segments];
  int count;

  const ibv_sge* begin() const { return list; }
  const ibv_sge* end() const { return list + count; }
  std::uint64_t bytes() const {
    std::uint64_t sum = 0;
    for (const ibv_sge& segment : *this) sum += segment.length;
    return sum;
  }
};

struct Completion {
  std::uint64_t id;
  std::uint32_t pair;
  ibv_wc_status status;
  /// How many slots of the send queue polling this frees. None marks a receive.
  std::uint32_t send_slots = 0;
  std::uint32_t length = poison;
  std::uint32_t immediate = poison;
  std::uint32_t source_pair = poison;
  std::uint16_t source_lid = 0xdead;
  /// As poison, this passes for a receive on a send and for a send on a receive.
  std::uint8_t opcode = send_slots != 0 ? 0xff : 0x7f;
  std::uint8_t flags = 0xff;
};

/// How any process calls the thread that serves a context.
struct Mailbox {
  Doorbell doorbell;
  std::atomic<bool> has_alarms;
};

struct CompletionRing {
  enum class Arming { none, solicited, any };

  Lock lock;
  Ring<Completion> entries;
  std::atomic<Arming> arming;
  std::atomic<int> events_due;
  Shared<Mailbox> mailbox;

  void add(const Completion& completion, bool solicited = false) {
    const std::lock_guard guard(lock);
    demand(entries.size() < entries.capacity(), "never overrun a completion queue");
    entries.push(completion);
    const bool urgent = solicited || completion.status != IBV_WC_SUCCESS;
    if (arming == Arming::none || (arming == Arming::solicited && !urgent)) return;
    arming = Arming::none;
    ++events_due;
    mailbox->doorbell.ring();
  }
};

struct Receive {
  std::uint64_t id;
  Segments segments;
};

struct ReceiveQueue {
  Lock lock;
  Ring<Receive> entries;
  /// As on mlx5, a slot stays taken until its completion is polled.
  std::atomic<std::uint32_t> slots_taken;
  std::uint32_t domain;
  int segment_limit;
  bool is_shared;

  std::optional<Receive> take() {
    const std::lock_guard guard(lock);
    if (entries.empty()) return std::nullopt;
    return entries.pop();
  }
};

/// ECE options: what a queue pair offers, and what is left of that once a responder has connected.
enum class Ece : std::uint32_t { unset = 0, offered = 0x30000007, agreed = 0x30000003 };

struct Endpoint {
  pid_t process;
  int device;
  std::uint32_t domain;
  ibv_qp_type type;
  std::atomic<ibv_qp_state> state;
  ibv_qp_attr attributes;
  Ece ece;
  Shared<ReceiveQueue> receives;
  Shared<CompletionRing> receive_completions;
  std::atomic<std::uint32_t> send_slots_taken;
  /// An asynchronous event that a peer caused and the owner has yet to raise.
  std::optional<ibv_event_type> alarm;
  std::uint64_t bytes_received;
  std::atomic<bool> relaxed_ordering;

  void flush_receives(std::uint32_t number) const {
    if (receives->is_shared) return;
    while (const auto receive = receives->take()) {
      receive_completions->add({receive->id, number, IBV_WC_WR_FLUSH_ERR});
    }
  }

  /// Needs the slot's lock. The owner flushes the send queue when it next looks at it.
  void fail(std::uint32_t number) {
    state = IBV_QPS_ERR;
    flush_receives(number);
  }
};

struct Region {
  std::uint32_t domain;
  unsigned access;
  /// In the owner's address space.
  char* start;
  std::uint64_t iova;
  std::uint64_t length;

  bool relaxed() const { return (access & IBV_ACCESS_RELAXED_ORDERING) != 0; }
  char* translate(std::uint64_t address) const { return start + (address - iova); }
};

struct Fabric {
  std::atomic<std::uint32_t> domains_made;
  Lock atomic_units[most_adapters];
  Table<Endpoint> endpoints;
  Table<Region> regions;
};
static_assert(sizeof(Fabric) <= table_bytes);

inline Fabric& fabric() { return *static_cast<Fabric*>(shared_tables()); }

/// The region that the segment's key names, if it grants that access to all of the segment.
inline const Region* region_for(const ibv_sge& segment, std::uint32_t domain, unsigned access) {
  const Region* region = fabric().regions.find(segment.lkey);
  const bool grants = region != nullptr && region->domain == domain &&
                      (region->access & access) == access && segment.addr >= region->iova &&
                      segment.length <= region->length &&
                      segment.addr - region->iova <= region->length - segment.length;
  return grants ? region : nullptr;
}

}  // namespace strict
