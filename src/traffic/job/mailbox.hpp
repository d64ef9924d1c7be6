#pragma once

#include <atomic>
#include <vector>

namespace fabricmark {

/// Passes items from any threads to one, without a lock. It has a place for each item that can ever
/// come, so it never fills.
template <class Item>
class Mailbox {
 public:
  /// Call it before any thread uses the mailbox.
  void make_room(std::size_t items) { slots_ = std::vector<Slot>(items); }

  void put(const Item& item) {
    Slot& slot = slots_.at(filled_.fetch_add(1, std::memory_order_relaxed));
    slot.item = item;
    slot.is_ready.store(true, std::memory_order_release);
  }

  /// Returns null if nothing waits.
  const Item* take() {
    if (taken_ == slots_.size() || !slots_[taken_].is_ready.load(std::memory_order_acquire))
      return nullptr;
    return &slots_[taken_++].item;
  }

 private:
  struct Slot {
    Item item{};
    std::atomic<bool> is_ready = false;
  };

  std::vector<Slot> slots_;
  std::atomic<std::size_t> filled_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace fabricmark
