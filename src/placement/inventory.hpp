#pragma once

// The hosts and NICs that a scenario expects, beside those that have ranks.

#include "model/run_record.hpp"
#include "model/settings_fwd.hpp"
#include "patterns/endpoint_table.hpp"
#include "scenario/job_maker.hpp"

namespace fabricmark {

/// Returns the launched hosts in the order of the `hosts` setting, which has their own names.
/// Throws an InputError unless they are those hosts, less the excluded and absent.
Strings order_hosts(const Strings& launched, const Scenario& scenario);

/// Returns the positions in `devices` of the NICs that are not absent from this host.
std::vector<std::int32_t> rails_present(const std::string& host, const RunSettings& run);

/// Makes a finding for each entry of `absent`.
std::vector<Finding> find_absent(const RunSettings& run);

/// Lists what is absent or excluded, as HOST or HOST:DEVICE.
Strings excused_names(const EndpointTable& table, const RunSettings& run);

/// As lay_out_cases, but in a retest or where something is absent or excluded, a case that cannot
/// do without it is skipped, so that the others still run.
void lay_out_what_is_left(const EndpointTable& table, Scenario& scenario, JobMaker& jobs,
                          bool is_retest);

}  // namespace fabricmark
