// This folder merges result files into one sign-off, in which the latest evidence on each part
// stands. A run stores what it holds against parts and which tests they passed, so the merge only
// matches those rows. analysis/fabricmark/signoff.py does the same, and docs/sign-off.md has the
// rule.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/run_record.hpp"

namespace fabricmark {

/// One of the merged runs. Everything else refers to it by its place in `SignOff::runs`.
struct SignedRun {
  std::string path;
  std::string started_utc;
  /// Its last window opened then, or else its last launch began.
  std::string ended_utc;
  RunVerdict verdict;
  /// So many hosts had ranks in it.
  std::int64_t hosts{};
};

/// A finding, or a missed limit or failed case, that no later run has answered.
struct StandingFinding {
  /// A missed limit or failed case has none.
  std::optional<Finding> finding;
  std::string headline;
  std::string next_step;
  Verdict severity{};
  /// It was found first and last in these runs.
  std::size_t first_run{};
  std::size_t run{};
  /// These say in words which tests a later run must pass to answer it.
  Strings tests{};
};

/// The last fault of a part that is no longer faulty.
struct FormerFault {
  std::string headline;
  std::size_t found_in{};
  std::size_t answered_in{};
  /// This run left it wholly cleared, or else is the latest.
  std::size_t cleared_in{};
};

struct PartState {
  HostStanding standing = HostStanding::untested;
  /// These say why it is not cleared, and what to do about it.
  std::string reason{};
  std::string next_step{};
  /// This run decided its standing. There is none if no run has cleared it or held it in doubt.
  std::optional<std::size_t> run{};
  /// These places in `SignOff::findings` keep it from being cleared.
  std::vector<std::size_t> findings{};
  std::optional<FormerFault> former_fault{};

  /// It was faulty, and is now cleared.
  bool is_repaired() const { return standing == HostStanding::good && former_fault; }
};

struct SignedHost : PartState {
  std::string host;
  /// This run's failure, or its early end, stands until the host has run again, even if it is
  /// cleared.
  std::optional<std::size_t> awaited_by{};
};

struct SignedNic : PartState {
  std::string host;
  std::string device;
  /// Its GUID or MAC address has changed from one run to another.
  bool replaced{};
};

/// One direction of a cable between switches, named as in `LinkVerdict`.
struct SignedLink : PartState {
  std::string switch_name;
  std::string port;
  std::string peer_switch;
  std::string peer_port;
  /// Some run is known to have sent a flow across it.
  bool crossed{};
};

std::string name_of_link(const SignedLink& link);

/// A case that one run skipped or did not finish, and that no run has judged.
struct UnjudgedCase {
  std::string name;
  std::size_t run{};
  CaseVerdict verdict;
};

struct SignOff {
  /// The oldest comes first.
  std::vector<SignedRun> runs;
  /// These three are in the natural order of their names.
  std::vector<SignedHost> hosts;
  std::vector<SignedNic> nics;
  std::vector<SignedLink> links;
  /// Failures come before warnings.
  std::vector<StandingFinding> findings;
  std::vector<UnjudgedCase> unjudged;
  /// These say which files were left out as copies, and which could be of another cluster.
  Strings notes;
  /// One run keeps its own verdict. Several pass only if every host is cleared and nothing stands.
  RunVerdict verdict;
  /// Those of all the runs, which tell the hosts' names in Slurm.
  std::vector<LaunchRecord> launches;

  /// Returns the hosts as one run would list them, in the order of `hosts`.
  std::vector<HostVerdict> host_verdicts() const;
  /// Does the same with their names in Slurm, for `host_list` and `drain_lines`.
  std::vector<HostVerdict> slurm_nodes() const;
  /// Lists the hosts whose repair the latest run cleared, by their names in Slurm. One that an
  /// earlier run cleared may have been resumed since, and drained again for another reason.
  Strings repaired_nodes() const;
  std::vector<LinkVerdict> link_verdicts() const;
};

/// Merges one or more result files, in the order of their own times. Throws an InputError if one
/// cannot be read, or if they are of different clusters that have the same host names.
SignOff sign_off(const Strings& paths);

}  // namespace fabricmark
