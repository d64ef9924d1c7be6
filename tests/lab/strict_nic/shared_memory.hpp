// Building blocks for the file that all processes map. Each is valid and empty when all zero, so
// nobody has to go first.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>

#include "knobs.hpp"

namespace strict {

using Nanos = std::int64_t;
constexpr Nanos microsecond = 1000;
Nanos now();

/// A mutex that survives the death of its holder.
class Lock {
 public:
  void lock();
  void unlock();

 private:
  std::atomic<std::uint32_t> holder_ = 0;
};

/// Wakes a thread of any process.
class Doorbell {
 public:
  std::uint32_t rings() const { return rings_; }
  void ring();
  void wait(std::uint32_t rings_seen, Nanos patience);

 private:
  std::atomic<std::uint32_t> rings_ = 0;
};

/// The part of the file that is set aside for the fabric's tables.
constexpr std::size_t table_bytes = std::size_t{1} << 28;
void* shared_tables();

void* address_of(std::uint64_t offset);
std::uint64_t allocate(std::size_t bytes);
void deallocate(std::uint64_t offset, std::size_t bytes);

/// A pointer that holds in every process, wherever it mapped the file.
template <class T>
class Shared {
 public:
  static Shared make() {
    Shared made;
    made.offset_ = allocate(sizeof(T));
    new (address_of(made.offset_)) T{};
    return made;
  }
  void release() const { deallocate(offset_, sizeof(T)); }
  T* operator->() const { return static_cast<T*>(address_of(offset_)); }
  T& operator*() const { return *operator->(); }

 private:
  std::uint64_t offset_ = 0;
};

/// Only `size` and `empty` may be called without the owner's lock.
template <class T>
class Ring {
 public:
  void reserve(std::uint32_t capacity) {
    capacity_ = capacity;
    offset_ = allocate(capacity * sizeof(T));
  }
  void release() const { deallocate(offset_, capacity_ * sizeof(T)); }

  std::uint32_t capacity() const { return capacity_; }
  std::uint32_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  void push(const T& entry) {
    at(size_) = entry;
    ++size_;
  }
  T pop() {
    const T entry = at(0);
    // Going back to the start keeps most of a deep ring's pages untouched.
    head_ = --size_ == 0 ? 0 : (head_ + 1) % capacity_;
    return entry;
  }

 private:
  T& at(std::uint32_t position) {
    return static_cast<T*>(address_of(offset_))[(head_ + position) % capacity_];
  }

  std::uint64_t offset_ = 0;
  std::uint32_t capacity_ = 0;
  std::uint32_t head_ = 0;
  std::atomic<std::uint32_t> size_ = 0;
};

/// Finds entries by a 24-bit number. A slot's number changes when it is reused, so that a number
/// left over from an earlier window finds nothing.
template <class T>
class Table {
 public:
  static constexpr std::uint32_t capacity = 1 << 18;

  struct Slot {
    Lock lock;
    std::atomic<std::uint32_t> number;
    std::uint32_t uses;
    std::uint32_t next_free;
    T value;
  };

  Slot& slot(std::uint32_t number) { return slots_[number % capacity]; }
  T* find(std::uint32_t number) {
    return number != 0 && slot(number).number == number ? &slot(number).value : nullptr;
  }

  /// Returns the number of an entry that `fill` has set up, or 0 if the table is full.
  template <class Fill>
  std::uint32_t add(Fill&& fill) {
    const std::lock_guard guard(lock_);
    if (first_free_ == 0 && highest_ == capacity - 1) return 0;
    const std::uint32_t index = first_free_ != 0 ? first_free_ : ++highest_;
    Slot& chosen = slots_[index];
    first_free_ = chosen.next_free;
    fill(*new (&chosen.value) T{});
    return chosen.number = (1 + chosen.uses++ % 63) * capacity + index;
  }

  /// Waits for whoever holds the slot's lock, and hides the entry from all who come later.
  void withdraw(std::uint32_t number) {
    const std::lock_guard guard(slot(number).lock);
    slot(number).number = 0;
  }

  void recycle(std::uint32_t number) {
    const std::lock_guard guard(lock_);
    slot(number).next_free = first_free_;
    first_free_ = number % capacity;
  }

 private:
  Lock lock_;
  std::uint32_t highest_;
  std::uint32_t first_free_;
  Slot slots_[capacity];
};

}  // namespace strict
