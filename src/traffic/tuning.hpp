#pragma once

// How much load is kept in flight. These defaults are for real NICs; docs/measurement.md has the
// reasons.

#include <cstdint>
#include <optional>

#include "base/clock.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

inline constexpr std::int64_t longest_default_list = 64;

/// Returns about 100 µs of the link, and at least 256 KiB.
std::int64_t bytes_in_flight(std::optional<double> link_gbps);

/// Returns the message size, or the weighted mean of a mix.
std::int64_t typical_size(const WorkloadSettings& settings);

/// Returns the size of a job's whole chunks.
std::int64_t chunk_size_of(const WorkloadSettings& settings);

/// Returns the operations in flight per queue pair, for an endpoint that initiates `flows` flows.
std::int64_t default_depth(std::int64_t size, std::optional<double> link_gbps, std::int64_t flows,
                           std::int64_t qps);

/// One operation in this many asks for a completion.
std::int64_t signal_interval(std::int64_t size, std::int64_t depth);

/// Returns a message's time while `lanes` lanes share the link evenly, or 0 for an unknown rate.
Nanos time_per_message(std::int64_t size, std::optional<double> link_gbps, std::int64_t lanes);

/// Returns the queue pairs or streams per flow. Every rank must reach the same answer.
std::int64_t qps_per_flow(const WorkloadSettings& settings, std::optional<double> fastest_gbps,
                          std::int64_t total_flows, std::int64_t endpoints);

bool keeps_flow_series(const WindowSettings& window, std::int64_t total_flows);

}  // namespace fabricmark
