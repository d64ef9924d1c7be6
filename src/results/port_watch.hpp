#pragma once

#include "base/clock.hpp"
#include "results/port_differences.hpp"

namespace fabricmark {

/// Says when a run reads its ports, and which rows it writes after each reading.
class PortWatch {
 public:
  /// A run whose first reading had no port reads no more.
  bool has_no_ports() const { return readings_ > 0 && differences_.is_empty(); }
  bool is_due(Nanos now) const { return !has_no_ports() && now >= next_reading_; }

  /// Takes a reading that lasted from `began` to `ended`.
  void add(const std::vector<PortSample>& samples, Nanos began, Nanos ended,
           const std::string& utc);
  /// Returns the rows to write after a reading that is not the last.
  std::vector<PortRecord> take_interim_rows();
  /// Returns all that is left to write. It is empty if there are no two readings to compare.
  std::optional<std::vector<PortRecord>> take_last_rows();

 private:
  PortDifferences differences_;
  std::uint64_t readings_ = 0;
  Nanos next_reading_ = 0;
};

}  // namespace fabricmark
