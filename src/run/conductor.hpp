#pragma once

#include "base/error.hpp"
#include "output/report.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark {

/// A whole run on this rank: place, connect, measure, collect, judge, store. Only rank 0 reads
/// the scenario, prints, and returns a status other than 0, so that the launcher reports one.
ExitStatus conduct(const ScenarioSource& source, const Strings& command_line,
                   std::unique_ptr<Report> report);

}  // namespace fabricmark
