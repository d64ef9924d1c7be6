#pragma once

// Cases that differ only in placement or `process`, side by side.

#include "results/tally.hpp"

namespace fabricmark {

/// An arm is one workload in one of the cases that are compared.
struct ComparisonArm {
  std::int32_t case_id{};
  std::int32_t workload{};
  std::string name;
  std::int32_t far_ranks{};
  bool is_latency{};
  /// The figure is Gb/s, or the median latency in us. Several repeats also give its extremes.
  std::optional<double> figure;
  std::optional<double> least;
  std::optional<double> most;
  /// The baseline is the first with the fewest ranks far from their NICs, and `cost` is the share
  /// lost to it.
  std::int32_t baseline{};
  std::optional<double> cost;
  /// More ranks are far than in the baseline.
  bool crosses_sockets{};
  std::optional<bool> within_spread;
  bool processes{};
  /// It is null if that is not known.
  std::optional<bool> processing_limited;

  static constexpr auto columns() {
    return std::tuple{case_column<ComparisonArm>(),
                      workload_column<ComparisonArm>(),
                      column("far_ranks", &ComparisonArm::far_ranks, "", ""),
                      column("is_latency", &ComparisonArm::is_latency, "", ""),
                      column("figure", &ComparisonArm::figure, "", ""),
                      column("baseline", &ComparisonArm::baseline, "", ""),
                      column("cost", &ComparisonArm::cost, "", ""),
                      column("within_spread", &ComparisonArm::within_spread, "", "")};
  }
};

inline bool compares_processing(const std::vector<ComparisonArm>& arms) {
  return std::ranges::any_of(arms, &ComparisonArm::processes);
}

class Comparison {
 public:
  /// Takes each case in order. After a comparison's last, returns its arms, if two were measured.
  std::vector<ComparisonArm> add(const CaseTally& tally);

 private:
  std::vector<ComparisonArm> arms_;
};

}  // namespace fabricmark
