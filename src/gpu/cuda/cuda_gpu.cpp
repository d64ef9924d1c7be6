#include <fmt/core.h>
#include <algorithm>
#include <cmath>
#include <map>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "gpu/cuda/cuda_backend.hpp"
#include "gpu/cuda/cuda_buffers.hpp"

/// kernels.cu, as the build has embedded it.
extern "C" const unsigned char fabricmark_kernel_image[];

namespace fabricmark {
namespace {

/// This many blocks fill a multiprocessor.
constexpr int blocks_per_processor = 8;
constexpr std::int64_t bytes_per_thread = 16;

void destroy_stream(CUstream stream) { cuda().destroy_stream(stream); }
void destroy_event(CUevent event) { cuda().destroy_event(event); }

CUdevice device_of(int ordinal) {
  CUdevice device{};
  cuda().require(cuda().device(&device, ordinal), "find a GPU");
  return device;
}

/// Returns zero if the driver is too old to know it.
int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  return cuda().device_attribute(&value, which, device) == CUDA_SUCCESS ? value : 0;
}

GpuInfo describe(int ordinal) {
  const CUdevice device = device_of(ordinal);
  std::array<char, 256> name{};
  std::array<char, 32> address{};
  cuda().require(cuda().device_name(name.data(), name.size(), device), "name a GPU");
  cuda().require(cuda().device_address(address.data(), address.size(), device), "locate a GPU");
  return {.ordinal = ordinal,
          .pci_address = lower_case(address.data()),
          .name = name.data(),
          .integrated = attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0,
          .exports_dma_buf = attribute(device, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED) != 0,
          .orders_writes = attribute(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING) >=
                           CU_GPU_DIRECT_RDMA_WRITES_ORDERING_OWNER,
          .flushes_writes =
              (attribute(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS) &
               CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST) != 0,
          .shares_across_hosts =
              attribute(device, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED) != 0,
          .exclusive = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) ==
                       CU_COMPUTEMODE_EXCLUSIVE_PROCESS};
}

bool is_done(CUresult result) {
  if (result == CUDA_ERROR_NOT_READY) return false;
  cuda().require(result, "finish work on the GPU", "see the host's kernel log for an Xid");
  return true;
}

struct Kernels {
  std::array<CUfunction, kernel_names.size()> functions{};
  std::int64_t most_blocks{};
};

class CudaStream final : public GpuStream {
 public:
  CudaStream(const Kernels& kernels, std::size_t marks) : kernels_(kernels) {
    CUstream stream{};
    cuda().require(cuda().create_stream(&stream, CU_STREAM_NON_BLOCKING), "create a GPU stream");
    stream_.reset(stream);
    while (events_.size() < marks) {
      CUevent event{};
      cuda().require(cuda().create_event(&event, CU_EVENT_DEFAULT), "create a GPU event");
      events_.emplace_back(event);
    }
  }

  void fill(std::span<std::byte> target, unsigned char value) override {
    cuda().require(cuda().fill(device_pointer(target.data()), value, target.size(), stream_.get()),
                   "fill GPU memory");
  }

  void copy(std::span<std::byte> target, const std::byte* source) override {
    cuda().require(cuda().copy(device_pointer(target.data()), device_pointer(source), target.size(),
                               stream_.get()),
                   "start a copy");
  }

  void launch(Kernel kernel, const KernelTask& task, std::int64_t shares) override {
    const auto blocks =
        std::clamp<std::int64_t>(divide_up(task.size, bytes_per_thread * threads_per_block), 1,
                                 std::max<std::int64_t>(1, kernels_.most_blocks / shares));
    KernelTask argument = task;
    std::array<void*, 1> arguments{&argument};
    cuda().require(cuda().launch(kernels_.functions[static_cast<std::size_t>(kernel)],
                                 static_cast<unsigned>(blocks), 1, 1, threads_per_block, 1, 1, 0,
                                 stream_.get(), arguments.data(), nullptr),
                   "launch a kernel");
  }

  bool is_idle() const override { return is_done(cuda().query_stream(stream_.get())); }

