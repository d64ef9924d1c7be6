#pragma once

#include <algorithm>

#include "base/arithmetic.hpp"
#include "results/host_evidence.hpp"

namespace fabricmark {

/// The sums of what only some workloads count, as in FlowRecord.
template <class Count>
struct ExtraCounts {
  Count due_ops{};
  Count posted_ops{};
  Count sent_bytes{};
  Count sent_ops{};
  Count lost_ops{};
  Count checked_bytes{};
  Count unchecked_bytes{};
  Count corrupt_ops{};
  std::optional<Count> socket_drops;
  std::optional<Count> queue_drops;
  std::optional<Count> processing_drops;
  std::optional<Count> reordered_ops;
  std::optional<Count> duplicate_ops;
  std::optional<Count> retransmits;
  Count needless_retransmits{};
  Mean jitter_us;
  Mean rtt_us;

  void add(const FlowRecord& flow) {
    due_ops += flow.due_ops.value_or(0);
    posted_ops += flow.posted_ops.value_or(0);
    sent_bytes += flow.src_bytes.value_or(0);
    sent_ops += flow.sent_ops.value_or(0);
    lost_ops += flow.lost_ops.value_or(0);
    checked_bytes += flow.checked_bytes.value_or(0);
    unchecked_bytes += flow.unchecked_bytes.value_or(0);
    corrupt_ops += flow.corrupt_ops.value_or(0);
    add_to(queue_drops, flow.queue_drops);
    add_to(processing_drops, flow.processing_drops);
    add_to(socket_drops, flow.socket_drops);
    add_to(reordered_ops, flow.reordered_ops);
    add_to(duplicate_ops, flow.duplicate_ops);
    add_to(retransmits, flow.retransmits);
    needless_retransmits += flow.needless_retransmits.value_or(0);
    jitter_us.add(flow.jitter_us);
    rtt_us.add(flow.rtt_us);
  }

  /// These reached the target's host, which had no room for them.
  Count receiver_drops() const {
    return socket_drops.value_or(0) + queue_drops.value_or(0) + processing_drops.value_or(0);
  }

  /// The generator posted more than 1% too few.
  bool fell_behind() const { return due_ops - posted_ops > std::max<Count>(2, due_ops / 100); }
};

using FlowExtraCounts = ExtraCounts<std::int64_t>;
using WorkloadExtraCounts = ExtraCounts<WideCount>;

}  // namespace fabricmark
