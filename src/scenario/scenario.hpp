#pragma once

// This folder turns a scenario file and the flags into a Scenario. The readers parse them into a
// Draft, whose levels are resolved and whose sweeps are expanded into cases.

#include "base/host_names.hpp"
#include "model/scenario.hpp"
#include "scenario/draft.hpp"

namespace fabricmark {

/// The text and flags that the user gave. They are the form in which a scenario passes from one
/// process to another.
struct ScenarioSource {
  std::string path;
  std::string text;
  std::vector<FlagValue> flags;

  /// Replaces the flags of a setting with one flag for each of `texts`.
  void replace_flags(const std::string& setting, const Strings& texts);

  static auto members(auto& self) { return std::tie(self.path, self.text, self.flags); }
};

/// Fills in the text, unless it is there or the path is empty. The path may be a shipped scenario's
/// name.
ScenarioSource with_text(ScenarioSource source);

/// Parses and expands a scenario in one step. `transport: auto` becomes `automatic`. Throws an
/// InputError for any mistake.
Scenario load_scenario(const ScenarioSource& source, Transport automatic = Transport::automatic);

/// A scenario that has been parsed, while a process still learns about its hosts. Each fact goes
/// into the typed settings, and into the flags that other processes get. Every method throws an
/// InputError if the settings do not fit together.
class ParsedScenario {
 public:
  explicit ParsedScenario(ScenarioSource source);

  const ScenarioSource& source() const { return source_; }
  /// The scenario with `transport: auto` still undecided.
  const Scenario& provisional() const { return scenario_; }
  const RunSettings& run() const { return scenario_.run; }

  /// Reads the host file, if there is one, so that no other process needs it.
  void read_host_file();
  /// Puts these hosts in place of the scenario's own, or of its host file.
  void use_hosts(const Strings& hosts);
  /// Puts each host's own name in `hosts`, `exclude`, `unconfirmed`, `devices` and `absent`.
  void use_own_names(const HostNames& names);
  /// Makes the run continue this result file.
  void resume(const std::string& path);

  /// Returns the final cases, in which `transport: auto` has become `automatic`.
  Scenario expand(Transport automatic) const;

 private:
  void note_change(const std::string& setting, const Strings& texts);

  ScenarioSource source_;
  Draft draft_;
  Scenario scenario_;
};

}  // namespace fabricmark
