#pragma once

#include "store/chunk_encoding.hpp"
#include "store/hdf5_calls.hpp"

namespace fabricmark {

inline constexpr std::size_t chunk_bytes = numbers_per_chunk * sizeof(double);

/// One column of a table, as a chunked dataset that only grows. Only text of a fixed width has a
/// checksum, so a text column is rewritten when it gets a longer text than it can hold.
class StoredColumn {
 public:
  // `file` and `spec` must outlive the column.
  static StoredColumn open(hid_t file, const std::string& path, const ColumnSpec& spec);
  static StoredColumn create(hid_t file, const std::string& path, const ColumnSpec& spec,
                             std::size_t text_width = 1);

  hsize_t length() const;
  ColumnData read(hsize_t first, hsize_t count) const;
  /// `encoded` may hold the last of the cells, if those end where a chunk does.
  void append(const ColumnData& cells, const EncodedChunks& encoded = {});
  /// Appends the `count` rows of `from` that follow those which this column has.
  void copy_next(const StoredColumn& from, hsize_t count);

 private:
  StoredColumn(hid_t file, std::string path, const ColumnSpec& spec)
      : file_(file), path_(std::move(path)), spec_(&spec) {}

  std::size_t width() const { return H5Tget_size(type_.get()); }
  hsize_t texts_per_piece() const;
  void transfer(auto call, hsize_t first, hsize_t count, auto* cells) const;
  Strings read_texts(hsize_t first, hsize_t count) const;
  hsize_t lengthen(hsize_t count);
  void widen(std::size_t wanted);
  template <class Cell>
  void append_cells(std::span<const Cell> numbers);
  void append_cells(std::span<const std::string> texts);
  void append_chunks(const EncodedChunks& chunks);
  bool is_all_blank() const;
  bool append_stored_chunk(const StoredColumn& from, hsize_t first);

  hid_t file_;
  std::string path_;
  const ColumnSpec* spec_;
  Handle dataset_;
  /// The type of a cell in memory. For text it is the stored type.
  Handle type_;
};

}  // namespace fabricmark
