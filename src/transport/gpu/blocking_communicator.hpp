#pragma once

#include <future>

#include "gpu/communicator.hpp"

namespace fabricmark {

/// With NCCL_COMM_BLOCKING=1, NCCL's calls wait for the other ranks while they connect. This makes
/// them in the background until then, so that they return at once like any Communicator's.
class BlockingCommunicator final : public Communicator {
 public:
  BlockingCommunicator(const Gpu& gpu, const std::string& id, int ranks, int rank);
  ~BlockingCommunicator() override;

  bool is_ready() const override;
  void note_connected() override { connected_ = true; }
  void start(Operation op, const std::byte* input, std::byte* output, std::int64_t size, int root,
             GpuStream& stream) override;
  void exchange(std::span<const Transfer> transfers, GpuStream& stream) override;
  void find_least(std::byte* number, GpuStream& stream) override;

 private:
  template <class Call>
  void make(Call call);

  const Gpu& gpu_;
  bool connected_ = false;
  mutable std::future<std::unique_ptr<Communicator>> joining_;
  mutable std::future<void> call_;
  mutable std::unique_ptr<Communicator> joined_;
};

}  // namespace fabricmark
