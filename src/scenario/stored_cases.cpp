#include "scenario/stored_cases.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "settings/legality.hpp"
#include "settings/settings_record.hpp"

namespace fabricmark {
namespace {

template <class Entry>
Entry& named(std::vector<Entry>& entries, const std::string& name) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  return found != entries.end() ? *found : entries.emplace_back(Entry{.name = name});
}

/// The file calls a workload that had no name after its pattern. That name must not take the limits
/// of a test that has it too, as it did not in the run.
WorkloadDraft& workload_of(Draft& draft, const RunHeader& header, const WorkloadRecord& record) {
  const bool yields = record.name == record.pattern &&
                      std::ranges::count(draft.tests, record.name, &TestDraft::name) > 0;
  return named(named(draft.tests, header.cases.at(record.case_id).test).workloads,
               yields ? "" : record.name);
}

}  // namespace

bool can_be_rejudged(const Setting& setting) {
  return setting.name == "expect" ||
         (setting.is_expectation && setting.field.scope == Scope::workload);
}

std::vector<Case> stored_cases(const RunHeader& header, const std::vector<FlagValue>& flags) {
  Draft draft;
  for (const CaseRecord& record : header.cases) named(draft.tests, record.test);
  for (const WorkloadRecord& record : header.workloads) workload_of(draft, header, record);
  apply_flags(draft, flags);

  std::vector<Case> cases(header.cases.size());
  std::map<Assignment::Origin, std::string_view> idle;
  std::set<Assignment::Origin> used;
  for (const WorkloadRecord& record : header.workloads) {
    AllSettings all = read_settings_record(record.settings);
    all.window.has_only_jobs = header.cases.at(record.case_id).has_only_jobs;
    if (all.window.has_only_jobs) all.window.warmup = all.window.cooldown = 0;
    SettingOrigins origins;
    const bool only_has_to_work = all.workload.limits.expect == Expect::works;
    TestDraft& test = named(draft.tests, header.cases[record.case_id].test);
    for (const SettingLevel* level :
         {&draft.overrides, &test.overrides, &workload_of(draft, header, record).overrides}) {
      for (const Assignment& given : level->assignments) {
        if (!can_be_rejudged(*given.setting) || given.values.size() > 1)
          throw InputError(given.place +
                           ": a stored run takes only the keys of expect, with one value each");
        const Applicability effect = effect_of(*given.setting, all);
        const bool applies =
            effect.applies && (given.setting->precondition != Precondition::victim ||
                               header.cases[record.case_id].baseline);
        if (applies) used.insert(given.origin());
        if (!applies) idle.emplace(given.origin(), effect.why_not);
        // A limit for all tests is not meant for the preflight's four messages.
        if (only_has_to_work && level == &draft.overrides) continue;
        if (applies) given.setting->field.set(all, given.values[0]);
        origins.note(given.setting->name, given.place);
      }
    }
    check_limits(all.workload.limits, origins);
    cases[record.case_id].window = all.window;
    cases[record.case_id].workloads.push_back({record.name, all.workload, origins});
  }
  for (const auto& [origin, why] : idle) {
    if (!used.contains(origin))
      throw InputError(origin.first + ": has no effect" + std::string(why));
  }
  return cases;
}

}  // namespace fabricmark
