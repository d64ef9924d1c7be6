#pragma once

#include "model/settings_fwd.hpp"
#include "verdict/blame/investigation.hpp"
#include "verdict/congestion.hpp"
#include "verdict/dossier.hpp"
#include "verdict/judge.hpp"

namespace fabricmark {

/// Gives each case of a run its whole judgement: whether it worked, whether it met its limits, and
/// which parts are to blame.
class Examiner {
 public:
  /// `header` must outlive it.
  explicit Examiner(const RunHeader& header) : header_(&header), dossier_(header) {}

  /// Takes every finished case, since a later one may be compared with it.
  void remember(const CaseTally& tally, const Case& asked);

  /// `investigation` is null for a case without blame.
  Judgement judge(const CaseTally& tally, const Case& asked,
                  const Investigation* investigation) const;

 private:
  std::vector<ImpactRecord> impacts(const CaseTally& tally, const Case& asked) const;
  std::vector<Finding> find_small_mtus(const CaseTally& tally,
                                       const std::vector<Finding>& named) const;
  std::vector<Finding> find_untested(const CaseTally& tally,
                                     const WorkloadSettings& settings) const;
  void complete(Finding& finding, const CaseTally& tally) const;

  const RunHeader* header_;
  Dossier dossier_;
  /// By case and workload name.
  std::map<std::pair<std::int32_t, std::string>, VictimFigures> alone_;
};

}  // namespace fabricmark
