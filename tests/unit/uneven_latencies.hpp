#pragma once

#include "results/tally.hpp"

namespace fabricmark {

/// Adds a window in which rank 0 has a thousand samples of 5 us, and rank 1 has three of `span`.
inline void add_uneven_latencies(CaseTally& tally, Nanos span, bool with_flow_buckets = true) {
  for (const Rank rank : {0, 1}) {
    Histogram histogram;
    for (int left = rank == 0 ? 1000 : 3; left > 0; --left) histogram.add(rank == 0 ? 5000 : span);
    tally.add(FlowRecord{.src = rank, .dst = 1 - rank, .status = FlowStatus::ok, .seconds = 1});
    for (const auto peer : {std::optional<Rank>(), std::optional(1 - rank)}) {
      const LatencyKey key{.rank = rank, .peer = peer};
      tally.add(LatencyRecord{key, figures_of(histogram)});
      if (peer && !with_flow_buckets) continue;
      histogram.for_each_bucket([&](int bucket, std::int64_t count) {
        tally.add(HistogramRecord{key, Histogram::start_of(bucket), Histogram::start_of(bucket + 1),
                                  count});
      });
    }
  }
  tally.add(WindowRecord{.seconds = 1});
}

}  // namespace fabricmark
