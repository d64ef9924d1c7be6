#pragma once

// The readers of files of transfers. Their `src` and `dst` are nodes, and not yet ranks.

#include "job/traffic_text.hpp"

namespace fabricmark {

/// Returns a job that has transfers, all of which can run. Throws an InputError with the line.
Job read_traffic(const TrafficText& file, TrafficFormat format, StartUnit unit);

Job read_htsim(const TrafficText& file, StartUnit unit);
Job read_hpcc(const TrafficText& file, StartUnit unit);
Job read_csv(const TrafficText& file, StartUnit unit);

}  // namespace fabricmark
