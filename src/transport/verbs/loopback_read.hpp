#pragma once

#include "traffic/engine.hpp"
#include "transport/verbs/completion_queue.hpp"
#include "transport/verbs/region.hpp"

namespace fabricmark {

/// A queue pair that is joined to itself. A read through it cannot pass the NIC's earlier writes on
/// their way to a GPU, so when it completes they have arrived.
class LoopbackRead {
 public:
  LoopbackRead(ibv_pd* domain, const ChosenNic& nic, const EngineSetup& setup);

  /// Reads a byte that `key` gives remote access to. Throws a RunError if it fails.
  void read(const std::byte* address, std::uint32_t key);

 private:
  Nanos patience_;
  RegisteredBuffer landing_;
  CompletionQueue completions_;
  Owned<ibv_qp, ibv_destroy_qp> pair_;
};

}  // namespace fabricmark
