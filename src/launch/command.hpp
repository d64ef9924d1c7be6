#pragma once

// The command line of mpirun or srun.

#include "model/settings_fwd.hpp"
#include "scenario/scenario.hpp"

namespace fabricmark {

/// A host, by the name that reaches it, and how many ranks it gets.
struct Allotment {
  std::string host;
  std::int64_t ranks{};
};

/// The nodes of the Slurm job that this process is in; empty outside one.
Strings slurm_allocation();

class Launcher {
 public:
  /// Throws an InputError if `launcher` or `launcher_args` cannot be used.
  explicit Launcher(const Scenario& scenario);

  const std::string& program() const { return program_; }
  /// Starts this fabricmark with `arguments` on each rank.
  Strings command(const std::vector<Allotment>& hosts, const Strings& arguments) const;
  /// Takes from our environment what would make the launcher lay the ranks out otherwise.
  void clear_environment() const;

 private:
  Strings mpirun_options(const std::vector<Allotment>& hosts) const;
  bool user_gives(std::string_view option) const;

  std::string program_;
  bool is_srun_{};
  Strings extra_;
};

std::string own_path();

/// The arguments of a `run` that gets this scenario and these flags.
Strings run_arguments(const ScenarioSource& source, bool json);

/// Splits at blanks outside quotes, and expands nothing. Throws an InputError without a place.
Strings split_arguments(std::string_view text);

}  // namespace fabricmark
