#pragma once

// The command line of mpirun or srun.

#include "cluster/head_input.hpp"
#include "launch/slurm_job.hpp"
#include "model/settings_fwd.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark {

/// A host, by the name that reaches it, and how many ranks it gets.
struct HostSlots {
  std::string host;
  std::int64_t ranks{};
};

class Launcher {
 public:
  /// Throws an InputError if `launcher` or `launcher_args` cannot be used. Each rank gets all
  /// that `gres` has for its host.
  explicit Launcher(const Scenario& scenario, JobGres gres = {});

  const std::string& program() const { return program_; }
  /// The command that starts this fabricmark with `arguments` on each rank.
  Strings command(const std::vector<HostSlots>& hosts, const Strings& arguments) const;
  /// mpirun has no option for GPUs, so this asks in our environment. All hosts must be alike.
  void request_gres() const;
  /// Whether these hosts would each get their own. It may start a step to find out.
  bool can_grant_gres(const std::vector<HostSlots>& hosts) const;
  /// Whether each launch first unpacks a container's image.
  bool starts_containers() const { return user_gives("--container"); }

 private:
  Strings mpirun_options(const std::vector<HostSlots>& hosts) const;
  Strings srun_command(const std::vector<HostSlots>& hosts, const Strings& task) const;
  const Gres& gres_of(const std::string& host) const;
  bool user_gives(std::string_view option) const;

  std::string program_;
  bool is_srun_{};
  Strings extra_;
  JobGres gres_;
};

/// Takes from our environment what would make srun lay the ranks out otherwise, and `with_gres`
/// what would make it hand out GPUs otherwise.
void forget_job_layout(bool with_gres);

/// The top folder of the bundle that this program is part of, or nothing.
std::string own_bundle();

/// What starts this program. In a bundle, that is a script which first tells MPI its folders.
std::string own_path();

/// The command that the ranks run.
struct RankCommand {
  std::string name = "run";
  /// These words follow the scenario and its flags.
  Strings options{};
  /// Rank 0 gets this, with what the survey adds.
  LaunchInput input{};

  bool writes_result() const { return name == "run"; }
};

/// The arguments that give `command` this scenario and these flags.
Strings run_arguments(const ScenarioSource& source, const RankCommand& command);

/// Splits at blanks outside quotes, and expands nothing. Throws an InputError without a place.
Strings split_arguments(std::string_view text);

}  // namespace fabricmark
