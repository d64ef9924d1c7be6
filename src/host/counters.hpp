#pragma once

// A NIC's counters, and how they move. Reading them can take firmware commands, so no timed thread
// may do it.

#include <map>

#include "host/nic_choice.hpp"
#include "model/evidence.hpp"

namespace fabricmark {

struct CounterId {
  std::string port;
  CounterSource source{};
  std::string name;
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the ordering's 0 for a pointer
  auto operator<=>(const CounterId&) const = default;
};

/// Holds only the counters that could be read.
using CounterValues = std::map<CounterId, std::int64_t>;

/// Which counters of its NIC a rank reads: those that no earlier rank of its host does.
struct CounterSelection {
  bool rdma_port{};
  bool interface {};
};

CounterValues read_counters(const Sysfs& sysfs, const ChosenNic& nic, CounterSelection selection);

/// Says whether the counter has stopped at `value`.
bool is_saturated(const CounterId& id, std::int64_t value);

/// For how long the kernel may answer with old values.
Nanos counter_cache_time(const Sysfs& sysfs, const ChosenNic& nic);

/// Follows counters from reading to reading, so that one that wraps again and again still adds up.
/// The caller fills in the records' window, rank and times.
class CounterHistory {
 public:
  /// A counter that is in `earlier` counts from there, so that nothing between two windows is lost.
  explicit CounterHistory(const CounterValues& first, const CounterValues& earlier = {});

  /// The latest values of the counters of the link going down.
  CounterValues link_downs() const;

  /// Returns the counters that have a meaning and moved since the last reading.
  std::vector<CounterSample> advance(const CounterValues& values);

  /// The counters that moved since the first reading, or whose change is unknown.
  std::vector<CounterRecord> changes() const;

  /// What the NIC itself counted of verbs or socket traffic; nullopt if it cannot be relied on.
  std::optional<std::int64_t> bytes(const ChosenNic& nic, bool verbs, Direction direction) const;

 private:
  std::optional<std::int64_t> sum(const std::string& port, CounterSource source,
                                  Meaning meaning) const;

  struct TrackedCounter {
    CounterRecord record;
    /// The latest value that could be read.
    std::int64_t latest{};
  };
  std::map<CounterId, TrackedCounter> tracked_;
};

}  // namespace fabricmark
