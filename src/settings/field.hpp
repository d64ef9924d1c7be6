#pragma once

// What the files of the settings table share.

#include "base/columns.hpp"
#include "settings/setting.hpp"

namespace fabricmark {
namespace binding {

/// Finds the struct that has this member.
template <class T, class Group>
auto& member_of(auto& all, T Group::*member) {
  auto& workload = all.workload;
  constexpr bool is_const = std::is_const_v<std::remove_reference_t<decltype(all)>>;
  return std::get<std::conditional_t<is_const, const Group, Group>&>(std::tie(
             all.run, all.window, workload, workload.pattern, workload.load, workload.limits,
             workload.buffers, workload.qos, workload.verbs, workload.socket, workload.gpu,
             workload.job, workload.job.moe, workload.dpdk, workload.process)).*
         member;
}

template <class T, class Group>
Scope scope_of(T Group::*) {
  if (std::is_same_v<Group, RunSettings>) return Scope::run;
  return std::is_same_v<Group, WindowSettings> ? Scope::test : Scope::workload;
}

/// The kind, default and choices that a member of this type has, unless its entry gives others.
template <class T, class Group>
Field field_like(T Group::*) {
  if constexpr (std::is_enum_v<T>) return {.kind = Kind::choice, .choices = all_names<T>()};
  if (std::is_same_v<T, bool>) return {.kind = Kind::flag, .default_text = "false"};
  if (std::is_same_v<T, std::optional<bool>>) return {.kind = Kind::flag, .default_text = "auto"};
  if (std::is_same_v<T, std::optional<std::int64_t>>)
    return {.kind = Kind::count, .default_text = "auto"};
  return {.kind = std::is_same_v<T, std::int64_t> ? Kind::count : Kind::text};
}

template <class T>
void assign(T& member, const Value& value) {
  if constexpr (std::is_enum_v<T>) {
    member = enum_named<T>(std::get<std::string>(value));
  } else if constexpr (is_optional<T>) {
    member = std::holds_alternative<std::monostate>(value)
                 ? T()
                 : T(std::get<typename T::value_type>(value));
  } else {
    member = std::get<T>(value);
  }
}

template <class T>
Value value_of(const T& member) {
  if constexpr (std::is_enum_v<T>) {
    return std::string(name_of(member));
  } else if constexpr (is_optional<T>) {
    return member ? Value(*member) : Value();
  } else {
    return member;
  }
}

}  // namespace binding

/// Makes the Field for a member of any struct of settings.
template <auto Member>
Field field() {
  using namespace binding;
  Field made = field_like(Member);
  made.scope = scope_of(Member);
  made.set = [](AllSettings& all, const Value& value) { assign(member_of(all, Member), value); };
  made.get = [](const AllSettings& all) { return value_of(member_of(all, Member)); };
  return made;
}

inline constexpr Nanos hour = 3600 * second;

// The parts of the table, in its order.
std::vector<Setting> run_settings();
std::vector<Setting> pattern_settings();
std::vector<Setting> job_settings();
std::vector<Setting> traffic_settings();
std::vector<Setting> load_settings();
std::vector<Setting> verbs_settings();
std::vector<Setting> socket_settings();
std::vector<Setting> gpu_settings();
std::vector<Setting> window_settings();
std::vector<Setting> expect_settings();

}  // namespace fabricmark
