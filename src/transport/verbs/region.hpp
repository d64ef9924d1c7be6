#pragma once

#include <infiniband/verbs.h>

#include "base/owned.hpp"
#include "memory/host_buffer.hpp"
#include "memory/slots.hpp"

namespace fabricmark {

/// A buffer of slots that the NIC may use.
class Region {
 public:
  Region(ibv_pd* domain, const Slots& slots, unsigned access, bool relaxed_ordering);

  const Slots& slots() const { return slots_; }
  std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(buffer_.data()); }
  std::uint32_t local_key() const { return registration_->lkey; }
  std::uint32_t remote_key() const { return registration_->rkey; }
  /// The driver accepted the request. It does not say whether the hardware honours it.
  bool relaxed_ordering() const { return relaxed_ordering_; }

 private:
  Slots slots_;
  HostBuffer buffer_;
  Owned<ibv_mr, ibv_dereg_mr> registration_;
  bool relaxed_ordering_ = false;
};

/// The remedy for an errno from creating a queue or a region, or nothing.
std::string locked_memory_hint(int error);

}  // namespace fabricmark
