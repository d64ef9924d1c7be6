#pragma once

#include <iterator>
#include <memory>
#include <vector>

#include "results/scratch_file.hpp"

namespace fabricmark {

/// A list that gets a row for each window. A soak would make it grow for ever, so the older rows
/// move to a scratch file, or stay in memory if that takes none.
template <class Row>
class WindowSeries {
  static_assert(std::is_trivially_copyable_v<Row>);

 public:
  static constexpr std::size_t rows_per_block = 512;

  /// A row that it gives lasts until it moves on.
  class Iterator {
   public:
    using value_type = Row;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(const WindowSeries& all) : all_(&all) { load(); }
    const Row& operator*() const {
      return index_ < all_->moved() ? block_[index_ % rows_per_block]
                                    : all_->latest_[index_ - all_->moved()];
    }
    Iterator& operator++() {
      if (++index_ % rows_per_block == 0) load();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return index_ == all_->size(); }

   private:
    void load() {
      if (index_ >= all_->moved()) return;
      block_.resize(rows_per_block);
      all_->file_->read(all_->offsets_[index_ / rows_per_block],
                        std::as_writable_bytes(std::span(block_)));
    }

    const WindowSeries* all_;
    std::size_t index_ = 0;
    std::vector<Row> block_;
  };

  Iterator begin() const { return Iterator(*this); }
  static std::default_sentinel_t end() { return {}; }
  std::size_t size() const { return moved() + latest_.size(); }
  bool empty() const { return latest_.empty(); }
  const Row& front() const { return offsets_.empty() ? latest_.front() : first_; }
  const Row& back() const { return latest_.back(); }
  Row& back() { return latest_.back(); }

  std::vector<Row> all() const {
    std::vector<Row> rows;
    rows.reserve(size());
    for (const Row& row : *this) rows.push_back(row);
    return rows;
  }

  void push_back(const Row& row) {
    if (latest_.size() == rows_per_block) move_to_file();
    latest_.push_back(row);
  }

 private:
  std::size_t moved() const { return offsets_.size() * rows_per_block; }

  void move_to_file() {
    if (!file_) file_ = std::make_shared<ScratchFile>();
    const auto offset = file_->append(std::as_bytes(std::span(latest_)));
    if (!offset) return;
    if (offsets_.empty()) first_ = latest_.front();
    offsets_.push_back(*offset);
    latest_.clear();
  }

  /// Copies of the list share it, since no block ever changes.
  std::shared_ptr<ScratchFile> file_;
  std::vector<std::int64_t> offsets_;
  Row first_{};
  std::vector<Row> latest_;
};

}  // namespace fabricmark
