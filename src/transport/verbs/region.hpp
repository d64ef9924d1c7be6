#pragma once

#include <infiniband/verbs.h>
#include <functional>
#include <vector>
#include "base/owned.hpp"
#include "memory/host_buffer.hpp"
#include "memory/slots.hpp"
#include "transport/verbs/gpu_direct.hpp"

namespace fabricmark {

/// Slots that the NIC may use.
struct Region {
  std::byte* base{};
  Slots slots{1};
  std::uint32_t local_key{};
  std::uint32_t remote_key{};
  /// The CPU must not touch it.
  bool on_gpu{};

  std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(base); }
  std::byte* slot(std::int64_t index) const { return base + index * slots.stride; }
};

/// A Region as a peer sees it.
struct RemoteRegion {
  std::uint64_t address{};
  std::uint32_t key{};
  std::int64_t slots{};

  bool operator==(const RemoteRegion&) const = default;
};

/// A registered buffer, in equal parts.
class RegisteredBuffer {
 public:
  struct Options {
    unsigned access{};
    bool relaxed_ordering{};
    bool huge_pages{};
    bool registers_each_part{};
    Memory memory{};
    /// The GPU is null for host memory.
    const Gpu* gpu = nullptr;
    GpuRoute route{};
  };

  RegisteredBuffer(ibv_pd* domain, const Slots& per_part, std::size_t parts, const Options& options,
                   const std::function<void()>& keep_alive);

  /// Lanes beyond the number of parts share them.
  Region part(std::size_t lane) const;
  std::int64_t bytes() const { return slots_.bytes() * static_cast<std::int64_t>(parts_); }
  /// The driver accepted the request. It does not say whether the hardware honours it.
  bool relaxed_ordering() const { return relaxed_ordering_; }

 private:
  void allocate(const Options& options, const std::function<void()>& keep_alive);
  void register_range(ibv_pd* domain, std::int64_t offset, std::int64_t size,
                      const Options& options);
  std::byte* data() const { return host_buffer_ ? host_buffer_->data() : gpu_buffer_->data(); }

  Slots slots_;
  std::size_t parts_;
  bool on_gpu_;
  std::optional<HostBuffer> host_buffer_;
  std::unique_ptr<GpuBuffer> gpu_buffer_;
  std::vector<Owned<ibv_mr, ibv_dereg_mr>> registrations_;
  bool relaxed_ordering_;
};

bool is_out_of_memory(int error);

/// Returns the remedy for an errno from creating a queue or a region, or "".
std::string locked_memory_hint(int error);

}  // namespace fabricmark
