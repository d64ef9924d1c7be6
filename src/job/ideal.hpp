#pragma once

// How fast transfers could be if the switches were perfect and nothing else ran.

#include <functional>
#include <optional>

#include "model/job.hpp"
#include "model/port_ceilings.hpp"

namespace fabricmark {

/// Returns the time that its bytes take at the ceiling of its slower end, or nullopt if that is
/// unknown.
std::optional<double> ideal_seconds(const PortCeilings& ceilings, Rank src, Rank dst,
                                    std::int64_t bytes);

/// Returns a time that no schedule of the job can beat, or nullopt if a ceiling is unknown. It has
/// no round trips in it, and takes O(n log n) to find.
std::optional<double> ideal_seconds(const PortCeilings& ceilings, const Job& job,
                                    const std::function<void()>& keep_alive = {});

}  // namespace fabricmark
