#pragma once

#include "base/columns.hpp"
#include "model/run_settings.hpp"
#include "model/window_settings.hpp"
#include "model/workload_settings.hpp"
#include "settings/setting.hpp"

namespace fabricmark {
namespace binding {

template <class T>
Scope scope_of(T RunSettings::*) {
  return Scope::run;
}
template <class T>
Scope scope_of(T WindowSettings::*) {
  return Scope::test;
}
template <class T>
Scope scope_of(T WorkloadSettings::*) {
  return Scope::workload;
}

template <class T>
auto& member_of(auto& all, T RunSettings::*member) {
  return all.run.*member;
}
template <class T>
auto& member_of(auto& all, T WindowSettings::*member) {
  return all.window.*member;
}
template <class T>
auto& member_of(auto& all, T WorkloadSettings::*member) {
  return all.workload.*member;
}

template <class T>
void assign(T& member, const Value& value) {
  if constexpr (std::is_enum_v<T>) {
    member = enum_named<T>(std::get<std::string>(value));
  } else if constexpr (is_optional<T>) {
    const auto* given = std::get_if<typename T::value_type>(&value);
    member = given != nullptr ? T(*given) : std::nullopt;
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

/// The Field for a member of RunSettings, WindowSettings or WorkloadSettings.
template <auto Member>
Field field() {
  using namespace binding;
  return {scope_of(Member),
          [](AllSettings& all, const Value& value) { assign(member_of(all, Member), value); },
          [](const AllSettings& all) { return value_of(member_of(all, Member)); }};
}

}  // namespace fabricmark
