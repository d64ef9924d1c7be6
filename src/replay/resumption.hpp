#pragma once

// Works out where a run that was cut short goes on.

#include <memory>

#include "model/settings_fwd.hpp"
#include "replay/endpoint_row_map.hpp"
#include "store/kept_rows.hpp"

namespace fabricmark {

/// How far a run has come.
struct RunProgress {
  std::int32_t windows = 0;
  /// How many of each case's planned windows are done, or `finished` once it has its verdict.
  std::vector<std::int32_t> done;

  static constexpr std::int32_t finished = -1;
  bool is_finished(std::int32_t case_id) const { return done[case_id] == finished; }
};

/// What rank 0 begins a launch with.
struct ResumeState {
  RunHeader header;
  /// These are about the run as a whole.
  std::vector<Finding> findings;
  /// This launch's endpoints, by rank.
  std::vector<Endpoint> launched;
  RunProgress run_progress;
  EndpointRowMap rows{};
  /// Both are empty unless a file is resumed.
  std::unique_ptr<ResultReader> earlier{};
  std::optional<KeptRows> kept{};
};

/// Joins this launch's header and findings with the result file, if `resume` is on and there is
/// one. Throws an InputError if that file is of another scenario.
ResumeState find_resume_state(const Scenario& scenario, const RunHeader& header,
                              std::vector<Finding> findings);

}  // namespace fabricmark
