#pragma once

// The settings about a host's links, counters, cores and memory.

#include "model/case.hpp"
#include "model/settings_fwd.hpp"
#include "settings/setting.hpp"

namespace fabricmark {

std::vector<Setting> link_settings();
std::vector<Setting> counter_settings();
/// These come last in the table, so that the cases that differ only in them are neighbours.
std::vector<Setting> placement_settings();

// These throw an InputError without a place.
std::string parse_numa(std::string_view text);
/// A list as taskset takes it, such as 0-3,8-15:2. Sorted, and each once.
std::vector<int> parse_cores(std::string_view text);

/// Throws an InputError if `link_rate` is not in bits.
std::optional<double> stated_link_gbps(const Scenario& scenario);

/// Throws an InputError if `cores` and a NUMA setting both say where to run.
void check_placement(const WindowSettings& window, const SettingOrigins& origins);

/// Marks the neighbouring cases of a test that differ only in placement as arms of one comparison.
void find_comparisons(std::vector<Case>& cases);

}  // namespace fabricmark
