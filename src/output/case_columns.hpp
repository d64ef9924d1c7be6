#pragma once

// The columns of figures that the table of cases can have.

#include <span>

#include "verdict/judgement.hpp"

namespace fabricmark {

/// What is known of a workload before it has run.
struct PlannedWorkload {
  PlannedWorkload(const RunHeader& header, const WorkloadRecord& workload);

  const WorkloadRecord* record;
  /// This is a job's kind, or the name of its file.
  std::string job_name;
  bool has_ceiling{};
  /// Its flows only have to work, and its figures would mislead.
  bool only_has_to_work{};
  bool lockstep{};
  bool searches{};
  bool has_bursts{};
  bool joins_late{};
  bool processes{};
  bool has_trunk_loads{};
  /// It is a victim beside congestors, and has also run alone.
  bool has_impact{};
  bool is_repeated{};

  bool is_job() const { return !job_name.empty(); }
};

struct MeasuredWorkload {
  const CaseTally& tally;
  const WorkloadTally& workload;
  const WorkloadSummary& summary;
  const Judgement& judgement;
};

struct CaseColumn {
  const char* heading;
  /// Its cells are no wider than this.
  std::size_t width;
  /// A column of priority 0 is always printed. The others are added, from 1 on, while they fit.
  int priority;
  bool (*applies)(const PlannedWorkload&);
  /// The cell is empty if the figure was not measured.
  std::string (*cell)(const MeasuredWorkload&);
};

/// Lists them from left to right.
std::span<const CaseColumn> case_columns();

}  // namespace fabricmark
