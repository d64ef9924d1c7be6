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
  /// The reply, and not the initiator's own completion, ends an operation.
  bool ends_with_answer{};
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
    return bounds_.empty() ? only_kind_ : draw(seed_ + sequence * golden_step);
  }
  /// Gives the kinds of the messages from `first` on.
  void fill(std::int64_t first, std::span<std::uint32_t> kinds) const {
    if (bounds_.empty()) return std::fill(kinds.begin(), kinds.end(), only_kind_);
    std::uint64_t state = seed_ + first * golden_step;
    for (std::uint32_t& each : kinds) {
      each = draw(state);
      state += golden_step;
    }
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
  /// It has no division, and no branch that depends on the draw, since both are slow.
  std::uint32_t draw(std::uint64_t state) const {
    const std::uint64_t bits = scramble(state);
    const std::uint64_t total = bounds_.back();
    // The quotient is right or one too small.
    const auto quotient = static_cast<std::uint64_t>(__uint128_t{bits} * reciprocal_ >> 64);
    std::uint64_t rest = bits - quotient * total;
    rest = std::min(rest, rest - total);
    std::size_t found = 0;
    for (std::size_t step = bounds_.size() / 2; step > 0; step /= 2)
      found += step * static_cast<std::size_t>(bounds_[found + step - 1] <= rest);
    return static_cast<std::uint32_t>(found);
  }

  std::span<const MessageSpec> specs_;
  std::uint64_t seed_;
  std::uint32_t only_kind_ = 0;
  /// These are the running sums of the weights, with the last repeated up to a power of two. They
  /// are empty if there is only one kind.
  std::vector<std::uint64_t> bounds_;
  /// This is 2^64 over the sum of the weights.
  std::uint64_t reciprocal_ = 0;
  double mean_size_ = 0;
};

}  // namespace fabricmark
