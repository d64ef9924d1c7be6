#include "scenario/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "patterns/pattern.hpp"
#include "scenario/precedence.hpp"
#include "scenario/studies.hpp"
#include "settings/legality.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

bool is_plain_with_own_regions(const WindowSettings& window, WorkloadSettings settings) {
  settings.buffers.region_per_qp = true;
  return is_plain(window, settings);
}

/// Puts the zip's axes on one dimension. Returns the first key that names no axis, if any.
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
  std::set<std::size_t> dimensions;
  for (const auto* axis : zipped) {
    const auto length = axis->assignment->values.size();
    const auto expected = zipped[0]->assignment->values.size();
    if (length != expected) {
      throw InputError(fmt::format("{}: {} has {} values but {} has {}; make them equally long",
                                   zip.place, zipped[0]->label, expected, axis->label, length));
    }
    dimensions.insert(axis->dimension);
  }
  for (auto& axis : axes) {
    if (dimensions.contains(axis.dimension)) axis.dimension = *dimensions.begin();
  }
  return std::nullopt;
}

bool sets(const std::vector<const Assignment*>& winners, std::string_view name) {
  return std::ranges::any_of(winners,
                             [&](const Assignment* each) { return each->setting->name == name; });
}

/// Says whether this case, or another of its sweep, has a `process`.
bool ever_processes(const std::vector<const Assignment*>& winners) {
  return std::ranges::any_of(winners, [](const Assignment* each) {
    return each->setting->name == "process" &&
           std::ranges::any_of(each->values, [](const Value& value) {
             return std::get<std::string>(value) != name_of(Process::none);
           });
  });
}

