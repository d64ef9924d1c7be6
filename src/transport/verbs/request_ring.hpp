#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "transport/verbs/region.hpp"

namespace fabricmark {

/// Work requests, built once and linked in a circle, each on its own slot. A worker's lanes share
/// the ring, so it stays in the cache however many lanes there are.
template <class Request>
class RequestRing {
 public:
  /// Rings with different numbers start on different slots.
  RequestRing(const Region& region, std::int64_t size, std::uint32_t longest_list,
              std::int64_t ring_number)
      : requests_(std::bit_ceil(std::max(longest_list, 64U))),
        segments_(requests_.size()),
        mask_(static_cast<std::uint32_t>(requests_.size()) - 1) {
    for (std::uint32_t i = 0; i <= mask_; ++i) {
      const auto offset = region.slots.offset(ring_number * (mask_ + 2) + i);
      segments_[i] = {region.address() + offset, static_cast<std::uint32_t>(size),
                      region.local_key};
      requests_[i].sg_list = &segments_[i];
      requests_[i].num_sge = 1;
      requests_[i].next = &requests_[(i + 1) & mask_];
    }
  }
  RequestRing(const RequestRing&) = delete;
  RequestRing& operator=(const RequestRing&) = delete;

  std::uint32_t size() const { return mask_ + 1; }
  /// Counts from the next request to be posted.
  Request& operator[](std::uint32_t ahead) { return requests_[(cursor_ + ahead) & mask_]; }

  /// Calls `change(request, segment)` for each of the next `count`.
  template <class Change>
  void for_next(std::uint32_t count, Change&& change) {
    Request* const requests = requests_.data();
    ibv_sge* const segments = segments_.data();
    const std::uint32_t mask = mask_;
    for (std::uint32_t at = cursor_; count > 0; --count, ++at)
      change(requests[at & mask], segments[at & mask]);
  }

  /// Hands the next `length` requests to `post` as a list, and moves past them.
  template <class Post>
  int post(std::uint32_t length, Post&& post) {
    Request& last = (*this)[length - 1];
    Request* const following = std::exchange(last.next, nullptr);
    const int error = post(&(*this)[0]);
    last.next = following;
    cursor_ += length;
    return error;
  }

 private:
  std::vector<Request> requests_;
  std::vector<ibv_sge> segments_;
  std::uint32_t mask_;
  std::uint32_t cursor_ = 0;
};

}  // namespace fabricmark
