#include "scenario/draft.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace fabricmark {

const Assignment* SettingLevel::find(const Setting& setting) const {
  for (const auto& assignment : assignments) {
    if (assignment.setting == &setting) return &assignment;
  }
  return nullptr;
}

void SettingLevel::add(Assignment assignment) {
  if (const auto* earlier = find(*assignment.setting)) {
    throw InputError(fmt::format("{}: is already set by {}; keep one of them", assignment.place,
                                 earlier->place));
  }
  assignments.push_back(std::move(assignment));
}

const Assignment* first_in(std::initializer_list<const SettingLevel*> levels,
                           const Setting& setting) {
  for (const auto* level : levels) {
    if (const auto* found = level->find(setting)) return found;
  }
  return nullptr;
}

Assignment make_assignment(const Setting& setting, const Strings& texts, const std::string& place) {
  return {&setting, at_place(place, [&] { return parse_values(setting, texts); }), place};
}

std::string unknown_key(const std::string& key, const Strings& others) {
  Strings known;
  for (const auto& setting : settings_table()) known.push_back(setting.name);
  known.insert(known.end(), others.begin(), others.end());
  const auto match = nearest(canonical_key(key), known);
  return fmt::format("unknown key \"{}\"; {}", key,
                     match ? fmt::format("did you mean \"{}\"?", *match)
                           : "`fabricmark run --help` lists the settings");
}

}  // namespace fabricmark
