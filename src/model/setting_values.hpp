#pragma once

// The types of the settings that are more than a number, a name or a choice.

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "base/columns.hpp"
#include "model/choices.hpp"

namespace fabricmark {

// NOLINTBEGIN(modernize-use-nullptr): clang-tidy 14 takes an ordering's 0 for a pointer

/// A parsed value with the user's spelling of it, which messages and the result file repeat.
template <class T>
struct Spelled : T {
  std::string spelling;

  bool operator==(const Spelled& other) const { return spelling == other.spelling; }
  std::strong_ordering operator<=>(const Spelled& other) const {
    return spelling <=> other.spelling;
  }
};

struct MessageKind {
  Operation op{};
  std::int64_t size{};

  auto operator<=>(const MessageKind&) const = default;
};

struct MixEntry {
  MessageKind kind;
  std::int64_t weight = 1;
  /// The endpoints that follow the entry. If empty, those that no entry names follow it.
  std::string initiators{};

  auto operator<=>(const MixEntry&) const = default;
};
using Mix = std::vector<MixEntry>;

/// How a rank's NUMA node is chosen. With `named`, the user has given its number.
enum class NumaRule : std::int8_t { automatic, off, far, named };
constexpr auto names_of(NumaRule) {
  return std::to_array<std::string_view>({"auto", "off", "far", "named"});
}

struct NumaChoice {
  NumaRule rule{};
  int node{};

  std::string text() const {
    return rule == NumaRule::named ? std::to_string(node) : std::string(name_of(rule));
  }
  auto operator<=>(const NumaChoice&) const = default;
};

// NOLINTEND(modernize-use-nullptr)

/// An entry of `flow_list`. Each side selects one or more endpoints.
struct FlowEntry {
  std::string from;
  std::string to;
};
using FlowList = std::vector<Spelled<FlowEntry>>;

/// A part of the shuffled list of hosts. Its ends are fractions of 1.
struct HostSlice {
  double begin{};
  double end{};
};

/// An entry of `cores`, as taskset takes it.
struct CoreRange {
  int first{};
  int last{};
  int step{};
};
using CoreList = std::vector<Spelled<CoreRange>>;

}  // namespace fabricmark
