#include "scenario/precedence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/error.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

const Assignment* as_written(const Draft& draft, const TestDraft& test,
                             const WorkloadDraft& workload, const Setting& setting) {
  return first_in({&workload.written, &test.written, &draft.written}, setting);
}

void refuse_flattening(const Draft& draft, const TestDraft& test, const Setting& setting) {
  const auto* flag = first_in({&test.overrides, &draft.overrides}, setting);
  if (flag == nullptr || test.workloads.size() < 2) return;
  std::vector<std::vector<Value>> values;
  for (const auto& workload : test.workloads) {
    if (workload.overrides.find(setting) != nullptr) continue;
    const auto* written = as_written(draft, test, workload, setting);
    values.push_back(written != nullptr ? written->values
                                        : std::vector{setting.field.get(default_settings())});
  }
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) return;
  const auto& example = test.workloads.back().name;
  throw InputError(
      fmt::format("{}: would give one {} to the workloads of test \"{}\", which differ in it; use "
                  "--set {}.{}={}",
                  flag->place, setting.name, test.name, example.empty() ? "NAME" : example,
                  setting.name, format_value(setting, flag->values[0])));
}

/// `duration` and `iterations` are two ways to say one thing, so the stronger level decides.
bool duration_beats_iterations(const Draft& draft, const TestDraft& test) {
  for (const SettingLevel* level :
       {&test.overrides, &draft.overrides, &test.written, &draft.written}) {
    const auto* duration = level->find(*find_setting("duration"));
    const auto* iterations = level->find(*find_setting("iterations"));
    if (iterations == nullptr && duration == nullptr) continue;
    if (iterations != nullptr && duration != nullptr &&
        std::count(iterations->values.begin(), iterations->values.end(), Value()) == 0) {
      throw InputError(fmt::format("{}: {} sets the window's length too; keep one of them",
                                   iterations->place, duration->place));
    }
    return iterations == nullptr;
  }
  return false;
}

/// A flag for all tests does not turn an optional test of NCCL or of GPU copies into another test.
/// Returns why that test is skipped instead, or nothing.
std::string why_ruled_out(const Draft& draft, const TestDraft& test, const Assignment& winner,
                          const Assignment* written) {
  if (winner.setting->name != "transport" || &winner != draft.overrides.find(*winner.setting) ||
      written == nullptr || !is_written_as_optional(draft, test))
    return "";
  for (const Value& value : written->values) {
    AllSettings all;
    written->setting->field.set(all, value);
    if (has_flows(all.workload.transport) || std::ranges::count(winner.values, value) > 0)
      return "";
  }
  return fmt::format("{}: leaves out {}, which this optional test is for", winner.place,
                     format_value(*written->setting, written->values[0]));
}

}  // namespace

bool is_written_as_optional(const Draft& draft, const TestDraft& test) {
  const auto* written = first_in({&test.written, &draft.written}, *find_setting("optional"));
  return written != nullptr &&
         first_in({&test.overrides, &draft.overrides}, *written->setting) == nullptr &&
         written->values == std::vector<Value>{true};
}

ResolvedTest resolve(const Draft& draft, const TestDraft& test) {
  ResolvedTest resolved;
  resolved.winners.resize(test.workloads.size());
  for (const auto& workload : test.workloads) {
    const bool anonymous = workload.name.empty() && test.workloads.size() > 1;
    resolved.workload_names.push_back(
        anonymous ? fmt::format("workload{}", resolved.workload_names.size()) : workload.name);
  }
  auto& axes = resolved.axes;
  for (const auto& setting : settings_table()) {
    if (setting.field.scope == Scope::run) continue;
    if (setting.name == "iterations" && duration_beats_iterations(draft, test)) continue;
    refuse_flattening(draft, test, setting);
    for (std::size_t index = 0; index < test.workloads.size(); ++index) {
      const auto& workload = test.workloads[index];
      const auto* winner =
          first_in({&workload.overrides, &test.overrides, &draft.overrides}, setting);
      const auto* written = as_written(draft, test, workload, setting);
      if (winner == nullptr) winner = written;
      if (winner == nullptr) continue;
      if (auto reason = why_ruled_out(draft, test, *winner, written); !reason.empty()) {
        resolved.skip_reason = std::move(reason);
        winner = written;
      }
      resolved.winners[index].push_back(winner);
      const auto is_winner = [&](const Axis& axis) { return axis.assignment == winner; };
      if (winner->values.size() < 2 || std::any_of(axes.begin(), axes.end(), is_winner)) continue;
      const bool own = test.workloads.size() > 1 &&
                       winner == first_in({&workload.overrides, &workload.written}, setting);
      axes.push_back(
          {winner, (own ? resolved.workload_names[index] + "." : "") + setting.name, axes.size()});
    }
  }
  return resolved;
}

}  // namespace fabricmark
