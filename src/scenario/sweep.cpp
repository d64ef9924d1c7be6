#include "scenario/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/error.hpp"
#include "patterns/pattern.hpp"
#include "scenario/device_lists.hpp"
#include "scenario/studies.hpp"
#include "settings/legality.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

/// A sweep. Workloads that inherit it share it, and so move through it together.
struct Axis {
  const Assignment* assignment;
  /// KEY, or WORKLOAD.KEY for a sweep of one workload's own.
  std::string label;
  /// Zipped axes share a wheel.
  std::size_t wheel;
};

/// One test's levels, resolved.
struct Resolved {
  /// For each workload, the assignment that wins for each setting that has one.
  std::vector<std::vector<const Assignment*>> winners;
  Strings workload_names;
  std::vector<Axis> axes;
  /// Why a flag leaves nothing of the test; empty if none does.
  std::string skip_reason;
};

const Assignment* first_in(std::initializer_list<const SettingLevel*> layers,
                           const Setting& setting) {
  for (const auto* layer : layers) {
    if (const auto* found = layer->find(setting)) return found;
  }
  return nullptr;
}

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
  for (const SettingLevel* layer :
       {&test.overrides, &draft.overrides, &test.written, &draft.written}) {
    const auto* duration = layer->find(*find_setting("duration"));
    const auto* iterations = layer->find(*find_setting("iterations"));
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

bool is_written_as_optional(const Draft& draft, const TestDraft& test) {
  const auto* written = first_in({&test.written, &draft.written}, *find_setting("optional"));
  return written != nullptr &&
         first_in({&test.overrides, &draft.overrides}, *written->setting) == nullptr &&
         written->values == std::vector<Value>{true};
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

Resolved resolve(const Draft& draft, const TestDraft& test) {
  Resolved resolved;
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

/// Puts the zip's axes on one wheel. Returns the first key that names no axis, if any.
std::optional<std::string> apply_zip(std::vector<Axis>& axes, const Zip& zip) {
  if (zip.keys.size() < 2) {
    throw InputError(zip.place + ": needs two or more swept keys, such as size and depth");
  }
  std::vector<const Axis*> zipped;
  for (const auto& key : zip.keys) {
    const auto dot = key.rfind('.') + 1;
    const auto* setting = find_setting(key.substr(dot));
    if (setting == nullptr) throw InputError(zip.place + ": " + unknown_key(key.substr(dot), {}));
    const auto axis = std::find_if(axes.begin(), axes.end(), [&](const Axis& each) {
      return each.label == key.substr(0, dot) + setting->name;
    });
    if (axis == axes.end()) return key;
    zipped.push_back(&*axis);
  }
  std::set<std::size_t> wheels;
  for (const auto* axis : zipped) {
    const auto length = axis->assignment->values.size();
    const auto expected = zipped[0]->assignment->values.size();
    if (length != expected) {
      throw InputError(fmt::format("{}: {} has {} values but {} has {}; make them equally long",
                                   zip.place, zipped[0]->label, expected, axis->label, length));
    }
    wheels.insert(axis->wheel);
  }
  for (auto& axis : axes) {
    if (wheels.contains(axis.wheel)) axis.wheel = *wheels.begin();
  }
  return std::nullopt;
}

bool sets(const std::vector<const Assignment*>& winners, std::string_view name) {
  return std::ranges::any_of(winners,
                             [&](const Assignment* each) { return each->setting->name == name; });
}

InputError not_swept(const Zip& zip, const std::string& key) {
  return InputError(fmt::format(
      "{}: \"{}\" is not swept beside the other keys; give it a list of values, or take it out",
      zip.place, key));
}

/// An optional test that a flag has put on sockets is no mistake, and needs no place or remedy.
void explain_sockets(std::span<Case> cases) {
  for (Case& each : cases) {
    for (const Workload& workload : each.workloads) {
      const TransportInfo& transport = transport_info(workload.settings.transport);
      if (each.skipped() && transport.traffic == Traffic::flows && !transport.takes_gpu_memory &&
          needs_gpu(workload.settings))
        each.skip_reason =
            fmt::format("GPU memory needs RDMA, and this run is over {}", transport.label);
    }
  }
}

class Expander {
 public:
  Expander(const Draft& draft, Transport automatic) : draft_(draft), automatic_(automatic) {}

  Scenario expand() {
    scenario_.warnings = draft_.notes;
    read_run_settings();
    for (const auto& test : draft_.tests) {
      const auto cases = expand_test(test);
      if (std::ranges::all_of(cases, &Case::skipped) && !is_excused(test))
        throw InputError(cases[0].skip_reason);
      if (is_written_as_optional(draft_, test))
        explain_sockets(std::span(scenario_.cases).last(cases.size()));
    }
    if (std::ranges::all_of(scenario_.cases, &Case::skipped))
      throw InputError(scenario_.cases.at(0).skip_reason);
    for (const auto& [zip, key] : unmatched_zips_) {
      if (!matched_zips_.contains(zip)) throw not_swept(*zip, key);
    }
    for (const auto* assignment : unjudged_) {
      if (effective_.insert(assignment->origin()).second)
        scenario_.warnings.push_back(assignment->place +
                                     " has no effect, since expect is not auto");
    }
    for (const auto& [assignment, effect] : idle_) {
      if (!effective_.insert(assignment->origin()).second) continue;
      const std::string why(effect.why_not);
      if (effect.is_mistake) throw InputError(assignment->place + ": has no effect" + why);
      scenario_.warnings.push_back(assignment->place + " has no effect" + why);
    }
    std::ranges::move(add_baselines(scenario_.cases), std::back_inserter(scenario_.warnings));
    if (scenario_.run.preflight) add_preflight();
    find_comparisons(scenario_.cases);
    std::sort(scenario_.warnings.begin(), scenario_.warnings.end());
    return std::move(scenario_);
  }

 private:
  void add_preflight() {
    const Transport first = scenario_.cases[0].workloads[0].settings.transport;
    const Draft reachability = reachability_draft(draft_, transport_info(first).preflight);
    auto cases = Expander(reachability, automatic_).expand().cases;
    const auto added = static_cast<std::int32_t>(cases.size());
    if (scenario_.run.preflight_only) scenario_.cases.clear();
    for (Case& each : scenario_.cases) {
      each.test_number += reachability.tests.size();
      if (each.baseline) *each.baseline += added;
      cases.push_back(std::move(each));
    }
    scenario_.cases = std::move(cases);
  }

  void read_run_settings() {
    AllSettings all = defaults_;
    for (const auto& setting : settings_table()) {
      const auto* winner = first_in({&draft_.overrides, &draft_.written}, setting);
      if (setting.field.scope != Scope::run || winner == nullptr) continue;
      Value value = winner->values[0];
      const auto* written = draft_.written.find(setting);
      if (setting.kind == Kind::mapping && written != nullptr) {
        const auto& pairs = std::get<StringMap>(written->values[0]);
        std::get<StringMap>(value).insert(pairs.begin(), pairs.end());
      }
      setting.field.set(all, value);
      scenario_.origins.note(setting.name, winner->place);
    }
    std::set<std::string> seen;
    for (const auto& host : all.run.hosts) {
      if (!seen.insert(host).second) {
        throw InputError(fmt::format("{}: names {} twice; list each host once",
                                     scenario_.origins.of("hosts"), host));
      }
    }
    if (all.run.resume && all.run.output.empty())
      throw InputError(scenario_.origins.of("resume") +
                       ": needs the file to continue; name it with --output");
    scenario_.run = all.run;
    scenario_.run.preflight = all.run.preflight || all.run.preflight_only;
    check_devices(scenario_);
  }

  /// `optional` excuses what the flags for all tests do to a test, and no mistake in the test.
  bool is_excused(const TestDraft& test) const {
    if (!is_written_as_optional(draft_, test)) return false;
    const Draft unflagged{.written = draft_.written, .zips = draft_.zips, .tests = {test}};
    Expander trial(unflagged, automatic_);
    return !std::ranges::all_of(trial.expand_test(unflagged.tests[0]), &Case::skipped);
  }

  /// Returns the cases that it adds.
  std::span<const Case> expand_test(const TestDraft& test) {
    Resolved resolved = resolve(draft_, test);
    for (const auto& zip : test.zips) {
      if (const auto key = apply_zip(resolved.axes, zip)) throw not_swept(zip, *key);
    }
    for (const auto& zip : draft_.zips) {
      if (const auto key = apply_zip(resolved.axes, zip)) {
        unmatched_zips_.emplace(&zip, *key);
      } else {
        matched_zips_.insert(&zip);
      }
    }
    std::map<std::size_t, std::int64_t> wheel_lengths;
    for (const auto& axis : resolved.axes)
      wheel_lengths[axis.wheel] = std::ssize(axis.assignment->values);
    std::int64_t points = 1;
    for (const auto& [wheel, length] : wheel_lengths)
      points = std::min(points * length, most_cases + 1);
    if (std::ssize(scenario_.cases) + points > most_cases) {
      throw InputError(fmt::format(
          "{}: makes more than {} cases; shorten or zip the sweeps, or split the scenario",
          resolved.axes.empty() ? "tests" : resolved.axes.back().assignment->place, most_cases));
    }
    // Sweeping `senders` beside `pattern`, for one, repeats the patterns that have no senders.
    const auto first = std::ssize(scenario_.cases);
    std::set<std::string> seen;
    for (std::int64_t point = 0; point < points; ++point) {
      std::map<const Assignment*, std::size_t> positions;
      std::int64_t stride = points;
      for (const auto& [wheel, length] : wheel_lengths) {
        stride /= length;
        for (const auto& axis : resolved.axes) {
          if (axis.wheel == wheel) positions[axis.assignment] = point / stride % length;
        }
      }
      Case made = make_case(test, resolved, positions);
      if (seen.insert(identity_of(made)).second) add_case(std::move(made));
    }
    return std::span(scenario_.cases).subspan(first);
  }

  Case make_case(const TestDraft& test, const Resolved& resolved,
                 std::map<const Assignment*, std::size_t>& positions) {
    Case made;
    made.skip_reason = resolved.skip_reason;
    made.test_number = &test - draft_.tests.data();
    std::set<const Assignment*> used;
    Strings patterns;
    for (std::size_t index = 0; index < resolved.winners.size(); ++index) {
      AllSettings all = defaults_;
      for (const auto* winner : resolved.winners[index]) {
        winner->setting->field.set(all, winner->values[positions[winner]]);
      }
      auto& settings = all.workload;
      if (settings.transport == Transport::automatic) settings.transport = automatic_;
      if (settings.pattern.rails == Rails::automatic)
        settings.pattern.rails = pattern_kind(settings.pattern.name).default_rails;
      if (const TransportInfo& info = transport_info(settings.transport);
          info.traffic == Traffic::collectives && !sets(resolved.winners[index], "op"))
        settings.op = sets(resolved.winners[index], "pattern") ? Operation::send : info.default_op;
      const SettingOrigins origins = drop_idle_settings(all, resolved.winners[index], used);
      settings.forces_per_operation_loop =
          std::ranges::any_of(resolved.winners[index], [&](const Assignment* each) {
            const auto& name = each->setting->name;
            return each->values.size() > 1 && (name == "working_set" || name == "region_per_qp") &&
                   origins.given(name);
          });
      fit_defaults(settings, origins);
      check_placement(all.window, origins);
      check_limits(settings.limits, origins);
      if (all.window.iterations) all.window.warmup = all.window.cooldown = 0;
      const auto& name = resolved.workload_names[index];
      made.window = all.window;
      made.workloads.push_back({name.empty() ? pattern_name(settings) : name, settings, origins});
      if (!made.skipped()) made.skip_reason = why_illegal(made.window, made.workloads.back());
      patterns.push_back(pattern_name(settings));
    }
    if (!made.skipped()) made.skip_reason = why_illegal_together(made.workloads);
    if (!made.skipped() && made.window.blame == true && made.workloads.size() > 1)
      made.skip_reason = made.workloads[0].origins.of("blame") +
                         ": needs a test of one workload, since several slow each other; remove it";
    for (const auto* assignment : used) effective_.insert(assignment->origin());
    made.name = made.test = test.name.empty() ? join(patterns, "+") : test.name;
    for (const auto& [assignment, label, wheel] : resolved.axes) {
      if (!used.contains(assignment) || (test.name.empty() && label == "pattern")) continue;
      made.name += fmt::format(
          " {}={}", label,
          format_value(*assignment->setting, assignment->values[positions[assignment]]));
    }
    return made;
  }

  /// Puts back the default of each that has no effect, and returns the places of the others.
  SettingOrigins drop_idle_settings(AllSettings& all, const std::vector<const Assignment*>& winners,
                                    std::set<const Assignment*>& used) {
    SettingOrigins origins;
    for (const auto* winner : winners) {
      const Setting& setting = *winner->setting;
      if (setting.is_expectation && all.workload.limits.expect != Expect::automatic) {
        setting.field.set(all, setting.field.get(defaults_));
        unjudged_.insert(winner);
      } else if (const Effect effect = effect_of(setting, all); effect.applies) {
        origins.note(setting.name, winner->place);
        used.insert(winner);
      } else {
        setting.field.set(all, setting.field.get(defaults_));
        if (!winner->implied) idle_.emplace(winner, effect);
      }
    }
    return origins;
  }

  /// Unnamed tests of one pattern would share a name.
  void add_case(Case made) {
    if (const int uses = ++name_uses_[made.name]; uses > 1) made.name += fmt::format(" ({})", uses);
    scenario_.cases.push_back(std::move(made));
  }

  const Draft& draft_;
  Transport automatic_;
  AllSettings defaults_ = default_settings();
  Scenario scenario_;
  std::map<std::string, int> name_uses_;
  // A setting or a zip may pass some tests by, but one that touches none is a mistake.
  std::set<Assignment::Origin> effective_;
  std::map<const Assignment*, Effect> idle_;
  std::set<const Assignment*> unjudged_;
  std::set<const Zip*> matched_zips_;
  std::map<const Zip*, std::string> unmatched_zips_;
};

}  // namespace

Scenario expand(const Draft& draft, Transport automatic) {
  return Expander(draft, automatic).expand();
}

}  // namespace fabricmark
