#pragma once

// The named values that JSON and CSV both print.

#include <variant>

#include "results/summary.hpp"
#include "verdict/judgement.hpp"

namespace fabricmark {

/// std::monostate is null.
using Cell = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

template <class T>
Cell to_cell(const T& value) {
  if constexpr (is_optional<T>) {
    return value ? to_cell(*value) : Cell();
  } else if constexpr (std::is_enum_v<T>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_same_v<T, std::string>) {
    return value.empty() ? Cell() : Cell(value);
  } else if constexpr (std::is_same_v<T, WideCount>) {
    return value > INT64_MAX ? Cell(static_cast<double>(value))
                             : Cell(static_cast<std::int64_t>(value));
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, bool>) {
    return static_cast<std::int64_t>(value);
  } else {
    return value;
  }
}

struct Row {
  std::vector<std::pair<std::string, Cell>> cells;

  template <class T>
  Row& add(std::string name, const T& value) {
    cells.emplace_back(std::move(name), to_cell(value));
    return *this;
  }
  Row& add_all(const Row& more, const std::string& prefix = "");
};

template <Tabular Record>
Row row_of(const Record& record) {
  Row row;
  for_each_column<Record>([&](const auto& each) { row.add(each.name, record.*each.member); });
  return row;
}

Row ceiling_row(const WorkloadSummary& summary);
/// Where messages were lost, and what a search found.
Row loss_row(const CaseTally& tally, const WorkloadTally& workload, const RunHeader& header);
/// Its memory, and what NCCL reached in its slowest group.
Row gpu_row(const WorkloadTally& workload);
Row case_row(const CaseTally& tally, const CaseVerdict& verdict);
Row workload_row(const WorkloadTally& workload, const WorkloadSummary& summary);
Row flow_row(const WorkloadTally& workload, const FlowTotal& flow);
/// Pacing, loss and validation, of a workload or of one of its flows; null where it has none.
template <class Count>
Row extras_row(const WorkloadTally& workload, const ExtraCounts<Count>& extras);
/// In microseconds, times `factor`.
Row latency_row(const LatencyFigures& figures, double factor = 1);
/// The workload's latencies and confidence intervals, each by its name.
std::vector<std::pair<std::string, Row>> statistics_rows(const WorkloadTally& workload,
                                                         const WorkloadSummary& summary);
/// What else a workload's summary holds.
Row load_row(const WorkloadTally& workload, const WorkloadSummary& summary);

/// The spreads of a summary, each as min, median and max.
std::vector<std::pair<std::string, Row>> spread_rows(const WorkloadSummary& summary);

/// The largest over a case's windows.
std::optional<double> worst(const CaseTally& tally, std::optional<double> WindowRecord::*figure);
std::optional<double> worst_clock_uncertainty(const CaseTally& tally);

}  // namespace fabricmark
