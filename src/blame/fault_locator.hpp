#pragma once

// This folder finds the faulty parts of a fabric by experiment. Observations become assessments,
// the inference explains them, and the planner asks for the traces and retests that would prove or
// clear each part. What it concludes depends only on the observations and traces, so a stored run
// gives the same answer. docs/blame.md describes it for operators.

#include <memory>

#include "blame/diagnosis.hpp"
#include "blame/planner.hpp"

namespace fabricmark {

/// Locates the faults of one case, or of one window of a soak.
class FaultLocator {
 public:
  /// `endpoints` and `map` must outlive it.
  FaultLocator(const std::vector<Endpoint>& endpoints, const FabricMap& map,
               BlameParameters parameters, std::vector<Observation> observations,
               std::vector<TraceRecord> traces, TableReadings readings);
  FaultLocator(const FaultLocator&) = delete;
  FaultLocator& operator=(const FaultLocator&) = delete;

  /// Each experiment must be answered before the next is asked for.
  Experiment next_experiment() { return planner_.next(*evidence_, accused_); }
  void add_traces(const std::vector<TraceRecord>& traces);
  /// Takes the tables as they were read after `window`, and returns the rows of that reading.
  std::vector<RerouteRecord> add_tables(const FabricMap& now, std::int32_t window);
  /// `link_downs` are the counts so far, the case's own included.
  void add_retests(const std::vector<Observation>& observations,
                   std::map<Rank, std::int64_t> link_downs);

  const PathEvidence& evidence() const { return *evidence_; }
  Conclusions conclusions() const { return conclude(*evidence_, accused_); }

 private:
  void map_observations();

  const std::vector<Endpoint>& endpoints_;
  const FabricMap& map_;
  BlameParameters parameters_;
  std::vector<Observation> observations_;
  std::vector<TraceRecord> traces_;
  TableReadings readings_;
  Planner planner_;
  // The members below are derived from those above.
  std::optional<Fabric> fabric_;
  std::vector<Part> accused_;
  std::vector<Sharing> sharing_;
  std::optional<PathEvidence> evidence_;
};

}  // namespace fabricmark