/// A training job has a collective on each rail, as NCCL lays out its rings.
Rails default_rails(const WorkloadSettings& settings) {
  if (settings.job.kind == JobKind::training) return Rails::same;
  return pattern_kind(settings.pattern.name).default_rails;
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

  std::vector<Case> expand(Strings& warnings) {
    for (const auto& test : draft_.tests) {
      const auto cases = expand_test(test);
      if (std::ranges::all_of(cases, &Case::skipped) && !is_excused(test))
        throw InputError(cases[0].skip_reason);
      if (is_written_as_optional(draft_, test))
        explain_sockets(std::span(cases_).last(cases.size()));
    }
    if (std::ranges::all_of(cases_, &Case::skipped)) throw InputError(cases_.at(0).skip_reason);
    for (const auto& [zip, key] : unmatched_zips_) {
      if (!matched_zips_.contains(zip)) throw not_swept(*zip, key);
    }
    for (const auto* assignment : unjudged_) {
      if (effective_.insert(assignment->origin()).second)
        warnings.push_back(assignment->place + " has no effect, since expect is not auto");
    }
    for (const auto& [assignment, effect] : idle_) {
      if (!effective_.insert(assignment->origin()).second) continue;
      const std::string why(effect.why_not);
      if (effect.is_mistake) throw InputError(assignment->place + ": has no effect" + why);
      warnings.push_back(assignment->place + " has no effect" + why);
    }
    return std::move(cases_);
  }

 private:
  /// `optional` excuses what the flags for all tests do to a test, and no mistake in the test.
  bool is_excused(const TestDraft& test) const {
    if (!is_written_as_optional(draft_, test)) return false;
    const Draft unflagged{.written = draft_.written, .zips = draft_.zips, .tests = {test}};
    Expander trial(unflagged, automatic_);
    return !std::ranges::all_of(trial.expand_test(unflagged.tests[0]), &Case::skipped);
  }

  /// Returns the cases that it adds.
  std::span<const Case> expand_test(const TestDraft& test) {
    ResolvedTest resolved = resolve(draft_, test);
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
    std::map<std::size_t, std::int64_t> dimension_lengths;
    for (const auto& axis : resolved.axes)
      dimension_lengths[axis.dimension] = std::ssize(axis.assignment->values);
    std::int64_t points = 1;
    for (const auto& [dimension, length] : dimension_lengths)
      points = std::min(points * length, most_cases + 1);
    if (std::ssize(cases_) + points > most_cases) {
      throw InputError(fmt::format(
          "{}: makes more than {} cases; shorten or zip the sweeps, or split the scenario",
          resolved.axes.empty() ? "tests" : resolved.axes.back().assignment->place, most_cases));
    }
    // Sweeping `senders` beside `pattern`, for one, repeats the patterns that have no senders.
    const auto first = std::ssize(cases_);
    std::set<std::string> seen;
    for (std::int64_t point = 0; point < points; ++point) {
      std::map<const Assignment*, std::size_t> positions;
      std::int64_t stride = points;
      for (const auto& [dimension, length] : dimension_lengths) {
        stride /= length;
        for (const auto& axis : resolved.axes) {
          if (axis.dimension == dimension) positions[axis.assignment] = point / stride % length;
        }
      }
      Case made = make_case(test, resolved, positions);
      if (seen.insert(identity_of(made)).second) add_case(std::move(made));
    }
    return std::span(cases_).subspan(first);
  }

  Case make_case(const TestDraft& test, const ResolvedTest& resolved,
                 std::map<const Assignment*, std::size_t>& positions) {
    Case made;
    made.skip_reason = resolved.skip_reason;
    made.test_number = &test - draft_.tests.data();
    std::set<const Assignment*> used;
    Strings patterns;
    std::vector<AllSettings> written(resolved.winners.size(), defaults_);
    std::vector<const JobSettings*> jobs;
    for (std::size_t index = 0; index < written.size(); ++index) {
      for (const auto* winner : resolved.winners[index])
        winner->setting->field.set(written[index], winner->values[positions[winner]]);
      jobs.push_back(&written[index].workload.job);
    }
    for (std::size_t index = 0; index < written.size(); ++index) {
      AllSettings& all = written[index];
      fit_window_to_jobs(all.window, jobs, sets(resolved.winners[index], "duration"));
      auto& settings = all.workload;
      if (settings.transport == Transport::automatic) settings.transport = automatic_;
      if (const TransportInfo& info = transport_info(settings.transport);
          info.traffic == Traffic::collectives && !sets(resolved.winners[index], "op"))
        settings.op = sets(resolved.winners[index], "pattern") ? Operation::send : info.default_op;
      const SettingOrigins origins = drop_idle_settings(all, resolved.winners[index], used);
      // Until its transfers are made, any two of such a job's endpoints may have a flow.
      if (settings.job.has_own_flows()) settings.pattern.name = "all_to_all";
      if (settings.pattern.rails == Rails::automatic)
        settings.pattern.rails = default_rails(settings);
      const bool is_of_processing =
          origins.given("process") && ever_processes(resolved.winners[index]);
      const bool sweeps_buffers =
          std::ranges::any_of(resolved.winners[index], [&](const Assignment* each) {
            const auto& name = each->setting->name;
            return each->values.size() > 1 && (name == "working_set" || name == "region_per_qp") &&
                   origins.given(name);
          });
      settings.forces_per_operation_loop =
          is_of_processing || (sweeps_buffers && !is_plain_with_own_regions(all.window, settings));
      fit_defaults(settings, origins, is_of_processing);
      check_size(settings, origins);
      check_placement(all.window, origins);
      check_limits(settings.limits, origins);
      if (all.window.is_open_ended()) all.window.warmup = all.window.cooldown = 0;
      const auto& name = resolved.workload_names[index];
      made.window = all.window;
      made.workloads.push_back({name.empty() ? pattern_name(settings) : name, settings, origins});
      patterns.push_back(pattern_name(settings));
    }
    if (!made.skipped()) made.skip_reason = why_illegal(made);
    for (const auto* assignment : used) effective_.insert(assignment->origin());
    made.name = made.test = test.name.empty() ? join(patterns, "+") : test.name;
    for (const auto& [assignment, label, dimension] : resolved.axes) {
      if (!used.contains(assignment) || (test.name.empty() && label == "pattern")) continue;
      const auto value =
          format_value(*assignment->setting, assignment->values[positions[assignment]]);
      made.swept.emplace_back(label, value);
      made.name += fmt::format(" {}={}", label, value);
    }
    return made;
  }

  /// Puts back the default of each setting that has no effect, and returns the places of the
  /// others.
  SettingOrigins drop_idle_settings(AllSettings& all, const std::vector<const Assignment*>& winners,
                                    std::set<const Assignment*>& used) {
    SettingOrigins origins;
    for (const auto* winner : winners) {
      const Setting& setting = *winner->setting;
      if (setting.is_expectation && all.workload.limits.expect != Expect::automatic) {
        setting.field.set(all, setting.field.get(defaults_));
        unjudged_.insert(winner);
      } else if (const Applicability effect = effect_of(setting, all); effect.applies) {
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
    cases_.push_back(std::move(made));
  }

  const Draft& draft_;
  Transport automatic_;
  AllSettings defaults_ = default_settings();
  std::vector<Case> cases_;
  std::map<std::string, int> name_uses_;
  // A setting or a zip may pass some tests by, but one that touches none is a mistake.
  std::set<Assignment::Origin> effective_;
  std::map<const Assignment*, Applicability> idle_;
  std::set<const Assignment*> unjudged_;
  std::set<const Zip*> matched_zips_;
  std::map<const Zip*, std::string> unmatched_zips_;
};

}  // namespace

std::vector<Case> expand_sweeps(const Draft& draft, Transport automatic, Strings& warnings) {
  return Expander(draft, automatic).expand(warnings);
}

}  // namespace fabricmark
