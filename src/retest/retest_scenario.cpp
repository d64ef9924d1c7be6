#include "retest/retest_scenario.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "scenario/host_list.hpp"

namespace fabricmark {
namespace {

constexpr auto settings_of_a_retest = std::to_array<std::string_view>(
    {"output", "force", "resume", "hosts", "host_file", "exclude", "devices", "topology",
     "launcher", "launcher_args", "launch_timeout", "rank_timeout", "env", "description", "labels",
     "progress"});

StringMap with_pairs(StringMap stored, const StringMap& given) {
  for (const auto& [name, value] : given) stored[name] = value;
  return stored;
}

Strings variables_for(const FirstRun& first, const RunSettings& given) {
  for (const auto& [name, value] : first.settings().env) {
    if (value.find("***") == std::string::npos || given.env.contains(name)) continue;
    throw InputError(
        fmt::format("{0}: does not keep the secret in {1}; give the variable again with --env",
                    first.path(), name));
  }
  return format_entries(with_pairs(first.settings().env, given.env));
}

}  // namespace

bool concerns_retest(const Setting& setting) {
  return std::ranges::count(settings_of_a_retest, setting.name) > 0;
}

ScenarioSource retest_scenario(const FirstRun& first, ScenarioSource stored,
                               const ParsedScenario& given, const Strings& hosts,
                               const StringMap& names) {
  ScenarioSource source = std::move(stored);
  source.text = first.header().info.scenario;
  source.path = source.text.empty() ? "" : "the scenario in " + first.path();

  const auto for_launcher = [&](Strings entries, bool are_devices) {
    for (auto& entry : entries) {
      const auto end = are_devices ? entry.find('/') : entry.size();
      const auto name = end == std::string::npos ? names.end() : names.find(entry.substr(0, end));
      if (name != names.end()) entry.replace(0, end, name->second);
    }
    return entries;
  };
  const Strings devices = for_launcher(first.devices_for(hosts), true);
  source.replace_flags("devices", devices.empty() ? Strings() : Strings{join(devices, ",")});
  source.replace_flags("progress", {});
  // The scenario's text may say otherwise.
  for (const char* name : {"force", "resume"}) source.replace_flags(name, {"false"});
  source.replace_flags("acceptance", {"true"});
  source.replace_flags("discover", {first.settings().discovers() ? "true" : "false"});

  std::map<std::string, Strings> own;
  for (const FlagValue& flag : given.source().flags) own[flag.name].push_back(flag.text);
  for (const auto& [name, texts] : own) source.replace_flags(name, texts);
  for (const char* name :
       {"host_file", "exclude", "absent", "unconfirmed", "perftest_output", "perftest_json"})
    source.replace_flags(name, {});
  source.replace_flags("hosts", {fold_in_order(for_launcher(hosts, false))});
  source.replace_flags("env", variables_for(first, given.run()));
  source.replace_flags("labels",
                       format_entries(with_pairs(first.settings().labels, given.run().labels)));
  return source;
}

}  // namespace fabricmark
