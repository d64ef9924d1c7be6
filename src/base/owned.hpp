#pragma once

#include <unistd.h>

#include <memory>
#include <utility>

namespace fabricmark {

template <auto Release>
struct Releaser {
  template <class T>
  void operator()(T* handle) const {
    Release(handle);
  }
};

/// Owns a C library's pointer: `Owned<ibv_qp, ibv_destroy_qp>`.
template <class T, auto Release>
using Owned = std::unique_ptr<T, Releaser<Release>>;

/// Owns a C library's integer handle, where a negative one means none.
template <class Id, auto Release>
class OwnedId {
 public:
  OwnedId() = default;
  explicit OwnedId(Id id) : id_(id) {}
  OwnedId(OwnedId&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  OwnedId& operator=(OwnedId&& other) noexcept {
    reset(std::exchange(other.id_, -1));
    return *this;
  }
  ~OwnedId() { reset(); }

  Id get() const { return id_; }
  explicit operator bool() const { return id_ >= 0; }
  Id release() { return std::exchange(id_, -1); }
  void reset(Id id = -1) {
    if (id_ >= 0) Release(id_);
    id_ = id;
  }

 private:
  Id id_ = -1;
};

using Descriptor = OwnedId<int, ::close>;

/// Runs `action` when the scope ends, however it ends.
template <class Action>
class ScopeExit {
 public:
  explicit ScopeExit(Action action) : action_(std::move(action)) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { action_(); }

 private:
  Action action_;
};

}  // namespace fabricmark
