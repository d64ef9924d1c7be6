// This folder holds all that only formats 1 to 3 need: guards against damage that they cannot
// detect, and what their rows lack or meant otherwise.
#pragma once

#include "model/run_record.hpp"

namespace fabricmark {
class ResultReader;
}  // namespace fabricmark

namespace fabricmark::legacy {

constexpr bool is_old(std::int64_t format) { return format < 4; }

/// Copies and frees the variable-length text to which HDF5 has put a pointer in `cell`.
std::string take_heap_text(std::string_view cell);

/// Looks in the first 256 MiB of an open file for a text heap in which an entry's head is zeros, as
/// a failed copy leaves it. HDF5 loops for ever over such a heap.
bool has_zeroed_text_heap(int file);

// ResultReader passes the rows of these tables through `upgrade`, which gives them today's meaning.
void upgrade(ResultReader& file, std::vector<RunInfo>& info);
void upgrade(ResultReader& file, std::vector<Endpoint>& endpoints);
void upgrade(ResultReader& file, std::vector<FlowRecord>& flows);
void upgrade(ResultReader& file, std::vector<Finding>& findings);

/// Returns what a retest sent. Format 3's `alibi` sent the same as the case.
constexpr RetestTraffic traffic_of(const RetestRecord& retest) {
  return retest.probe == RetestTraffic::alibi ? RetestTraffic::same : retest.probe;
}

/// Whether only the run's own warning shows that a case was skipped for want of support.
inline bool hides_unsupported_skips(const RunHeader& header) { return is_old(header.format); }

}  // namespace fabricmark::legacy
