// A collective library, such as NCCL. Every function throws a GpuError with the cause.
#pragma once

#include "gpu/gpu.hpp"
#include "model/choices.hpp"

namespace fabricmark {

/// Calls return at once. After each, `is_ready` must become true before the next, or before
/// anything else is put on its stream. The destructor aborts it, which also ends its kernels.
class Communicator {
 public:
  /// A send or a receive.
  struct Transfer {
    bool sends{};
    int peer{};
    std::span<std::byte> bytes;
  };

  virtual ~Communicator() = default;

  /// Also throws for an error that has come up in the background.
  virtual bool is_ready() const = 0;
  /// Says that each kind of call has been made once, so that none has peers left to connect.
  virtual void note_connected() {}

  /// `size` counts as in nccl-tests: all ranks' pieces together, for an operation that has pieces.
  /// all_to_all goes through `exchange` instead.
  virtual void start(Operation op, const std::byte* input, std::byte* output, std::int64_t size,
                     int root, GpuStream& stream) = 0;
  virtual void exchange(std::span<const Transfer> transfers, GpuStream& stream) = 0;
  /// Replaces a 64-bit integer in GPU memory by the least of all ranks'.
  virtual void find_least(std::byte* number, GpuStream& stream) = 0;
};

class CollectiveLibrary {
 public:
  virtual ~CollectiveLibrary() = default;

  /// Returns a version such as 2.28.9.
  virtual std::string version() const = 0;
  /// One member of a communicator makes its id, and all join with it.
  virtual std::string new_id() const = 0;
  /// Joins on the GPU that the calling thread has entered.
  virtual std::unique_ptr<Communicator> join(const std::string& id, int ranks, int rank) const = 0;
};

}  // namespace fabricmark
