#pragma once

#include <cmath>
#include <iterator>
#include <vector>

#include "base/units.hpp"
#include "model/flow_records.hpp"

namespace fabricmark {

/// One flow over all the windows of its case.
struct FlowTotal {
  Rank src{};
  Rank dst{};
  std::int64_t bytes{};
  std::int64_t ops{};
  /// Only the windows in which it was connected count.
  double seconds{};
  /// These extremes are NaN if no window could tell.
  float worst_gbps = NAN;
  float longest_stall_us = NAN;

  /// This is its index in WorkloadTally::details, or -1.
  std::int32_t detail = -1;
  /// It has the status of its worst window.
  FlowStatus status{};
  bool counted{};
  bool coarse{};
  bool over_ceiling{};

  bool ok() const { return status == FlowStatus::ok; }
  /// Only a flow that is ok has a rate.
  std::optional<double> gbps() const {
    if (!ok()) return std::nullopt;
    return gigabits_per_second(static_cast<double>(bytes), seconds);
  }
};

/// The flows of a workload, sorted by src and dst. There may be millions, so those of an initiator
/// are packed without loss: each keeps only the bytes in which some of them differ. Changing them
/// is cheap if one initiator's flows come together.
class FlowTotals {
 public:
  /// A flow takes so much if its target, its counts and its extremes are all that differ.
  static constexpr std::int64_t usual_bytes_per_flow = 20;

  /// A flow that it gives lasts until it moves on.
  class Iterator {
   public:
    using value_type = FlowTotal;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(const FlowTotals& all) : all_(&all) { unpack_next(); }
    const FlowTotal& operator*() const { return flows_[index_]; }
    Iterator& operator++() {
      if (++index_ == flows_.size()) unpack_next();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return flows_.empty(); }

   private:
    void unpack_next();

    const FlowTotals* all_;
    Rank src_ = 0;
    /// So many flows of `src_` have been unpacked.
    std::size_t unpacked_ = 0;
    std::vector<FlowTotal> flows_;
    std::size_t index_ = 0;
  };

  Iterator begin() const { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  FlowTotal front() const { return *begin(); }

  /// What these two return lasts until either is called again. `src` must not be negative.
  FlowTotal& find_or_add(Rank src, Rank dst);
  FlowTotal* find(Rank src, Rank dst);

 private:
  /// The flows of one initiator.
  class Packed {
   public:
    Packed() = default;
    explicit Packed(const std::vector<FlowTotal>& flows);
    /// Replaces `flows` with at most `most` of its own, from the one at `first` on.
    void unpack(std::vector<FlowTotal>& flows, std::size_t first, std::size_t most) const;

   private:
    FlowTotal first_;
    std::size_t count_ = 0;
    /// It has a bit for each byte of a FlowTotal that differs between the flows.
    std::uint64_t differing_ = 0;
    /// It has the first such byte of all flows, then the second, and so on.
    std::vector<std::byte> bytes_;
  };

  /// Opens the flows of `src`, and returns where that to `dst` is or belongs.
  std::vector<FlowTotal>::iterator place_of(Rank src, Rank dst);

  /// It is indexed by initiator. The entry of the open one is empty.
  std::vector<Packed> packed_;
  Rank open_src_ = -1;
  std::vector<FlowTotal> open_;
  std::size_t size_ = 0;
};

}  // namespace fabricmark
