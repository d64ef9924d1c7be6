#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace fabricmark {

/// Page-aligned memory, touched and filled at once: no page fault falls into a window, and the
/// pages lie on the node that the calling thread prefers.
class HostBuffer {
 public:
  explicit HostBuffer(std::int64_t size, bool huge_pages = false);

  /// Every byte holds this at first.
  static constexpr unsigned char filler = 0xa5;

  std::byte* data() const { return memory_.get(); }
  std::int64_t size() const { return memory_.get_deleter().size; }

 private:
  struct Unmap {
    std::int64_t size;
    void operator()(std::byte* memory) const;
  };
  std::unique_ptr<std::byte, Unmap> memory_{nullptr, Unmap{0}};
};

}  // namespace fabricmark
