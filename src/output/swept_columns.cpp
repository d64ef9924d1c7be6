#include "output/swept_columns.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace fabricmark {
namespace {

/// A key such as victim.size belongs to the workload of that name.
Cell value_of(const SweptRecord& swept, const RunHeader& header) {
  const auto dot = swept.key.rfind('.');
  const std::string setting = swept.key.substr(dot + 1);
  for (auto each =
           std::ranges::lower_bound(header.workloads, swept.case_id, {}, &WorkloadRecord::case_id);
       each != header.workloads.end() && each->case_id == swept.case_id; ++each) {
    if (dot != std::string::npos && each->name != swept.key.substr(0, dot)) continue;
    auto settings = nlohmann::json::parse(each->settings, nullptr, false);
    if (!settings.is_object()) continue;
    if (settings[setting].is_number_integer()) return settings[setting].get<std::int64_t>();
    if (settings[setting].is_number()) return settings[setting].get<double>();
  }
  if (swept.value.ends_with('%')) {
    if (const auto percent =
            number_in(std::string_view(swept.value).substr(0, swept.value.size() - 1)))
      return *percent / 100;
  }
  return swept.value;
}

}  // namespace

std::vector<SweptColumn> swept_columns(const RunHeader& header, const Row& others) {
  std::vector<SweptColumn> columns;
  for (const SweptRecord& swept : header.swept) {
    if (std::ranges::count(columns, swept.key, &SweptColumn::key) > 0) continue;
    const bool is_taken = std::ranges::any_of(others.cells, [&](const auto& cell) {
      return replaced(cell.first, ".", "_") == replaced(swept.key, ".", "_");
    });
    columns.push_back({swept.key, (is_taken ? "swept_" : "") + swept.key});
  }
  return columns;
}

Row swept_row(const std::vector<SweptColumn>& columns, const RunHeader& header,
              std::int32_t case_id) {
  const auto first = std::ranges::lower_bound(header.swept, case_id, {}, &SweptRecord::case_id);
  const auto last = std::ranges::upper_bound(header.swept, case_id, {}, &SweptRecord::case_id);
  Row row;
  for (const SweptColumn& column : columns) {
    const auto found = std::ranges::find(first, last, column.key, &SweptRecord::key);
    row.cells.emplace_back(column.name, found != last ? value_of(*found, header) : Cell());
  }
  return row;
}

}  // namespace fabricmark
