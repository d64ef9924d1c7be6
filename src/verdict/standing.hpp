#pragma once

#include "verdict/judge.hpp"

namespace fabricmark {

/// "gpu017:mlx5_4 is slow (rx)", "rail 3 is unreachable".
std::string headline(const Finding& finding);

/// Sorts a run's hosts. One is bad if a failing finding names it or a NIC of it beyond doubt, and
/// good if each of its endpoints had a flow that worked and nothing casts doubt on it.
class Standings {
 public:
  /// `header` must outlive it.
  explicit Standings(const RunHeader& header);

  void add_case(const CaseTally& tally, const Judgement& judgement);
  /// `findings` are those about the run as a whole.
  std::vector<HostVerdict> finish(const RunVerdict& verdict, const std::vector<Finding>& findings);

 private:
  void add(const Finding& finding);

  const RunHeader* header_;
  std::set<std::string> hosts_;
  /// By name, since a resumed run may list an endpoint twice.
  std::set<std::string> worked_;
  // The reasons, by host.
  std::map<std::string, Strings> bad_;
  StringMap doubted_;
};

}  // namespace fabricmark
