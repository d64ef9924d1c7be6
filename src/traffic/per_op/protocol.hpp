#pragma once

#include <algorithm>
#include <span>
#include <vector>
#include "base/random.hpp"
#include "model/operations.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// How one kind of message travels.
struct MessageSpec {
  Operation op{};
  std::int64_t size{};
  /// It gains an immediate where the target needs the sequence number or a completion.
  Operation carried_as{};
  /// An empty send follows it, to tell the target of a plain write.
  bool noticed{};
  /// The target's worker learns of it.
  bool seen{};
  /// The target replies: with an echo, a pong, a socket's read data, or leave to reuse a slot.
  bool answered{};
  /// The reply has this much payload.
  std::int64_t answer_size{};
  /// The reply, and not the initiator's own completion, ends the operation.
  bool ends_with_answer{};

  bool is_read() const { return op == Operation::read; }
};

/// What a workload asks of the two ends of a flow. Both work it out from the settings alone.
struct Protocol {
  Protocol(const WindowSettings& window, const WorkloadSettings& settings);

  bool any(bool MessageSpec::*trait) const { return std::ranges::any_of(specs, trait); }
  /// Reading the clock once more would lengthen the latencies of a closed loop.
  bool tracks_busy_time() const { return !timed || paced; }

  /// These are in the order of `kinds_of`.
  std::vector<MessageSpec> specs;
  /// A job has one spec, which is that of a whole chunk.
  bool job{};
  bool plain{};
  bool lossy{};
  bool timed{};
  bool pingpong{};
  bool validate{};
  bool lockstep{};
  bool paced{};
  // In uniform_random, a closed loop picks a lane for each operation. In an open one the lanes
  // deal one stream of arrivals between them, so that each keeps its own backlog.
  bool scatters{};
  bool shares_arrivals{};
  /// The initiator's count is the goodput; otherwise the target's is.
  bool initiator_decides{};
  /// The target sees every message, and has its data by then.
  bool target_counts{};
  bool only_reads{};
  /// The mix has both reads and other operations.
  bool two_way{};
  /// On a lossy transport, only a reply proves that the target has checked a slot.
  bool probes{};
};

/// Which kind each message of a lane is. Both ends know it, so no message needs a header.
class MessageSequence {
 public:
  MessageSequence(const Protocol& protocol, const std::vector<std::int64_t>& weights,
                  std::uint64_t seed);

  std::uint32_t kind(std::int64_t sequence) const {
    if (bounds_.empty()) return only_kind_;
    const auto draw =
        scramble(seed_ + static_cast<std::uint64_t>(sequence) * golden_step) % bounds_.back();
    return static_cast<std::uint32_t>(std::upper_bound(bounds_.begin(), bounds_.end(), draw) -
                                      bounds_.begin());
  }
  const MessageSpec& spec(std::int64_t sequence) const { return specs_[kind(sequence)]; }

  /// Returns the first message from `sequence` on that has the trait. Some kind must have it.
  std::int64_t next(std::int64_t sequence, bool MessageSpec::*trait) const {
    while (!(spec(sequence).*trait)) ++sequence;
    return sequence;
  }

  bool any(bool MessageSpec::*trait) const;
  double mean_size() const { return mean_size_; }

 private:
  std::span<const MessageSpec> specs_;
  std::uint64_t seed_;
  std::uint32_t only_kind_ = 0;
  /// These are the running sums of the weights. They are empty if there is only one kind.
  std::vector<std::uint64_t> bounds_;
  double mean_size_ = 0;
};

}  // namespace fabricmark
