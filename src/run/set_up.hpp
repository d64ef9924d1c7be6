#pragma once

#include "cluster/head_input.hpp"
#include "cluster/launcher_environment.hpp"
#include "fabric/cabling/cabling_check.hpp"
#include "model/scenario.hpp"
#include "placement/core_plan.hpp"
#include "scenario/job_maker.hpp"
#include "scenario/scenario.hpp"
#include "store/result_claim.hpp"

namespace fabricmark {

/// Takes the ranks from the scenario's source to cases that are ready to run on their NICs.
class SetUp {
 public:
  /// Rank 0 fills in `claim`, which its owner must release even if the set-up fails.
  SetUp(Messenger& messenger, HeadInput& head, std::optional<ResultClaim>& claim)
      : messenger_(messenger), head_(head), claim_(claim) {}

  /// Every rank must call it, once. The header is whole only on rank 0.
  RunHeader run(ScenarioSource source, const Strings& command_line, const std::string& mpi_library);

  /// Stops once the fabric is mapped, and claims no result. The placement's warnings are then only
  /// those of that step. Every rank must call it, in place of `run`, and rank 0 gets the check.
  CablingCheck discover(ScenarioSource source, const Strings& plan_files);

  const Scenario& scenario() const { return scenario_; }
  const Placement& placement() const { return placement_; }
  CorePlan& cores() { return cores_; }
  JobMaker& jobs() { return jobs_; }

 private:
  /// Takes the ranks as far as their NICs, and gives them all rank 0's `source`.
  void place(ScenarioSource& source, bool claims_result);
  CablingCheck map_the_fabric(const Strings& plan_files);
  void lay_out();
  void claim_result(const RunSettings& run);
  RunHeader make_header(const ScenarioSource& source, const Strings& command_line,
                        const std::string& mpi_library) const;

  Messenger& messenger_;
  HeadInput& head_;
  std::optional<ResultClaim>& claim_;
  Scenario scenario_;
  // Only rank 0 has these three.
  RetestBasis retest_;
  std::vector<JobFile> job_files_;
  JobMaker jobs_;
  Placement placement_;
  CorePlan cores_{messenger_, placement_};
};

/// Throws if the launcher started only one rank, which need not start MPI to fail.
void check_launch(const LauncherEnvironment& launch, const ScenarioSource& source);

/// MPI starts before rank 0 has sent the scenario, so each rank finds this setting for itself.
Nanos find_launch_timeout(const ScenarioSource& source);

}  // namespace fabricmark
