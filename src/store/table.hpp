// Turns records into the columns that the file stores, and back.
#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <stdexcept>
#include <variant>
#include <vector>

#include "model/tables.hpp"

namespace fabricmark {

/// The cells of one column. Enums and booleans are 8-bit codes.
using ColumnData = std::variant<std::vector<std::int8_t>, std::vector<std::int32_t>,
                                std::vector<std::int64_t>, std::vector<double>, Strings>;
using TableData = std::vector<ColumnData>;

struct ColumnSpec {
  std::string name;
  std::string unit;
  std::string help;
  /// This has the column's type, and the one cell that every row has before `first_format`.
  ColumnData prototype;
  Strings code_names;
  /// Whether NaN or -1 stands for null.
  bool nullable{};
  int first_format = 1;
};

struct TableSpec {
  std::string path;
  std::vector<ColumnSpec> columns;
  int first_format = 1;
  /// A file has it only if it has rows.
  bool is_sparse{};
};

namespace stored {

/// An enumeration whose names are stored as text, so that it can grow anywhere.
template <class T>
concept ByName = requires(T value) {
  is_stored_by_name(value);
};

template <class T>
auto encode(const T& value) {
  if constexpr (std::is_same_v<T, std::optional<double>>) {
    return value.value_or(NAN);
  } else if constexpr (std::is_same_v<T, std::optional<WideCount>>) {
    return value ? static_cast<double>(*value) : NAN;
  } else if constexpr (std::is_same_v<T, std::optional<bool>>) {
    return static_cast<std::int8_t>(value ? int{*value} : -1);
  } else if constexpr (is_optional<T>) {
    return value.value_or(-1);
  } else if constexpr (ByName<T>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
    return static_cast<std::int8_t>(value);
  } else {
    return value;
  }
}

template <class T>
using Cell = decltype(encode(T{}));

template <class T>
T decode(Cell<T> cell) {
  if constexpr (is_optional<T> && std::is_same_v<Cell<T>, double>) {
    return std::isnan(cell) ? std::nullopt : T(cell);
  } else if constexpr (is_optional<T>) {
    return cell < 0 ? std::nullopt : T(cell);
  } else if constexpr (ByName<T>) {
    const auto names = names_of(T{});
    if (std::ranges::find(names, cell) == names.end())
      throw std::out_of_range("a row holds the unknown name \"" + cell + "\"");
    return enum_named<T>(cell);
  } else {
    return static_cast<T>(std::move(cell));
  }
}

template <class T>
Strings code_names() {
  if constexpr (std::is_enum_v<T> && !ByName<T>) return all_names<T>();
  // h5py reads this pair as bool.
  return std::is_same_v<T, bool> ? Strings{"FALSE", "TRUE"} : Strings{};
}

/// Calls `visit(type, cell_in)` for each stored column, where `cell_in(row)` is its member. A
/// member that has columns of its own is stored as those.
template <Tabular Record, class Owner = std::identity>
void for_each_member(auto&& visit, Owner owner = {}) {
  static constexpr auto columns = Record::columns();
  const auto visit_column = [&]<class R, class T>(const Column<R, T>& each) {
    const auto cell_in = [ owner, member = each.member ](auto& row) -> auto& {
      return owner(row).*member;
    };
    if constexpr (Tabular<T>) {
      for_each_member<T>(visit, cell_in);
    } else {
      visit(std::type_identity<T>(), cell_in);
    }
  };
  std::apply([&](const auto&... each) { (visit_column(each), ...); }, columns);
}

/// Describes the same columns, but for their prototypes.
template <Tabular Record>
void describe_columns(std::vector<ColumnSpec>& specs, const ColumnSpec& outer = {}) {
  for_each_column<Record>([&]<class R, class T>(const Column<R, T>& each) {
    ColumnSpec spec{outer.name + each.name, *each.unit != 0 ? each.unit : outer.unit,
                    outer.help + each.help, {},
                    code_names<T>(),        is_optional<T>,
                    each.first_format};
    if constexpr (Tabular<T>) {
      spec.name += '_';
      describe_columns<T>(specs, spec);
    } else {
      specs.push_back(std::move(spec));
    }
  });
}

}  // namespace stored

template <Tabular Record>
const TableSpec& table_spec() {
  static_assert(Tables::contains<Record>, "list the record in model/tables.hpp");
  static const TableSpec spec = [] {
    TableSpec made{Record::table, {}};
    if constexpr (requires { Record::since; }) made.first_format = Record::since;
    if constexpr (requires { Record::is_sparse; }) made.is_sparse = Record::is_sparse;
    stored::describe_columns<Record>(made.columns);
    const Record blank{};
    auto column = made.columns.begin();
    stored::for_each_member<Record>([&](auto /*type*/, auto cell_in) {
      column++->prototype = std::vector{stored::encode(cell_in(blank))};
    });
    return made;
  }();
  return spec;
}

inline std::size_t row_count(const TableData& data) {
  return data.empty() ? 0 : std::visit([](const auto& cells) { return cells.size(); }, data[0]);
}

/// Each column of `data` must be the record's, or have no rows.
template <Tabular Record>
void add_to_columns(std::span<const Record> rows, TableData& data) {
  // So few rows stay in the processor's first cache while all their columns are read.
  constexpr std::size_t rows_at_a_time = 48;
  const std::size_t before = row_count(data);
  data.resize(table_spec<Record>().columns.size());
  std::size_t done = 0;
  do {
    const auto some = rows.subspan(done, std::min(rows_at_a_time, rows.size() - done));
    auto column = data.begin();
    stored::for_each_member<Record>([&]<class T>(std::type_identity<T>, auto cell_in) {
      using Cells = std::vector<stored::Cell<T>>;
      if (!std::holds_alternative<Cells>(*column)) *column = Cells();
      auto& cells = std::get<Cells>(*column++);
      cells.resize(before + rows.size());
      auto* next = cells.data() + before + done;
      for (const Record& row : some) *next++ = stored::encode(cell_in(row));
    });
    done += some.size();
  } while (done < rows.size());
}

template <Tabular Record>
TableData to_columns(const std::vector<Record>& rows) {
  TableData data;
  add_to_columns(std::span(rows), data);
  return data;
}

template <Tabular Record>
std::vector<Record> from_columns(TableData data) {
  std::vector<Record> rows;
  auto next = data.begin();
  stored::for_each_member<Record>([&]<class T>(std::type_identity<T>, auto cell_in) {
    auto& cells = std::get<std::vector<stored::Cell<T>>>(*next++);
    rows.resize(cells.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      cell_in(rows[row]) = stored::decode<T>(std::move(cells[row]));
    }
  });
  return rows;
}

}  // namespace fabricmark
