#pragma once

// The named values that JSON and CSV both print.

#include <algorithm>
#include <variant>

#include "results/tally.hpp"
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

/// The cells of a nested record are named as in "flow_gbps.min".
struct Row {
  std::vector<std::pair<std::string, Cell>> cells;

  template <class T>
  Row& add(std::string name, const T& value) {
    if constexpr (Tabular<T>) {
      add_all(row_of(value), name + ".");
    } else {
      cells.emplace_back(std::move(name), to_cell(value));
    }
    return *this;
  }
  Row& add_all(const Row& more, const std::string& prefix = "");
};

/// Takes the columns from `first` through `last`, and by default all.
template <Tabular Record>
Row row_of(const Record& record, std::string_view first = {}, std::string_view last = {}) {
  Row row;
  bool wanted = first.empty();
  for_each_column<Record>([&](const auto& each) {
    wanted = wanted || each.name == first;
    if (wanted) row.add(each.name, record.*each.member);
    wanted = wanted && each.name != last;
  });
  return row;
}

/// Takes a range of a summary's columns, all of which are null if no window has finished.
Row summary_row(const WorkloadSummary& summary, std::string_view first, std::string_view last);
Row search_row(const CaseTally& tally, const WorkloadTally& workload);
Row burst_row(const CaseTally& tally, const WorkloadTally& workload);
/// Takes the workload's worst join.
Row convergence_row(const CaseTally& tally, const WorkloadTally& workload);
Row memory_row(const WorkloadRecord& workload);
/// Its cells are null for a workload that is no job.
Row job_row(const WorkloadTally& workload);
Row trunk_row(const CaseTally& tally);
Row case_row(const CaseTally& tally, const CaseVerdict& verdict);
Row flow_row(const WorkloadTally& workload, const FlowTotal& flow, bool with_extras, bool timed);

/// Returns the largest value of a column over a case's windows.
std::optional<double> worst(const CaseTally& tally, auto column) {
  std::optional<double> largest;
  for (const auto& window : tally.windows())
    largest = std::max<std::optional<double>>(largest, window.*column);
  return largest;
}

}  // namespace fabricmark
