#include "transport/gpu/blocking_communicator.hpp"

#include "gpu/background_call.hpp"
#include "gpu/gpu_backend.hpp"

namespace fabricmark {

BlockingCommunicator::BlockingCommunicator(const Gpu& gpu, const std::string& id, int ranks,
                                           int rank)
    : gpu_(gpu), joining_(call_in_background([&gpu, id, ranks, rank] {
        gpu.enter();
        return gpu_backend().collectives().join(id, ranks, rank);
      })) {}

/// The abort ends a call that waits. A join that waits has nothing to abort yet, and is left.
BlockingCommunicator::~BlockingCommunicator() {
  joined_.reset();
  if (call_.valid()) returns_within(call_, 10 * second);
}

bool BlockingCommunicator::is_ready() const {
  if (joining_.valid()) {
    if (!returns_within(joining_, millisecond)) return false;
    joined_ = joining_.get();
  }
  if (call_.valid()) {
    if (!returns_within(call_, millisecond)) return false;
    call_.get();
  }
  return joined_->is_ready();
}

template <class Call>
void BlockingCommunicator::make(Call call) {
  if (connected_) return call(*joined_);
  call_ = call_in_background([&gpu = gpu_, &joined = *joined_, call] {
    gpu.enter();
    call(joined);
  });
}

void BlockingCommunicator::start(Operation op, const std::byte* input, std::byte* output,
                                 std::int64_t size, int root, GpuStream& stream) {
  make([=, &stream](Communicator& joined) { joined.start(op, input, output, size, root, stream); });
}

void BlockingCommunicator::exchange(std::span<const Transfer> transfers, GpuStream& stream) {
  make([=, &stream](Communicator& joined) { joined.exchange(transfers, stream); });
}

void BlockingCommunicator::find_least(std::byte* number, GpuStream& stream) {
  make([=, &stream](Communicator& joined) { joined.find_least(number, stream); });
}

}  // namespace fabricmark
