#include "scenario/studies.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/columns.hpp"

#include <set>
#include "scenario/sweep.hpp"
#include "settings/legality.hpp"
#include "settings/settings_record.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

constexpr auto addressing = std::to_array<std::string_view>(
    {"mtu", "gid_index", "gid_subnet", "pkey", "service_level", "traffic_class", "dscp", "ecn",
     "connect", "qp_timeout", "retries", "flow_timeout", "data_ports", "retests", "counters",
     "dpdk_driver"});

void set(SettingLevel& level, const char* key, std::string_view value) {
  level.add(make_assignment(*find_setting(key), {std::string(value)}, "the preflight"));
}

/// One packet, and then more than a window of them, since a switch's MTU shows in no setting.
TestDraft reach(const std::string& name, const char* size) {
  TestDraft test{.name = name};
  test.workloads.resize(1);
  set(test.written, "size", size);
  return test;
}

/// The tests of reachability address hosts as the test `first` of `draft` does.
Draft reachability_draft(const Draft& draft, const TestDraft& first, Transport transport) {
  Draft made;
  for (const auto name : addressing) {
    const Setting& setting = *find_setting(name);
    const auto* given = first_in(
        {&draft.overrides, &first.workloads[0].written, &first.written, &draft.written}, setting);
    if (given != nullptr) made.overrides.add({&setting, {given->values[0]}, given->place});
  }
  for (const auto& [key, value] : {std::pair("pattern", "pairs"),
                                   {"schedule", "quick"},
                                   {"expect", "works"},
                                   {"op", "send"},
                                   {"validate", "true"},
                                   {"iterations", "4"},
                                   {"depth", "1"},
                                   {"flow_timeout", "3s"}})
    set(made.written, key, value);
  set(made.written, "transport", name_of(transport));
  return made;
}

/// The first test's transport decides the first two. Some transports then get one of their own.
std::vector<Draft> reachability_drafts(const Draft& draft, const std::vector<Case>& cases) {
  const Transport first = cases[0].workloads[0].settings.transport;
  std::vector drafts{reachability_draft(draft, draft.tests[0], transport_info(first).preflight)};
  drafts[0].tests = {reach("reach with a tiny message", "16"),
                     reach("reach with many packets", "64KiB")};
  std::map<Transport, const Case*> users;
  for (const Case& each : cases) {
    for (const Workload& workload : each.workloads) {
      const Transport transport = workload.settings.transport;
      if (each.skipped() || !transport_info(transport).has_own_reach_test) continue;
      const Case*& user = users[transport];
      if (user == nullptr || (user->window.optional && !each.window.optional)) user = &each;
    }
  }
  for (const auto& [transport, user] : users) {
    Draft& own =
        drafts.emplace_back(reachability_draft(draft, draft.tests[user->test_number], transport));
    own.tests = {reach(fmt::format("reach over {}", transport_info(transport).label), "16")};
    if (user->window.optional) set(own.tests[0].written, "optional", "true");
  }
  return drafts;
}

bool processes(const Case& each) {
  return std::ranges::any_of(each.workloads,
                             [](const Workload& one) { return one.settings.process.is_set(); });
}

Case without_processing(Case each) {
  for (Workload& workload : each.workloads)
    workload.settings.process = default_settings().workload.process;
  return each;
}

/// Names a case as a sweep of `process` would, for each workload that has one in `processed`.
void name_by_process(Case& each, const Case& processed) {
  if (!processes(each)) {
    std::erase_if(each.swept, [](const auto& swept) {
      return swept.first.ends_with("process") || swept.first.ends_with("process_size");
    });
  }
  const auto shows = [&](const std::string& key) {
    return std::ranges::any_of(each.swept, [&](const auto& swept) { return swept.first == key; });
  };
  for (std::size_t index = 0; index < each.workloads.size(); ++index) {
    const Workload& workload = each.workloads[index];
    const auto key = (each.workloads.size() > 1 ? workload.name + "." : "") + "process";
    if (processed.workloads[index].settings.process.is_set() && !shows("process") && !shows(key))
      each.swept.emplace_back(key, name_of(workload.settings.process.kind));
  }
  each.name = each.test;
  for (const auto& [key, value] : each.swept) each.name += fmt::format(" {}={}", key, value);
}

}  // namespace

