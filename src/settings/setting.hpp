#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/run_settings.hpp"
#include "model/window_settings.hpp"
#include "model/workload_settings.hpp"

namespace fabricmark {

/// std::monostate is `auto`.
using Value =
    std::variant<std::monostate, bool, std::int64_t, double, std::string, Strings, StringMap>;

enum class Kind {
  flag,
  count,
  bytes,
  duration,
  choice,
  text,
  subnet,
  ports,
  names,
  endpoint,
  endpoints,
  mapping,
  node,
  cores,
  rate,
  share,
  gbps,
  micros,
  percent,
  ratio,
  mix,
  flows
};

/// The innermost level of a scenario at which a setting may stand.
enum class Scope { run, test, workload };

/// When a setting has an effect. One that has none anywhere is an error, or from `duration` on a
/// note.
enum class Precondition {
  nothing,
  root,
  senders,
  rounds,
  list,
  no_mix,
  pace,
  pairs,
  bandwidth,
  timed,
  validated,
  victim,
  gpu_memory,
  groups,
  copies,
  duration,
  sockets,
  tcp,
  udp,
  verbs,
  rc,
  lossy,
  queue
};

struct AllSettings {
  RunSettings run;
  WindowSettings window;
  WorkloadSettings workload;
};

/// Ties a setting to its member of AllSettings.
struct Field {
  Scope scope;
  void (*set)(AllSettings&, const Value&);
  Value (*get)(const AllSettings&);
};

/// The one declaration of a setting: the JSON reader, the flags, the help, the schema, the
/// reference page and the record in the result file all come from it.
struct Setting {
  std::string name;
  Field field;
  Kind kind;
  /// As a user would write it. If it is "auto", then "auto" is allowed; "" means none.
  std::string fallback{};
  std::int64_t least = 0;
  std::int64_t most = 0;
  Strings choices{};
  Strings aliases{};
  char letter = 0;
  Precondition needs = Precondition::nothing;
  /// It may also stand inside `expect`.
  bool is_expectation = false;
  /// A second name that it has only there.
  std::string alias_in_expect{};
  std::string help;

  bool allows_auto() const { return fallback == "auto"; }
  bool is_numeric() const {
    return kind == Kind::count || kind == Kind::bytes || kind == Kind::duration;
  }
  bool is_figure() const { return kind >= Kind::gbps && kind <= Kind::ratio; }
  /// Its one value is a list.
  bool is_list() const {
    return kind == Kind::names || kind == Kind::cores || kind == Kind::endpoints ||
           kind == Kind::mix || kind == Kind::flows;
  }
  /// A list of these is several cases, not one value.
  bool sweeps() const { return field.scope != Scope::run && !is_list(); }
};

/// qp_timeout gives --qp-timeout.
std::string flag_of(const std::string& key);

/// In the order in which sweeps nest, outermost first.
std::span<const Setting> settings_table();

/// By name or alias, in any letter case, with - for _. Null if there is none.
const Setting* find_setting(std::string_view key);
Strings setting_names();

bool has_effect(const Setting& setting, const AllSettings& all);
/// Completes "has no effect" for a setting that no case can use.
std::string why_idle(const Setting& setting);

/// One value, or the values of a doubling range. Throws an InputError without a place.
std::vector<Value> parse_values(const Setting& setting, std::string_view text);

/// As a user would write it.
std::string format_value(const Setting& setting, const Value& value);

AllSettings default_settings();

}  // namespace fabricmark
