#include "scenario/draft.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

Value concatenate(const std::vector<Value>& parts) {
  Strings all;
  for (const auto& part : parts) {
    const auto& names = std::get<Strings>(part);
    all.insert(all.end(), names.begin(), names.end());
  }
  return all;
}

Value merge_pairs(const std::vector<Value>& parts) {
  StringMap all;
  for (const auto& part : parts) {
    for (const auto& pair : std::get<StringMap>(part)) {
      if (!all.insert(pair).second) {
        throw InputError(fmt::format("\"{}\" is given twice; keep one", pair.first));
      }
    }
  }
  return all;
}

std::vector<Value> parse_list(const Setting& setting, const Strings& texts) {
  std::vector<Value> values;
  NameBudget budget;
  for (const auto& text : texts) {
    for (auto& value : parse_values(setting, text)) values.push_back(std::move(value));
    if (setting.kind == Kind::names) budget.spend(std::ssize(std::get<Strings>(values.back())));
    if (setting.kind == Kind::endpoints) budget.spend(count_names(text));
  }
  if (setting.kind == Kind::mapping) return {merge_pairs(values)};
  if (values.empty()) throw InputError("the list is empty; give a value, or leave the key out");
  if (setting.is_list()) return {concatenate(values)};
  if (values.size() > 1 && !setting.sweeps()) {
    throw InputError("holds for the whole run and cannot be swept; give one value");
  }
  return values;
}

}  // namespace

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

Assignment make_assignment(const Setting& setting, const Strings& texts, const std::string& place) {
  return {&setting, at_place(place, [&] { return parse_list(setting, texts); }), place};
}

std::string unknown_key(const std::string& key, const Strings& others) {
  Strings known = setting_names();
  known.insert(known.end(), others.begin(), others.end());
  const auto match = nearest(canonical_key(key), known);
  return fmt::format("unknown key \"{}\"; {}", key,
                     match ? fmt::format("did you mean \"{}\"?", *match)
                           : "`fabricmark run --help` lists the settings");
}

}  // namespace fabricmark
