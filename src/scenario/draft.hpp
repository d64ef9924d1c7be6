#pragma once

// A scenario as it was written, before its sweeps are expanded.

#include <vector>

#include "settings/setting.hpp"

namespace fabricmark {

struct Assignment {
  const Setting* setting{};
  /// More than one is a sweep.
  std::vector<Value> values;
  std::string place;
  /// Nobody wrote it, so it is no mistake if it has no effect.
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
  /// What the user should know about how it was read.
  Strings notes;
};

/// Parses `texts` as one list: a sweep, or the parts of a many-valued setting.
Assignment make_assignment(const Setting& setting, const Strings& texts, const std::string& place);

/// The message for a key that is neither a setting nor one of `others`.
std::string unknown_key(const std::string& key, const Strings& others);

/// An empty `path` gives one test with nothing set.
Draft read_draft(const std::string& path, const std::string& text);

struct FlagValue {
  /// A setting's name, "set" or "zip".
  std::string name;
  std::string text;

  static auto members(auto& self) { return std::tie(self.name, self.text); }
};

void apply_flags(Draft& draft, const std::vector<FlagValue>& flags);

}  // namespace fabricmark
