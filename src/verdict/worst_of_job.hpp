#pragma once

// The figures of a job that its limits hold.

#include "results/tally.hpp"
#include "verdict/limits.hpp"

namespace fabricmark {

struct WorstOfJob {
  std::optional<double> figure;
  /// This names the window or the transfer that had it.
  std::string place{};
  /// This says why the figure is missing, or only a lower bound.
  std::optional<NoFigure> doubt{};
};

/// Returns the worst over the job's windows or its transfers, for one of the subjects of a job.
WorstOfJob worst_of_job(const CaseTally& tally, const JobTally& job, Subject subject);

}  // namespace fabricmark
