#include "store/kept_rows.hpp"

#include <algorithm>

namespace fabricmark {
namespace {

constexpr std::int64_t kept_rows_per_copy = 65536;

template <class Keep>
void keep_rows(TableData& data, std::size_t key_column, const Keep& keep) {
  const auto keys = std::get<std::vector<std::int32_t>>(data[key_column]);
  for (ColumnData& column : data) {
    std::visit(
        [&]<class Cells>(Cells& cells) {
          Cells kept;
          for (std::size_t row = 0; row < keys.size(); ++row) {
            if (keep(keys[row])) kept.push_back(std::move(cells.at(row)));
          }
          cells = std::move(kept);
        },
        column);
  }
}

}  // namespace

void copy_kept_rows(const KeptRows& kept, Hdf5File& to, const std::function<void()>& keep_alive) {
  for (const TableSpec* table : all_tables()) {
    const auto& columns = table->columns;
    auto key = std::ranges::find(columns, "window", &ColumnSpec::name);
    const bool by_window = key != columns.end();
    if (!by_window) key = std::ranges::find(columns, "case", &ColumnSpec::name);
    if (key == columns.end() || to.rows(*table) > 0) continue;
    for (std::int64_t next = 0; next < kept.file.rows(*table); next += kept_rows_per_copy) {
      TableData data = kept.file.read(*table, next, kept_rows_per_copy);
      keep_rows(data, key - columns.begin(), [&](std::int32_t id) {
        return by_window ? id < kept.windows : kept.cases.contains(id);
      });
      to.append(*table, data);
      keep_alive();
    }
  }
  to.append(table_spec<Finding>(), to_columns(kept.findings));
}

}  // namespace fabricmark
