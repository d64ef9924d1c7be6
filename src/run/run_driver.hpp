#pragma once

// This folder drives a whole run. After the set-up, a Procedure on rank 0 chooses each Step, and
// one loop on all ranks runs it.

#include "base/error.hpp"
#include "output/report.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark {

struct RunOutcome {
  ExitStatus status{};
  /// The result file, on the rank that wrote one.
  std::string saved_path;
  bool is_root{};
};

/// Takes this rank through a whole run: place, connect, measure, collect, judge, store. Only rank 0
/// reads the scenario, prints, and returns a status other than 0, so that the launcher reports one.
RunOutcome drive_run(const ScenarioSource& source, const Strings& command_line,
                     std::unique_ptr<Report> report);

}  // namespace fabricmark
