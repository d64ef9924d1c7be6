#pragma once

// The schedules of `pairs` whose rounds do not grow with the cluster. They pair the endpoints of
// each rail apart, since rails reach different switches and may lack a NIC.

#include "patterns/pattern.hpp"

namespace fabricmark {

/// Throws an InputError if the workload aims at uplinks, and no NIC's switch is known.
void require_switches(const EndpointTable& table, const Workload& workload);

std::int64_t count_scheduled_rounds(const PatternInput& input);
std::unique_ptr<Pattern> lay_out_schedule(const PatternInput& input);

}  // namespace fabricmark
