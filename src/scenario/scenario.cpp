#include "scenario/scenario.hpp"

#include "scenario/shipped.hpp"
#include "scenario/sweep.hpp"
#include "text/json_document.hpp"

namespace fabricmark {

ScenarioSource with_text(ScenarioSource source) {
  if (source.path.empty()) return source;
  source.path = locate_scenario(source.path);
  source.text = read_text_file(source.path);
  return source;
}

Scenario load_scenario(const ScenarioSource& source, Transport automatic) {
  Draft draft = read_draft(source.path, source.text);
  if (const auto folder = shipped_folder();
      !folder.empty() && source.path.starts_with(folder + "/"))
    draft.notes.push_back("the scenario is the shipped " + source.path.substr(folder.size() + 1));
  apply_flags(draft, source.flags);
  return expand(draft, automatic);
}

}  // namespace fabricmark
