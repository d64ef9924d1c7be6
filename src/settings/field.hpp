#pragma once

#include "base/columns.hpp"
#include "model/run_settings.hpp"
#include "model/window_settings.hpp"
#include "model/workload_settings.hpp"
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
             workload.buffers, workload.qos, workload.verbs, workload.socket, workload.gpu)).*
         member;
}

template <class T, class Group>
Scope scope_of(T Group::*) {
  if (std::is_same_v<Group, RunSettings>) return Scope::run;
  return std::is_same_v<Group, WindowSettings> ? Scope::test : Scope::workload;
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

/// Makes the Field for a member of any struct of settings.
template <auto Member>
Field field() {
  using namespace binding;
  return {scope_of(Member),
          [](AllSettings& all, const Value& value) { assign(member_of(all, Member), value); },
          [](const AllSettings& all) { return value_of(member_of(all, Member)); }};
}

}  // namespace fabricmark
