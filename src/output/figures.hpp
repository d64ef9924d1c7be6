#pragma once

// Figures for people, each in the unit that suits its size. A missing figure gives "none".

#include <optional>
#include <string>

namespace fabricmark {

/// Gives words such as "47.8 Mb/s" or "391.2 Gb/s".
std::string format_gbps(std::optional<double> gbps);
/// Gives the same rate in bytes, as in "48.9 GB/s", as nccl-tests does.
std::string format_gbps_in_bytes(std::optional<double> gbps);
/// Gives words such as "26 op/s" or "4.08 Mop/s".
std::string format_mops(std::optional<double> mops);
/// Gives words such as "1.85 us" or "212.0 ms".
std::string format_micros(std::optional<double> microseconds);
/// Gives "5.36%" for 0.0536. Rounding never makes nearly all look like all.
std::string format_share(std::optional<double> share);
/// Gives words such as "1.04x" or "250x".
std::string format_factor(std::optional<double> factor);
/// Marks a figure that is a lower bound, as in ">=1.20 s". An empty one stays empty.
std::string at_least(bool is_lower_bound, const std::string& figure);
/// Takes the `unit` of a finding, limit or impact, and scales the figure if that unit can be.
std::string format_in_unit(std::optional<double> value, const std::string& unit);

}  // namespace fabricmark
