#pragma once

// A job is a set of transfers, each of which has a size, a time and perhaps others to wait for.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.hpp"

namespace fabricmark {

/// The jobs that are generated. In `pattern`, each of the pattern's flows moves `size` bytes.
enum class JobKind : std::int8_t { none, pattern, flow_sizes, moe, training };
constexpr auto names_of(JobKind) {
  return std::to_array<std::string_view>({"none", "pattern", "flow_sizes", "moe", "training"});
}

enum class Collective : std::int8_t { ring, all_to_all };
constexpr auto names_of(Collective) {
  return std::to_array<std::string_view>({"ring", "all_to_all"});
}

enum class TrafficFormat : std::int8_t { automatic, htsim, hpcc, csv };
constexpr auto names_of(TrafficFormat) {
  return std::to_array<std::string_view>({"auto", "htsim", "hpcc", "csv"});
}

enum class StartUnit : std::int8_t { automatic, ps, ns, us, ms, s };
constexpr auto names_of(StartUnit) {
  return std::to_array<std::string_view>({"auto", "ps", "ns", "us", "ms", "s"});
}

/// The shape of a mixture-of-experts layer.
struct MoeSettings {
  std::int64_t tokens{};
  std::int64_t hidden_size{};
  std::int64_t top_k{};
  std::optional<std::int64_t> experts;
  double skew{};
  /// These are the bytes of one element.
  std::int64_t dispatch_bytes{};
  std::int64_t combine_bytes{};
};

/// Where a workload's transfers come from. A workload with neither `traffic` nor `kind` is no job.
struct JobSettings {
  std::string traffic;
  TrafficFormat traffic_format{};
  StartUnit start_unit{};

  JobKind kind{};
  /// The path of a distribution of sizes, and the share of each link that its flows offer.
  std::string flow_sizes;
  double load{};
  Collective collective{};
  std::int64_t steps{};
  Nanos compute{};
  MoeSettings moe;

  /// A transfer travels in chunks of at most this size, which take turns with those of others.
  std::optional<std::int64_t> chunk_size;

  bool is_set() const { return !traffic.empty() || kind != JobKind::none; }
  /// Its flows follow from its transfers, and not from a pattern.
  bool has_own_flows() const { return is_set() && kind != JobKind::pattern; }
  /// The endpoints of `from` both send and receive.
  bool has_nodes() const { return has_own_flows() && kind != JobKind::flow_sizes; }
  /// The workload's `size` says how much it moves.
  bool has_size() const { return kind == JobKind::pattern || kind == JobKind::training; }
};

}  // namespace fabricmark
