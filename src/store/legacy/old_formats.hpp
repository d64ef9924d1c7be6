// This folder holds all that only formats 1 to 3 need: guards against damage that they cannot
// detect, and what their rows lack or meant otherwise.
#pragma once

#include "model/run_record.hpp"

namespace fabricmark {
class Hdf5File;
class ResultReader;
}  // namespace fabricmark

namespace fabricmark::legacy {

constexpr bool is_old(std::int64_t format) { return format < 4; }

/// Reads the root's attributes, in place of the table `info`.
RunInfo info_of(const Hdf5File& file);

// ResultReader passes the rows of these tables through `upgrade`, which gives them today's meaning.
void upgrade(ResultReader& file, std::vector<FlowRecord>& flows);
void upgrade(ResultReader& file, std::vector<Finding>& findings);

/// Returns what a retest sent. Format 3's `alibi` sent the same as the case.
constexpr RetestTraffic traffic_of(const RetestRecord& retest) {
  return retest.probe == RetestTraffic::alibi ? RetestTraffic::same : retest.probe;
}

/// Whether only the run's own warning shows that a case was skipped for want of support.
inline bool hides_unsupported_skips(const RunHeader& header) { return is_old(header.format); }

}  // namespace fabricmark::legacy
