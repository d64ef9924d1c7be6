#include "replay/sample_columns.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/units.hpp"

namespace fabricmark {

SampleColumns::SampleColumns(ResultReader& file)
    : header_(file.header()), windows_(file.read<WindowRecord>()) {}

Row SampleColumns::of(std::int32_t window, Rank rank, double start_seconds) const {
  std::string start_utc;
  if (window >= 0 && window < std::ssize(windows_)) {
    const Nanos start = windows_[window].opened_unix_ns + std::llround(start_seconds * 1e9);
    start_utc = fmt::format("{}.{:06}Z", format_utc(start, "%Y-%m-%dT%H:%M:%S"),
                            start % second / microsecond);
  }
  const bool is_known = rank >= 0 && rank < std::ssize(header_.endpoints);
  Row row;
  row.add("host", is_known ? header_.endpoints[rank].host : "");
  row.add("device", is_known ? header_.endpoints[rank].device : "");
  row.add("start_utc", start_utc);
  return row;
}

}  // namespace fabricmark
