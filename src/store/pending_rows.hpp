#pragma once

#include <future>

#include "store/hdf5_file.hpp"

namespace fabricmark {

/// The rows of one table that are not yet in the file. They are collected into batches that end
/// where a chunk does. While one batch fills, another thread encodes the one before.
class PendingRows {
 public:
  static constexpr std::size_t rows_per_batch = 8 * numbers_per_chunk;

  /// The file has `stored` rows of the table so far.
  PendingRows(const TableSpec& table, std::size_t stored) : table_(table), end_(stored) {}

  /// Takes rows until the batch is full, and returns the others.
  template <Tabular Record>
  std::span<const Record> add(std::span<const Record> rows) {
    const auto taken = std::min(rows.size(), rows_per_batch - end_ % rows_per_batch);
    add_to_columns(rows.first(taken), filling_);
    end_ += taken;
    return rows.subspan(taken);
  }
  bool is_full() const { return !empty() && end_ % rows_per_batch == 0; }
  bool empty() const { return filling_.empty(); }

  /// Writes the batch before the full one, and begins to encode that.
  void pass_on_batch(Hdf5File& file);
  void write_all(Hdf5File& file);

 private:
  void write_encoded(Hdf5File& file);

  const TableSpec& table_;
  std::size_t end_;
  TableData filling_;
  TableData full_;
  /// It comes last, since its thread reads `full_` until it is destroyed.
  std::future<std::vector<EncodedChunks>> encoded_;
};

}  // namespace fabricmark
