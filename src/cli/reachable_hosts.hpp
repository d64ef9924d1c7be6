#pragma once

#include <set>

#include "scenario/scenario.hpp"
#include "signoff/sign_off.hpp"

namespace fabricmark {

/// Which hosts of a sign-off a retest can have: those of --hosts, or else of the Slurm job, or else
/// all, less those excluded. Hosts go by their own names, as in the result files.
class ReachableHosts {
 public:
  /// `given` must outlive it.
  ReachableHosts(const SignOff& merged, const ParsedScenario& given);

  /// Returns `name` itself if no host is known by it.
  std::string own_name(const std::string& name) const { return known_.own_name(name); }
  /// Does the same, but first asks each host that is not known what it calls itself.
  Strings own_names(Strings names);
  /// Asks likewise among the hosts that can be had, if one of `wanted` is missing from them.
  void look_for(const Strings& wanted);

  bool has(const std::string& host) const;
  Strings missing_of(Strings hosts) const;
  /// Says what limits the hosts, as the place of a message.
  std::string origin() const;
  /// The name by which the user or Slurm gave each host.
  const StringMap& names() const { return names_; }
  Strings slurm_names(Strings hosts) const;

 private:
  const ParsedScenario& given_;
  HostNames known_;
  StringMap in_slurm_;
  StringMap names_;
  Strings offered_;
  /// These are the own names of the `offered_` hosts.
  std::set<std::string> available_;
  std::set<std::string> excluded_;
  bool has_asked_ = false;
};

}  // namespace fabricmark
