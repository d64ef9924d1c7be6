#pragma once

#include <set>

#include "base/host_names.hpp"
#include "model/settings_fwd.hpp"
#include "signoff/sign_off.hpp"

namespace fabricmark {

/// Which hosts of a sign-off a retest can have: those of --hosts, or else of the Slurm job, or else
/// all, less those excluded. Hosts go by their own names, as in the result files.
class ReachableHosts {
 public:
  ReachableHosts(const SignOff& merged, const RunSettings& given);

  /// Returns `name` itself if no host is known by it.
  std::string own_name(const std::string& name) const { return known_.own_name(name); }
  /// Does the same for names that the user gave, and keeps those to launch by.
  Strings own_names(Strings names);

  bool has(const std::string& host) const;
  Strings missing_of(Strings hosts) const;
  /// Says what limits the hosts, as the place of a message.
  const std::string& origin() const { return origin_; }
  /// The name by which the user or Slurm gave each host.
  const StringMap& names() const { return names_; }
  Strings slurm_names(Strings hosts) const;

 private:
  void learn_names(const SignOff& merged);

  HostNames known_;
  StringMap in_slurm_;
  StringMap names_;
  /// It is empty if all hosts can be had.
  std::set<std::string> available_;
  std::set<std::string> excluded_;
  std::string origin_;
};

}  // namespace fabricmark
