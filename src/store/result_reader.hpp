#pragma once

#include "base/error.hpp"
#include "store/format.hpp"
#include "store/hdf5_file.hpp"
#include "store/legacy/old_formats.hpp"

namespace fabricmark {

/// Reads a result file of any format, finished or not. Every failure is an InputError that names
/// the file. If damage crashes HDF5, the process ends with that error.
class ResultReader {
 public:
  /// The header's tables are large on a large fabric. With `info_only` they stay empty.
  enum class Header : std::int8_t { whole, info_only };

  explicit ResultReader(std::string path, Header wanted = Header::whole);

  const RunHeader& header() const { return header_; }

  template <Tabular Record>
  std::vector<Record> read(std::int64_t first = 0, std::int64_t most = INT64_MAX) {
    try {
      auto rows = from_columns<Record>(read(table_spec<Record>(), first, most));
      if constexpr (requires { legacy::upgrade(*this, rows); }) legacy::upgrade(*this, rows);
      return rows;
    } catch (const std::out_of_range& error) {
      throw damaged(error.what());
    }
  }

  TableData read(const TableSpec& table, std::int64_t first, std::int64_t most);
  std::int64_t rows(const TableSpec& table);
  std::string attribute(const std::string& name) const;

  InputError damaged(const std::string& cause) const;

 private:
  template <class Call>
  auto call_hdf5(Call&& call) const;
  std::int64_t read_format() const;

  std::string path_;
  std::unique_ptr<Hdf5File> file_;

  RunHeader header_;
};

/// Walks a table in bounded pieces.
template <Tabular Record>
class RowCursor {
 public:
  explicit RowCursor(ResultReader& reader) : reader_(reader) {}

  /// Hands rows to `take` for as long as it returns true. The row that it refuses stays next.
  template <class Take>
  void take_while(Take&& take) {
    while (true) {
      if (next_ == piece_.size()) {
        piece_ = reader_.read<Record>(read_, rows_per_piece);
        read_ += std::ssize(piece_);
        next_ = 0;
      }
      if (piece_.empty() || !take(piece_[next_])) return;
      ++next_;
    }
  }

 private:
  static constexpr std::int64_t rows_per_piece = 65536;

  ResultReader& reader_;
  std::vector<Record> piece_;
  std::size_t next_ = 0;
  std::int64_t read_ = 0;
};

}  // namespace fabricmark
