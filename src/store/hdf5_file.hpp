#pragma once

#include <memory>
#include <optional>

#include "store/chunk_encoding.hpp"

namespace fabricmark {

/// An HDF5 file of append-only tables: a group for each, with a chunked dataset for each column.
/// All data and metadata have checksums. Failures are RunErrors with the cause but not the path.
class Hdf5File {
 public:
  enum class Mode { create, append, read };

  Hdf5File(const std::string& path, Mode mode);
  ~Hdf5File();

  /// Keeps the library from printing its errors. A thread must call it before it uses a file that
  /// another opened.
  static void set_up_thread();

  /// Says whether a path is that of an HDF5 file, whole or not. It never reads from a pipe.
  static bool is_one(const std::string& path);

  /// Returns the library's own descriptor of the file.
  int descriptor() const;

  void set_attribute(const std::string& name, const std::string& text);
  void set_attribute(const std::string& name, std::int64_t number);
  /// Returns "" if the root has no such text.
  std::string text_attribute(const std::string& name) const;
  std::optional<std::int64_t> number_attribute(const std::string& name) const;

  /// Tables and columns that came after this format version then read as empty or as defaults.
  void assume_format(std::int64_t version);

  void create_table(const TableSpec& table);
  std::int64_t rows(const TableSpec& table);
  /// `encoded` is empty, or what `encode_chunks` has made of `data`.
  void append(const TableSpec& table, const TableData& data,
              const std::vector<EncodedChunks>& encoded = {});
  /// Appends the rows of `from` that come next. It must be flushed, and of this format version.
  void copy_next(const TableSpec& table, Hdf5File& from, std::int64_t count);
  TableData read(const TableSpec& table, std::int64_t first, std::int64_t count);

  /// Makes the bytes on disk a whole file.
  void flush();

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

}  // namespace fabricmark
