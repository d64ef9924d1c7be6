#pragma once

#include "fabric/cabling/cabling_check.hpp"
#include "model/run_record.hpp"

namespace fabricmark {

/// Words the faults of a fabric that is looked at outside a run.
std::vector<Finding> cabling_findings(const CablingCheck& check);

/// Says how much of the plan was compared, and how much of that differs.
std::string describe_plan_standing(const CablingCheck& check);
std::string describe_route_count(const CablingCheck& check);

/// Adds the check's rows to those of `header`, and its faults to a run's `findings`. Call it after
/// `run_checks`: a NIC that those findings name for the same fault is not named again.
void add_cabling_check(const CablingCheck& check, RunHeader& header,
                       std::vector<Finding>& findings);

}  // namespace fabricmark
