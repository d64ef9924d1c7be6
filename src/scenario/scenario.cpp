#include "scenario/scenario.hpp"

#include "scenario/json_document.hpp"
#include "scenario/sweep.hpp"

namespace fabricmark {

ScenarioSource with_text(ScenarioSource source) {
  if (!source.path.empty()) source.text = read_text_file(source.path);
  return source;
}

Scenario load_scenario(const ScenarioSource& source, Transport automatic) {
  Draft draft = read_draft(source.path, source.text);
  apply_flags(draft, source.flags);
  return expand(draft, automatic);
}

}  // namespace fabricmark
