#pragma once

#include "model/scenario.hpp"
#include "scenario/draft.hpp"

namespace fabricmark {

/// What the user gave. Rank 0 reads it and sends it to the others, which expand it themselves.
struct ScenarioSource {
  std::string path;
  std::string text;
  std::vector<FlagValue> flags;

  static auto members(auto& self) { return std::tie(self.path, self.text, self.flags); }
};

/// Fills in the text, unless the path is empty. The path may be a shipped scenario's name.
ScenarioSource with_text(ScenarioSource source);

/// `transport: auto` becomes `automatic`. Throws an InputError for any mistake.
Scenario load_scenario(const ScenarioSource& source, Transport automatic = Transport::automatic);

}  // namespace fabricmark
