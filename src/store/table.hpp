// Turns records into the columns that the file stores, and back.
#pragma once

#include <cmath>
#include <functional>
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

/// Calls `visit(type, column, cell_in)` for each stored column, where `cell_in(row)` is its member.
/// A member that has columns of its own is stored as those.
template <Tabular Record, class Owner = std::identity>
void for_each_cell(auto&& visit, const ColumnSpec& outer = {}, Owner owner = {}) {
  for_each_column<Record>([&]<class R, class T>(const Column<R, T>& each) {
    const auto cell_in = [&](auto& row) -> auto& { return owner(row).*each.member; };
    ColumnSpec spec{outer.name + each.name, *each.unit != 0 ? each.unit : outer.unit,
                    outer.help + each.help, {},
                    code_names<T>(),        is_optional<T>,
                    each.first_format};
    if constexpr (Tabular<T>) {
      spec.name += '_';
      for_each_cell<T>(visit, spec, cell_in);
    } else {
      visit(std::type_identity<T>(), spec, cell_in);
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
    stored::for_each_cell<Record>(
        [&]<class T>(std::type_identity<T>, ColumnSpec its, auto cell_in) {
          const Record blank{};
          its.prototype = std::vector{stored::encode(cell_in(blank))};
          made.columns.push_back(its);
        });
    return made;
  }();
  return spec;
}

template <Tabular Record>
TableData to_columns(const std::vector<Record>& rows) {
  TableData data;
  stored::for_each_cell<Record>([&]<class T>(std::type_identity<T>, auto&, auto cell_in) {
    std::vector<stored::Cell<T>> cells(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row)
      cells[row] = stored::encode(cell_in(rows[row]));
    data.emplace_back(std::move(cells));
  });
  return data;
}

template <Tabular Record>
std::vector<Record> from_columns(TableData data) {
  std::vector<Record> rows;
  auto next = data.begin();
  stored::for_each_cell<Record>([&]<class T>(std::type_identity<T>, auto&, auto cell_in) {
    auto& cells = std::get<std::vector<stored::Cell<T>>>(*next++);
    rows.resize(cells.size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      cell_in(rows[row]) = stored::decode<T>(std::move(cells[row]));
    }
  });
  return rows;
}

}  // namespace fabricmark
