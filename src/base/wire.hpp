#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/columns.hpp"
#include "base/error.hpp"

namespace fabricmark {

/// A message between ranks. They all run one version on little-endian machines, so it needs no
/// schema.
using Bytes = std::string;

namespace wire {

/// A struct that cannot be copied as bytes lists its members in `static auto members(auto& self)`.
template <class T>
concept Listed = requires(T value) {
  T::members(value);
};

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

template <class T, class Visit>
void for_each_member(T& value, Visit&& visit) {
  using Plain = std::remove_const_t<T>;
  if constexpr (Listed<Plain>) {
    std::apply([&](auto&... each) { (visit(each), ...); }, Plain::members(value));
  } else {
    for_each_column<Plain>([&](const auto& each) { visit(value.*each.member); });
  }
}

template <class T>
void put(Bytes& out, const T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (Listed<T> || Tabular<T>) {
    for_each_member(value, [&](const auto& member) { put(out, member); });
  } else if constexpr (Optional<T>) {
    put(out, value.has_value());
    if (value) put(out, *value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    put(out, value.size());
    out += value;
  } else {
    put(out, value.size());
    for (const auto& element : value) put(out, element);
  }
}

inline std::string_view take(std::string_view& in, std::size_t size) {
  if (size > in.size()) {
    throw RunError("a message from another rank is malformed; run one build on every host");
  }
  const auto taken = in.substr(0, size);
  in.remove_prefix(size);
  return taken;
}

template <class T>
void get(std::string_view& in, T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    std::memcpy(static_cast<void*>(&value), take(in, sizeof value).data(), sizeof value);
  } else if constexpr (Listed<T> || Tabular<T>) {
    for_each_member(value, [&](auto& member) { get(in, member); });
  } else if constexpr (Optional<T>) {
    bool has_value = false;
    get(in, has_value);
    value.reset();
    if (has_value) get(in, value.emplace());
  } else {
    std::size_t size = 0;
    get(in, size);
    if constexpr (std::is_same_v<T, std::string>) {
      value = take(in, size);
    } else {
      value.clear();
      while (value.size() < size) get(in, value.emplace_back());
    }
  }
}

}  // namespace wire

template <class T>
Bytes pack(const T& value) {
  Bytes out;
  wire::put(out, value);
  return out;
}

template <class T>
T unpack(std::string_view bytes) {
  T value{};
  wire::get(bytes, value);
  return value;
}

}  // namespace fabricmark