  void mark(std::size_t number) override {
    cuda().require(cuda().record_event(events_[number].get(), stream_.get()), "record a GPU event");
  }
  bool has_reached(std::size_t mark) const override {
    return is_done(cuda().query_event(events_[mark].get()));
  }
  Nanos between(std::size_t earlier, std::size_t later) const override {
    float milliseconds = 0;
    cuda().require(cuda().elapsed(&milliseconds, events_[earlier].get(), events_[later].get()),
                   "read the GPU's clock");
    return std::llround(static_cast<double>(milliseconds) * millisecond);
  }

  void* handle() const override { return stream_.get(); }

 private:
  const Kernels& kernels_;
  Owned<CUstream_st, destroy_stream> stream_;
  std::vector<Owned<CUevent_st, destroy_event>> events_;
};

class CudaGpu final : public Gpu {
 public:
  /// The primary context is the one that NCCL uses too.
  explicit CudaGpu(int ordinal)
      : info_(cuda_runtime().list().at(ordinal)), device_(device_of(ordinal)) {
    const CUresult opened = cuda().retain_context(&context_, device_);
    try {
      cuda().require(opened, "open GPU " + info_.pci_address,
                     "see nvidia-smi for its health, its compute mode and what else uses it");
    } catch (const GpuError& error) {
      if (opened != CUDA_ERROR_DEVICE_UNAVAILABLE && opened != CUDA_ERROR_OUT_OF_MEMORY) throw;
      throw GpuBusy(error.what());
    }
    enter();
    CUmodule module{};
    cuda().require(cuda().load_module(&module, fabricmark_kernel_image),
                   "load the kernels onto " + info_.name,
                   "build with a CUDA Toolkit that knows this GPU and is no newer than the driver");
    for (std::size_t index = 0; index < kernel_names.size(); ++index)
      cuda().require(cuda().function(&kernels_.functions[index], module, kernel_names[index]),
                     "find a kernel");
    kernels_.most_blocks =
        blocks_per_processor *
        std::max(1, attribute(device_, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  }

  const GpuInfo& info() const override { return info_; }
  void enter() const override { cuda().require(cuda().set_context(context_), "use the GPU"); }

  std::unique_ptr<GpuBuffer> allocate(std::int64_t size, BufferKind kind) const override {
    return allocate_buffer(device_, size, kind);
  }
  std::unique_ptr<PeerBuffer> map(const std::string& shared) const override {
    return map_buffer(device_, shared);
  }
  std::unique_ptr<GpuStream> make_stream(std::size_t marks) const override {
    return std::make_unique<CudaStream>(kernels_, marks);
  }

  void flush_writes() const override {
    cuda().require(cuda().flush_writes(CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX,
                                       CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER),
                   "flush the NIC's writes");
  }

 private:
  GpuInfo info_;
  CUdevice device_;
  CUcontext context_{};
  Kernels kernels_;
};

class CudaRuntime final : public GpuRuntime {
 public:
  const std::vector<GpuInfo>& list() const override {
    static const auto gpus = [] {
      int count = 0;
      cuda().require(cuda().device_count(&count), "count the GPUs");
      if (count == 0)
        throw GpuError("CUDA sees no GPU; see CUDA_VISIBLE_DEVICES, and give the job its GPUs");
      std::vector<GpuInfo> found(count);
      for (int ordinal = 0; ordinal < count; ++ordinal) found[ordinal] = describe(ordinal);
      return found;
    }();
    return gpus;
  }

  std::string version() const override {
    const int code = cuda().version();
    return fmt::format("{}.{}", code / 1000, code / 10 % 100);
  }

  const Gpu& open(int ordinal) const override {
    static std::map<int, CudaGpu> opened;
    const Gpu& gpu = opened.try_emplace(ordinal, ordinal).first->second;
    gpu.enter();
    return gpu;
  }
};

}  // namespace

const GpuRuntime& cuda_runtime() {
  static const CudaRuntime runtime;
  return runtime;
}

}  // namespace fabricmark
