#pragma once

// Each NIC's figures in one run. analysis/fabricmark/nic_figures.py has the same rates and
// latencies, and a test holds the two together.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "store/result_reader.hpp"

namespace fabricmark {

/// A rate in Gb/s for tx or rx, or a median latency in us for both.
struct NicFigure {
  /// This is its place in `RunFigures::tests`.
  std::size_t test{};
  Direction direction{};
  /// It is the NIC's best flow, which no bad partner spoils, or its total if it shared the NIC
  /// among flows. There is none if no flow worked.
  std::optional<double> figure{};
  std::optional<double> limit{};
  std::optional<double> ceiling{};
};

struct FiguresOfNic {
  std::vector<NicFigure> figures{};
  /// Only the errors that its counters can show are here.
  std::map<Meaning, std::int64_t> errors{};
};

struct RunFigures {
  /// These name the workloads that had flows, but for the preflight's.
  Strings tests{};
  std::size_t tests_left_out{};
  /// It is indexed by rank.
  std::vector<FiguresOfNic> nics{};
};

RunFigures read_nic_figures(ResultReader& file, std::size_t most_tests);

}  // namespace fabricmark
