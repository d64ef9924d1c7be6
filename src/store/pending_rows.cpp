#include "store/pending_rows.hpp"

#include <utility>

namespace fabricmark {

void PendingRows::write_encoded(Hdf5File& file) {
  if (encoded_.valid()) file.append(table_, full_, encoded_.get());
}

void PendingRows::pass_on_batch(Hdf5File& file) {
  write_encoded(file);
  std::swap(filling_, full_);
  encoded_ = std::async(std::launch::async, [this] { return encode_chunks(table_, full_); });
  // The next batch gets the memory of the one that was written.
  filling_.resize(full_.size());
  for (ColumnData& column : filling_) std::visit([](auto& cells) { cells.clear(); }, column);
}

void PendingRows::write_all(Hdf5File& file) {
  if (empty()) return;
  write_encoded(file);
  full_.clear();
  if (row_count(filling_) > 0) file.append(table_, filling_);
  filling_.clear();
}

}  // namespace fabricmark
