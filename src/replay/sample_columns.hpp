#pragma once

#include "output/rows.hpp"
#include "store/result_reader.hpp"

namespace fabricmark {

/// A row of a time series, which is stored by rank and by the seconds since its window opened.
template <class Record>
concept TimeSample = requires(Record row) {
  row.window;
  row.rank;
  row.start_seconds;
};

/// Gives samples their host, NIC and wall time, so that they can be set beside other logs.
class SampleColumns {
 public:
  /// `file` must outlive it.
  explicit SampleColumns(ResultReader& file);

  /// The time is null in a window that did not finish.
  Row of(std::int32_t window, Rank rank, double start_seconds) const;

 private:
  const RunHeader& header_;
  std::vector<WindowRecord> windows_;
};

}  // namespace fabricmark
