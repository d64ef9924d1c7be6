// Encodes whole chunks of numbers as HDF5's filters shuffle, deflate and fletcher32 would, in that
// order. It is faster than they are, and calls no HDF5, so any thread may do it.
#pragma once

#include <cstring>
#include <span>

#include "store/table.hpp"

namespace fabricmark {

inline constexpr std::size_t numbers_per_chunk = 4096;

/// Returns what a cell reads as until it is written, which is null where the column has one.
template <class Cell>
Cell blank_cell(bool nullable) {
  if constexpr (std::is_floating_point_v<Cell>) return nullable ? NAN : 0;
  return nullable ? -1 : 0;
}

template <class Cell>
bool are_blank(std::span<const Cell> cells, bool nullable) {
  const Cell blank = blank_cell<Cell>(nullable);
  const auto bytes = std::as_bytes(cells);
  return cells.empty() ||
         (std::memcmp(bytes.data(), std::as_bytes(std::span(&blank, 1)).data(), sizeof blank) ==
              0 &&
          std::memcmp(bytes.data(), bytes.data() + sizeof blank, bytes.size() - sizeof blank) == 0);
}

/// A chunk as the file stores it. It is empty if all its cells are blank.
using EncodedChunk = std::vector<std::uint8_t>;
using EncodedChunks = std::vector<EncodedChunk>;

/// `data` ends where a chunk does. Returns the whole chunks of each column, and none for text.
std::vector<EncodedChunks> encode_chunks(const TableSpec& table, const TableData& data);

}  // namespace fabricmark
