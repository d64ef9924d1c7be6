#pragma once

// A scenario as it was written, before its sweeps are expanded.

#include <vector>

#include "settings/setting.hpp"

namespace fabricmark {

/// The values that one place gives to a setting.
struct Assignment {
  const Setting* setting{};
  /// More than one value makes a sweep.
  std::vector<Value> values;
  std::string place;
  /// A reader supplied it as a default, so it is no mistake if it has no effect.
  bool implied{};

  /// A `--set` that names several tests or workloads is copied to each, and stays one assignment.
  using Origin = std::pair<std::string, const Setting*>;
  Origin origin() const { return {place, setting}; }
};

/// The settings given at one level.
struct SettingLevel {
  std::vector<Assignment> assignments;

  const Assignment* find(const Setting& setting) const;
  /// Throws an InputError if the setting is already there.
  void add(Assignment assignment);
};

/// Sweeps that advance together, each named KEY or WORKLOAD.KEY.
struct Zip {
  Strings keys;
  std::string place;
};

// At each level, `written` comes from the file and `overrides` from the flags.

struct WorkloadDraft {
  std::string name;
  SettingLevel written;
  SettingLevel overrides;
};

struct TestDraft {
  std::string name;
  SettingLevel written;
  SettingLevel overrides;
  std::vector<Zip> zips;
  std::vector<WorkloadDraft> workloads;
};

struct Draft {
  SettingLevel written;
  SettingLevel overrides;
  /// These hold for each test that sweeps all of their keys.
  std::vector<Zip> zips;
  std::vector<TestDraft> tests;
  /// These tell the user how the scenario was read.
  Strings notes;

  bool has_flag(std::string_view setting) const {
    return overrides.find(*find_setting(setting)) != nullptr;
  }
};

/// Returns the setting's assignment in the first of the levels that has one, or null.
const Assignment* first_in(std::initializer_list<const SettingLevel*> levels,
                           const Setting& setting);

/// Parses `texts` as one list: a sweep, or the parts of a many-valued setting.
Assignment make_assignment(const Setting& setting, const Strings& texts, const std::string& place);

/// Returns the message for a key that is neither a setting nor one of `others`.
std::string unknown_key(const std::string& key, const Strings& others);

/// Parses the text of a scenario file. An empty `path` gives one test with nothing set.
Draft read_draft(const std::string& path, const std::string& text);

struct FlagValue {
  /// A setting's name, "set" or "zip".
  std::string name;
  std::string text;

  static auto members(auto& self) { return std::tie(self.name, self.text); }
};

void apply_flags(Draft& draft, const std::vector<FlagValue>& flags);

}  // namespace fabricmark
