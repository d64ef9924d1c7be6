#pragma once

// A lane is one queue pair or one socket: the part of a flow that one worker drives.

#include <cstdint>
#include <vector>

#include "base/clock.hpp"
#include "model/flow_records.hpp"

namespace fabricmark {

using Lane = std::uint32_t;

struct Counts {
  std::int64_t bytes{};
  std::int64_t ops{};

  Counts& operator+=(const Counts& more) {
    bytes += more.bytes;
    ops += more.ops;
    return *this;
  }
  Counts operator-(const Counts& less) const { return {bytes - less.bytes, ops - less.ops}; }
  bool operator==(const Counts&) const = default;
};

/// What one lane completed since the last poll.
struct Progress {
  Lane lane{};
  Counts counts;
};

/// A lane's failure. It is only numbers, since a timed loop records it; the engine words it later.
struct Fault {
  enum class Source : std::int8_t { none, completion, system_call };

  FlowStatus status = FlowStatus::ok;
  Source source = Source::none;
  int code{};
  std::uint32_t vendor_code{};
  Nanos at{};
};

/// Which of a worker's lanes still run, and how the others ended.
class LaneStates {
 public:
  explicit LaneStates(std::size_t lanes) : entries_(lanes), open_count_(lanes) {}

  Lane size() const { return static_cast<Lane>(entries_.size()); }
  bool is_open(Lane lane) const { return entries_[lane].open; }
  bool all_closed() const { return open_count_ == 0; }
  std::size_t open_count() const { return open_count_; }
  const Fault& fault(Lane lane) const { return entries_[lane].fault; }

  void close(Lane lane) {
    if (entries_[lane].open) --open_count_;
    entries_[lane].open = false;
  }

  /// The first fault is the cause; a broken queue then fails all that it still holds.
  void fail(Lane lane, Fault fault) {
    if (!is_open(lane)) return;
    fault.at = monotonic_now();
    entries_[lane].fault = fault;
    close(lane);
  }

  void fail_in_call(Lane lane, int error) {
    fail(lane, {.status = FlowStatus::transport_error,
                .source = Fault::Source::system_call,
                .code = error});
  }

 private:
  struct Entry {
    bool open = true;
    Fault fault;
  };
  std::vector<Entry> entries_;
  std::size_t open_count_;
};

}  // namespace fabricmark
