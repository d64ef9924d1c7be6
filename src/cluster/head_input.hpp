#pragma once

// What the head tells rank 0, through the launcher's standard input.

#include <functional>
#include <optional>
#include <tuple>

#include "base/owned.hpp"
#include "base/text.hpp"
#include "model/job_records.hpp"
#include "model/retest_basis.hpp"
#include "model/stored_plan.hpp"

namespace fabricmark {

/// What does not fit on a command line.
struct LaunchInput {
  /// The scenario's text, if rank 0 cannot read the file.
  std::string scenario;
  /// Names that the ranks do not know. Each list has a host's own name, and then others.
  std::vector<Strings> host_names;
  /// These two come from the run that is retested.
  RetestBasis retest{};
  StoredPlan plan{};
  /// The files of the jobs, which only the head needs to see.
  std::vector<JobFile> job_files{};

  static auto members(auto& self) {
    return std::tie(self.scenario, self.host_names, self.retest, self.plan, self.job_files);
  }
};

/// The scenario has this path when its text comes in the launch input.
inline constexpr const char* piped_scenario = "/dev/stdin";

/// The head calls this before it starts a launcher, and sends what it returns as the first input.
std::string announce_launch_input(const LaunchInput& launch_input);
/// The launchers pass on only SIGUSR1, so the head first sends this to name the signal that it got.
std::string stop_notice(int signal);

/// Rank 0's end of that input. Without a head, nothing comes.
class HeadInput {
 public:
  HeadInput();

  /// Reads the launch input. Throws a RunError if one was announced and does not come.
  LaunchInput read_launch_input(const std::function<void()>& keep_alive = {});
  std::optional<int> read_stop_signal();

 private:
  Descriptor input_;
};

}  // namespace fabricmark
