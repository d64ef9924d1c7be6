#pragma once

#include <string_view>
#include <vector>

#include "base/ranges.hpp"
#include "model/endpoint.hpp"
#include "model/paths.hpp"

namespace fabricmark {

/// Maps each rank to its row of the file's `endpoints`. The two differ once a run has been resumed
/// on other hosts. Rows rise with the ranks, so that sorted flows stay sorted.
class EndpointRowMap {
 public:
  /// Every rank is its own row.
  EndpointRowMap() = default;
  /// Finds `launched` in `stored`, and appends those that it lacks, or has in another order or
  /// with another link.
  EndpointRowMap(const std::vector<Endpoint>& launched, std::vector<Endpoint>& stored);

  bool is_identity() const { return rows_.empty(); }
  Rank row_of(Rank rank) const { return is_identity() ? rank : rows_.at(rank); }
  /// Returns `paths`, whose ends are rows of this launch's endpoints, with their ranks instead.
  std::vector<KeyedPath> with_ranks(std::vector<KeyedPath> paths) const;
  /// Turns a value for each row into one for each rank. An empty list stays empty.
  std::vector<int> by_rank(const std::vector<int>& by_row) const;

  static bool holds_ranks(std::string_view column);

  template <Tabular Record>
  std::vector<Record> renumbered(std::vector<Record> records) const {
    for_each_column<Record>([&](const auto& each) {
      if (!holds_ranks(each.name)) return;
      for (Record& record : records) renumber(record.*each.member);
    });
    return records;
  }

 private:
  template <class Cell>
  void renumber(Cell& cell) const {
    if constexpr (std::is_same_v<Cell, Rank>) {
      cell = row_of(cell);
    } else if constexpr (std::is_same_v<Cell, std::optional<Rank>>) {
      if (cell) renumber(*cell);
    } else if constexpr (std::is_same_v<Cell, std::string>) {
      auto ranks = expand_numbers(cell);
      for (Rank& rank : ranks) renumber(rank);
      cell = fold_numbers(ranks);
    }
  }

  std::vector<Rank> rows_;
};

}  // namespace fabricmark
