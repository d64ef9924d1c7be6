#pragma once

#include "model/endpoint.hpp"
#include "model/row_keys.hpp"

namespace fabricmark {

/// All but the first two mean that it is unknown whether the rates became fair.
enum class JoinOutcome : std::int8_t { fair, never_fair, too_coarse, no_series, flow_failed };
constexpr auto names_of(JoinOutcome) {
  return std::to_array<std::string_view>(
      {"fair", "never_fair", "too_coarse", "no_series", "flow_failed"});
}

/// How the rates settled after a workload with a start delay joined one window.
struct JoinRecord {
  std::int32_t window{};
  std::int32_t workload{};
  double at_seconds{};
  JoinOutcome outcome{};
  std::optional<double> convergence_us;
  std::optional<double> resolution_us;
  std::optional<std::int64_t> flows;
  std::optional<Rank> transmitter;
  std::optional<Rank> receiver;
  std::optional<double> gbps;
  std::optional<double> fair_gbps;

  static constexpr const char* table = "joins";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = JoinRecord;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("at_seconds", &R::at_seconds, "s", "when it joined, since the window opened"),
        column("outcome", &R::outcome, "", "whether the rates became fair, or why that is unknown"),
        column("convergence_us", &R::convergence_us, "us",
               "from the join until every flow stayed within 10% of its fair share for 8 steps; at "
               "least the resolution, and null unless fair"),
        column("resolution_us", &R::resolution_us, "us",
               "the step over which rates were taken; if too_coarse, the step that was needed"),
        column("flows", &R::flows, "flows", "those that joined, and that share their bottlenecks"),
        column("transmitter", &R::transmitter, "",
               "the sender of the flow that was unfair last; null if none ever was"),
        column("receiver", &R::receiver, "", "its receiver"),
        column("gbps", &R::gbps, "Gb/s", "its rate in the last step in which it was unfair"),
        column("fair_gbps", &R::fair_gbps, "Gb/s", "its fair share"),
    };
  }
};

}  // namespace fabricmark
