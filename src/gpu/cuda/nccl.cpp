#include <fmt/core.h>
#include <nccl.h>

#include "base/library.hpp"
#include "base/wire.hpp"
#include "gpu/cuda/cuda_backend.hpp"
#include "gpu/gpu_error.hpp"

namespace fabricmark {
namespace {

constexpr const char* nccl_remedy = "install NCCL 2.18 or later, and put it on LD_LIBRARY_PATH";

constexpr int oldest_version = 21800;
constexpr std::int64_t float_size = sizeof(float);

std::string format_version(int code) {
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

class Nccl {
  template <class Pointer>
  Pointer find(const char* name) const {
    const auto address = library_.find<Pointer>(name);
    if (address == nullptr)
      throw GpuError(fmt::format("libnccl.so.2 has no {}; {}", name, nccl_remedy));
    return address;
  }

  Library<GpuError> library_{"libnccl.so.2", nccl_remedy};

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses): `member` is a name, not an expression
#define NCCL_FUNCTION(member, name) decltype(&(name)) member = find<decltype(&(name))>(#name)
  NCCL_FUNCTION(get_version, ncclGetVersion);
  NCCL_FUNCTION(error_string, ncclGetErrorString);
  NCCL_FUNCTION(last_error, ncclGetLastError);
  NCCL_FUNCTION(unique_id, ncclGetUniqueId);
  NCCL_FUNCTION(join, ncclCommInitRankConfig);
  NCCL_FUNCTION(state, ncclCommGetAsyncError);
  NCCL_FUNCTION(abort, ncclCommAbort);
  NCCL_FUNCTION(all_reduce, ncclAllReduce);
  NCCL_FUNCTION(all_gather, ncclAllGather);
  NCCL_FUNCTION(reduce_scatter, ncclReduceScatter);
  NCCL_FUNCTION(broadcast, ncclBroadcast);
  NCCL_FUNCTION(reduce, ncclReduce);
  NCCL_FUNCTION(group_start, ncclGroupStart);
  NCCL_FUNCTION(group_end, ncclGroupEnd);
  NCCL_FUNCTION(send, ncclSend);
  NCCL_FUNCTION(receive, ncclRecv);
#undef NCCL_FUNCTION

  int version = 0;

  Nccl() {
    require(get_version(&version));
    if (version < oldest_version)
      throw GpuError(fmt::format("NCCL is {}; {}", format_version(version), nccl_remedy));
  }

  void require(ncclResult_t result) const {
    if (result == ncclSuccess || result == ncclInProgress) return;
    const auto detail = trim(last_error(nullptr));
    throw GpuError(
        fmt::format("NCCL: {}{}{}", error_string(result), detail.empty() ? "" : ": ", detail));
  }
};

const Nccl& nccl() {
  static const Nccl loaded;
  return loaded;
}

void abort_communicator(ncclComm_t communicator) { nccl().abort(communicator); }

cudaStream_t native(GpuStream& stream) { return static_cast<cudaStream_t>(stream.handle()); }

class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(const std::string& id, int ranks, int rank) : ranks_(ranks) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t made = nullptr;
    const ncclResult_t result = nccl().join(&made, ranks, unpack<ncclUniqueId>(id), rank, &config);
    communicator_.reset(made);
    nccl().require(result);
  }

  bool is_ready() const override {
    ncclResult_t state = ncclSuccess;
    nccl().require(nccl().state(communicator_.get(), &state));
    nccl().require(state);
    return state == ncclSuccess;
  }

  void start(Operation op, const std::byte* input, std::byte* output, std::int64_t size, int root,
             GpuStream& stream) override {
    nccl().require(call(op, input, output, size, root, native(stream)));
  }

  void exchange(std::span<const Transfer> transfers, GpuStream& stream) override {
    nccl().require(nccl().group_start());
    ncclResult_t failure = ncclSuccess;
    for (const auto& [sends, peer, bytes] : transfers) {
      const auto result = sends ? nccl().send(bytes.data(), bytes.size(), ncclUint8, peer,
                                              communicator_.get(), native(stream))
                                : nccl().receive(bytes.data(), bytes.size(), ncclUint8, peer,
                                                 communicator_.get(), native(stream));
      if (result != ncclSuccess && result != ncclInProgress) failure = result;
    }
    // The group must end in any case, or this thread's next call would join it.
    const ncclResult_t ending = nccl().group_end();
    nccl().require(failure);
    nccl().require(ending);
  }

  void find_least(std::byte* number, GpuStream& stream) override {
    nccl().require(nccl().all_reduce(number, number, 1, ncclInt64, ncclMin, communicator_.get(),
                                     native(stream)));
  }

 private:
  ncclResult_t call(Operation op, const std::byte* input, std::byte* output, std::int64_t size,
                    int root, cudaStream_t stream) {
    const auto floats = size / float_size;
    ncclComm_t group = communicator_.get();
    switch (op) {
      case Operation::all_reduce:
        return nccl().all_reduce(input, output, floats, ncclFloat, ncclSum, group, stream);
      case Operation::all_gather:
        return nccl().all_gather(input, output, floats / ranks_, ncclFloat, group, stream);
      case Operation::reduce_scatter:
        return nccl().reduce_scatter(input, output, floats / ranks_, ncclFloat, ncclSum, group,
                                     stream);
      case Operation::broadcast:
        return nccl().broadcast(input, output, size, ncclUint8, root, group, stream);
      case Operation::reduce:
        return nccl().reduce(input, output, floats, ncclFloat, ncclSum, root, group, stream);
      default: return ncclInvalidArgument;
    }
  }

  int ranks_;
  Owned<ncclComm, abort_communicator> communicator_;
};

class NcclLibrary final : public CollectiveLibrary {
 public:
  std::string version() const override { return format_version(nccl().version); }

  std::string new_id() const override {
    ncclUniqueId id{};
    nccl().require(nccl().unique_id(&id));
    return pack(id);
  }

  std::unique_ptr<Communicator> join(const std::string& id, int ranks, int rank) const override {
    return std::make_unique<NcclCommunicator>(id, ranks, rank);
  }
};

}  // namespace

const CollectiveLibrary& nccl_library() {
  static const NcclLibrary library;
  return library;
}

}  // namespace fabricmark
