#include "scenario/scenario.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>

#include "base/error.hpp"
#include "scenario/device_lists.hpp"
#include "scenario/host_file.hpp"
#include "scenario/host_list.hpp"
#include "scenario/shipped.hpp"
#include "scenario/studies.hpp"
#include "scenario/sweep.hpp"
#include "text/text_file.hpp"

namespace fabricmark {
namespace {

Draft parse_source(const ScenarioSource& source) {
  Draft draft = read_draft(source.path, source.text);
  if (const auto folder = shipped_folder();
      !folder.empty() && source.path.starts_with(folder + "/"))
    draft.notes.push_back("the scenario is the shipped " + source.path.substr(folder.size() + 1));
  apply_flags(draft, source.flags);
  return draft;
}

/// Returns a scenario without cases. A mapping has the pairs of both the flags and the file.
Scenario run_settings_of(const Draft& draft) {
  AllSettings all = default_settings();
  SettingOrigins origins;
  for (const auto& setting : settings_table()) {
    const auto* winner = first_in({&draft.overrides, &draft.written}, setting);
    if (setting.field.scope != Scope::run || winner == nullptr) continue;
    Value value = winner->values[0];
    const auto* written = draft.written.find(setting);
    if (setting.kind == Kind::mapping && written != nullptr) {
      const auto& pairs = std::get<StringMap>(written->values[0]);
      std::get<StringMap>(value).insert(pairs.begin(), pairs.end());
    }
    setting.field.set(all, value);
    origins.note(setting.name, winner->place);
  }
  all.run.preflight = all.run.preflight || all.run.preflight_only;
  return {all.run, origins, {}, {}};
}

/// Throws an InputError for a mistake, and returns the warnings.
Strings check_run_settings(const RunSettings& run, const SettingOrigins& origins) {
  std::set<std::string> seen;
  for (const auto& host : run.hosts) {
    if (seen.insert(host).second) continue;
    throw InputError(
        fmt::format("{}: names {} twice; list each host once", origins.of("hosts"), host));
  }
  if (run.resume && run.output.empty())
    throw InputError(origins.of("resume") + ": needs the file to continue; name it with --output");
  return check_devices(run, origins.of("devices"));
}

/// Gives the run's settings in `scenario` the cases and warnings of `draft`.
Scenario with_cases(Scenario scenario, const Draft& draft, Transport automatic) {
  Strings& warnings = scenario.warnings = check_run_settings(scenario.run, scenario.origins);
  std::ranges::copy(draft.notes, std::back_inserter(warnings));
  scenario.cases = expand_sweeps(draft, automatic, warnings);
  add_unprocessed(scenario.cases);
  std::ranges::move(add_baselines(scenario.cases), std::back_inserter(warnings));
  if (scenario.run.preflight) add_preflight(draft, automatic, scenario);
  find_comparisons(scenario.cases);
  std::ranges::sort(warnings);
  return scenario;
}

}  // namespace

void ScenarioSource::replace_flags(const std::string& setting, const Strings& texts) {
  std::erase_if(flags, [&](const FlagValue& flag) {
    const auto key = flag.name == "set" ? flag.text.substr(0, flag.text.find('=')) : flag.name;
    return find_setting(key) == find_setting(setting);
  });
  for (const auto& each : texts) flags.push_back({setting, each});
}

ScenarioSource with_text(ScenarioSource source) {
  if (source.path.empty() || !source.text.empty()) return source;
  source.path = locate_scenario(source.path);
  source.text = read_text_file(source.path);
  return source;
}

Scenario load_scenario(const ScenarioSource& source, Transport automatic) {
  const Draft draft = parse_source(source);
  return with_cases(run_settings_of(draft), draft, automatic);
}

ParsedScenario::ParsedScenario(ScenarioSource source)
    : source_(std::move(source)),
      draft_(parse_source(source_)),
      scenario_(with_cases(run_settings_of(draft_), draft_, Transport::automatic)) {}

Scenario ParsedScenario::expand(Transport automatic) const {
  return with_cases({scenario_.run, scenario_.origins, {}, {}}, draft_, automatic);
}

void ParsedScenario::read_host_file() {
  const std::string path = run().host_file;
  if (path.empty()) return;
  const auto place = scenario_.origins.of("host_file");
  if (!run().hosts.empty() && draft_.has_flag("hosts") == draft_.has_flag("host_file"))
    throw InputError(fmt::format("{}: {} names hosts too; keep one of them", place,
                                 scenario_.origins.of("hosts")));
  if (draft_.has_flag("hosts")) return;
  use_hosts(
      parse_host_file(path, at_place(place, [&] { return read_text_file(path, "host file"); })));
}

void ParsedScenario::use_hosts(const Strings& hosts) {
  scenario_.run.hosts = hosts;
  if (draft_.has_flag("host_file")) scenario_.run.host_file.clear();
  source_.replace_flags("host_file", {});
  note_change("hosts", {fold_in_order(hosts)});
  check_run_settings(run(), scenario_.origins);
}

void ParsedScenario::use_own_names(const HostNames& names) {
  const auto rename_before = [&](const std::string& text, std::size_t end) {
    return names.own_name(text.substr(0, end)) + text.substr(std::min(end, text.size()));
  };
  const auto rename = [&](const std::string& setting, Strings& list) {
    const Strings written = list;
    const bool has_devices = setting == "devices";
    for (auto& entry : list) {
      const auto slash = entry.find('/');
      if (!has_devices || slash != std::string::npos) entry = rename_before(entry, slash);
    }
    if (list != written)
      note_change(setting, {has_devices ? join(list, ",") : fold_in_order(list)});
  };
  RunSettings& settings = scenario_.run;
  rename("hosts", settings.hosts);
  rename("exclude", settings.exclude);
  rename("unconfirmed", settings.unconfirmed);
  rename("devices", settings.devices);
  StringMap absent;
  for (const auto& [part, cause] : settings.absent)
    absent.emplace(rename_before(part, part.find(':')), cause);
  if (absent != settings.absent) note_change("absent", format_entries(absent));
  settings.absent = absent;
  check_run_settings(settings, scenario_.origins);
}

void ParsedScenario::resume(const std::string& path) {
  scenario_.run.output = path;
  scenario_.run.resume = true;
  note_change("output", {path});
  note_change("resume", {"true"});
}

void ParsedScenario::note_change(const std::string& setting, const Strings& texts) {
  scenario_.origins.note(setting, flag_of(setting));
  source_.replace_flags(setting, texts);
}

}  // namespace fabricmark