std::string identity_of(const Case& each) {
  std::string identity = std::to_string(each.test_number);
  for (const Workload& workload : each.workloads)
    identity += settings_record(each.window, workload.settings);
  return identity;
}

bool concerns_preflight(const Setting& setting) {
  return setting.field.scope == Scope::run || setting.name == "transport" ||
         std::ranges::find(addressing, setting.name) != addressing.end();
}

void add_preflight(const Draft& draft, Transport automatic, Scenario& scenario) {
  std::vector<Case> cases;
  std::size_t tests = 0;
  for (const Draft& reachability : reachability_drafts(draft, scenario.cases)) {
    Strings idle;
    for (Case& each : expand_sweeps(reachability, automatic, idle))
      cases.emplace_back(std::move(each)).test_number += tests;
    tests += reachability.tests.size();
  }
  const auto added = static_cast<std::int32_t>(cases.size());
  if (scenario.run.preflight_only) scenario.cases.clear();
  for (Case& each : scenario.cases) {
    each.test_number += tests;
    if (each.baseline) *each.baseline += added;
    cases.push_back(std::move(each));
  }
  scenario.cases = std::move(cases);
}

void add_unprocessed(std::vector<Case>& cases) {
  if (std::ranges::none_of(cases, processes)) return;
  std::vector<std::vector<Case>> groups;
  std::map<std::string, std::size_t> places;
  for (Case& each : cases) {
    const auto [place, is_new] =
        places.emplace(identity_of(without_processing(each)), groups.size());
    auto& group = is_new ? groups.emplace_back() : groups[place->second];
    group.insert(processes(each) ? group.end() : group.begin(), std::move(each));
  }
  cases.clear();
  for (std::vector<Case>& group : groups) {
    if (const Case& first = group[0]; processes(first) && !first.skipped() && !first.is_soak()) {
      group.insert(group.begin(), without_processing(first));
      for (Case& each : group) name_by_process(each, group[1]);
    }
    std::ranges::move(group, std::back_inserter(cases));
  }
}

Strings add_baselines(std::vector<Case>& cases) {
  std::set<std::string> idle;
  std::vector<Case> all;
  std::map<std::string, std::int32_t> baselines;
  std::map<std::string, int> in_test;
  for (Case& each : cases) {
    Case alone = each;
    std::erase_if(alone.workloads, [](const Workload& one) { return !one.settings.victim; });
    if (alone.workloads.size() == each.workloads.size()) {
      idle.insert(each.workloads[0].origins.of("victim") +
                  " has no effect, since the test has no workload that congests");
    } else if (!alone.workloads.empty() && !each.skipped()) {
      for (Workload& workload : alone.workloads) workload.settings.limits.max_impact.reset();
      fit_window_to_jobs(alone, alone.workloads[0].origins.given("duration"));
      const auto [entry, is_new] =
          baselines.emplace(identity_of(alone), static_cast<std::int32_t>(all.size()));
      if (is_new) {
        const int number = ++in_test[each.test];
        alone.name =
            each.test + ", victims alone" + (number > 1 ? fmt::format(" ({})", number) : "");
        all.push_back(std::move(alone));
      }
      each.baseline = entry->second;
    }
    all.push_back(std::move(each));
  }
  cases = std::move(all);
  return {idle.begin(), idle.end()};
}

void find_comparisons(std::vector<Case>& cases) {
  const auto placement_of = [](auto& each) {
    return std::tie(each.window.numa, each.window.src_numa, each.window.dst_numa);
  };
  for (std::size_t id = 1; id < cases.size(); ++id) {
    Case& before = cases[id - 1];
    if (before.is_soak() ||
        (placement_of(before) == placement_of(cases[id]) && !processes(cases[id])))
      continue;
    Case placed_alike = without_processing(cases[id]);
    placement_of(placed_alike) = placement_of(before);
    if (identity_of(placed_alike) != identity_of(without_processing(before))) continue;
    if (!before.comparison) before.comparison = static_cast<std::int32_t>(id - 1);
    cases[id].comparison = before.comparison;
  }
}

}  // namespace fabricmark
