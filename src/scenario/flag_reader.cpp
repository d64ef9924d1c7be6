#include <fmt/core.h>

#include <algorithm>
#include "base/error.hpp"
#include "scenario/draft.hpp"

namespace fabricmark {
namespace {

/// On a command line, commas make the list.
Assignment read_flag(const Setting& setting, const Strings& texts, const std::string& place) {
  if (setting.kind == Kind::mix || setting.kind == Kind::flows)
    return make_assignment(setting, split(join(texts, ","), ','), place);
  if (!setting.sweeps()) return make_assignment(setting, texts, place);
  if (texts.size() > 1) {
    throw InputError(fmt::format("{}: is given {} times; give it once, or sweep with {} {}", place,
                                 texts.size(), place, join(texts, ",")));
  }
  return make_assignment(setting, split(texts[0], ','), place);
}

/// The override levels of the workloads and tests called `owner`.
std::vector<SettingLevel*> levels_named(Draft& draft, const std::string& owner,
                                        const Setting& setting) {
  std::vector<SettingLevel*> levels;
  Strings names;
  const auto offer = [&](const std::string& name, SettingLevel& level, Scope scope) {
    if (name.empty()) return;
    names.push_back(name);
    if (name != owner) return;
    if (!setting.may_stand_at(scope)) {
      throw InputError(fmt::format("{} cannot be set for \"{}\" alone; use {}", setting.name, owner,
                                   flag_of(setting.name)));
    }
    levels.push_back(&level);
  };
  for (auto& test : draft.tests) {
    offer(test.name, test.overrides, Scope::test);
    if (test.name == owner) continue;
    for (auto& workload : test.workloads) offer(workload.name, workload.overrides, Scope::workload);
  }
  if (levels.empty()) {
    throw InputError(
        fmt::format("no test or workload is named \"{}\"; {}", owner,
                    names.empty() ? "give it a \"name\" in the scenario" : suggest(owner, names)));
  }
  return levels;
}

void apply_set(Draft& draft, const std::string& text) {
  const auto equals = text.find('=');
  const auto target = text.substr(0, equals);
  const auto place = "--set " + target;
  if (equals == std::string::npos) {
    throw InputError(place + ": has no value; write it like --set incast.size=64KiB");
  }
  const auto dot = target.rfind('.');
  const auto key = target.substr(dot + 1);
  const auto* setting = find_setting(key);
  if (setting == nullptr) throw InputError(place + ": " + unknown_key(key, {}));
  const auto assignment = read_flag(*setting, {text.substr(equals + 1)}, place);
  if (dot == std::string::npos) return draft.overrides.add(assignment);
  for (auto* level :
       at_place(place, [&] { return levels_named(draft, target.substr(0, dot), *setting); })) {
    level->add(assignment);
  }
}

}  // namespace

void apply_flags(Draft& draft, const std::vector<FlagValue>& flags) {
  for (const auto& setting : settings_table()) {
    Strings texts;
    for (const auto& flag : flags) {
      if (flag.name == setting.name) texts.push_back(flag.text);
    }
    if (!texts.empty()) draft.overrides.add(read_flag(setting, texts, flag_of(setting.name)));
  }
  for (const auto& flag : flags) {
    if (flag.name == "set") apply_set(draft, flag.text);
    if (flag.name == "zip") draft.zips.push_back({split(flag.text, ','), "--zip"});
  }
  // A limit that is given as a flag holds even where the file expects nothing.
  const Setting& expect = *find_setting("expect");
  const auto& given = draft.overrides.assignments;
  const auto limit = std::ranges::find_if(given, [](const Assignment& each) {
    return each.setting->is_expectation && each.setting->field.scope == Scope::workload;
  });
  if (limit != given.end() && draft.overrides.find(expect) == nullptr)
    draft.overrides.add(make_assignment(expect, {"auto"}, limit->place));
}

}  // namespace fabricmark
