#include "gpu/cuda/cuda_buffers.hpp"

#include "base/arithmetic.hpp"
#include "base/units.hpp"
#include "base/wire.hpp"

namespace fabricmark {
namespace {

constexpr auto fabric_handle = CU_MEM_HANDLE_TYPE_FABRIC;
/// The headers name it only from CUDA 12.8.
constexpr unsigned long long map_through_pcie = 1;
constexpr int first_version_with_pcie_mapping = 12080;

/// Smaller allocations share a block, which would be exported with them.
constexpr std::int64_t smallest_block = 2 * mebibyte;

/// How another process finds a buffer.
struct Share {
  bool over_fabric{};
  /// A fabric handle is as large.
  CUipcMemHandle handle{};
  std::int64_t offset{};
  std::int64_t size{};
};

void release_device(std::byte* memory) { cuda().free(device_pointer(memory)); }
void release_pinned(std::byte* memory) { cuda().free_pinned(memory); }
void release_peer(std::byte* memory) { cuda().ipc_close(device_pointer(memory)); }

std::byte* address_of(CUdeviceptr pointer) {
  return reinterpret_cast<std::byte*>(pointer);  // NOLINT(performance-no-int-to-ptr)
}

std::int64_t page_size() { return sysconf(_SC_PAGESIZE); }

std::int64_t gap_to_page(const std::byte* address) {
  const auto number = static_cast<std::int64_t>(device_pointer(address));
  return round_up(number, page_size()) - number;
}

void require_memory(CUresult result, std::int64_t size, const char* kind) {
  cuda().require(result, "allocate " + format_rough_bytes(size) + " of " + kind + " memory",
                 result == CUDA_ERROR_OUT_OF_MEMORY
                     ? "lower size, depth or working_set, or end what else uses the GPU"
                     : "look for an Xid in the host's kernel log");
}

class DeviceBuffer final : public GpuBuffer {
 public:
  explicit DeviceBuffer(std::int64_t size) : size_(round_up(size, page_size())) {
    CUdeviceptr pointer = 0;
    require_memory(cuda().allocate(&pointer, round_up(size_ + page_size(), smallest_block)), size,
                   "GPU");
    memory_.reset(address_of(pointer));
    const unsigned on = 1;
    cuda().require(cuda().set_pointer_attribute(&on, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, pointer),
                   "make operations on GPU memory synchronous");
  }

  std::byte* data() const override { return memory_.get() + gap_to_page(memory_.get()); }

  Descriptor export_dma_buf(std::span<std::byte> pages, bool through_pcie) const override {
    if (through_pcie && cuda().version() < first_version_with_pcie_mapping)
      throw GpuError("the driver is older than CUDA 12.8");
    int descriptor = -1;
    cuda().require(cuda().export_range(&descriptor, device_pointer(pages.data()), pages.size(),
                                       CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD,
                                       through_pcie ? map_through_pcie : 0),
                   "export it");
    return Descriptor(descriptor);
  }

  std::string share() const override {
    Share shared{.offset = gap_to_page(memory_.get()), .size = size_};
    cuda().require(cuda().ipc_handle(&shared.handle, device_pointer(memory_.get())),
                   "share GPU memory with another process");
    return pack(shared);
  }

 private:
  std::int64_t size_;
  Owned<std::byte, release_device> memory_;
};

class PinnedBuffer final : public GpuBuffer {
 public:
  explicit PinnedBuffer(std::int64_t size) {
    void* memory = nullptr;
    require_memory(cuda().allocate_pinned(&memory, size + page_size(), CU_MEMHOSTALLOC_DEVICEMAP),
                   size, "pinned");
    memory_.reset(static_cast<std::byte*>(memory));
  }

  std::byte* data() const override { return memory_.get() + gap_to_page(memory_.get()); }
  Descriptor export_dma_buf(std::span<std::byte> /*pages*/, bool /*through_pcie*/) const override {
    throw GpuError("pinned memory is no dma-buf");
  }
  std::string share() const override { throw GpuError("pinned memory cannot be shared"); }

 private:
  Owned<std::byte, release_pinned> memory_;
};

class LocalPeer final : public PeerBuffer {
 public:
  explicit LocalPeer(const Share& shared) : offset_(shared.offset) {
    CUdeviceptr pointer = 0;
    cuda().require(cuda().ipc_open(&pointer, shared.handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS),
                   "map its memory",
                   "see nvidia-smi topo -p2p rw, and let each rank use all of its host's GPUs");
    memory_.reset(address_of(pointer));
  }

  std::byte* data() const override { return memory_.get() + offset_; }

 private:
  std::int64_t offset_;
  Owned<std::byte, release_peer> memory_;
};

constexpr const char* fabric_remedy =
    "run nvidia-imex on every host, and give the job a channel in /dev/nvidia-caps-imex-channels";

/// Memory that lies behind a fabric handle, whether its own or a peer's.
class FabricBuffer final : public GpuBuffer, public PeerBuffer {
 public:
  FabricBuffer(CUdevice device, std::int64_t size) : FabricBuffer(device) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.requestedHandleTypes = fabric_handle;
    properties.location = location_;
    std::size_t unit = 0;
    cuda().require(cuda().granularity(&unit, &properties, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED),
                   "learn the GPU's page size");
    size_ = round_up(size, static_cast<std::int64_t>(unit));
    CUmemGenericAllocationHandle handle{};
    const CUresult result = cuda().create(&handle, size_, &properties, 0);
    if (result == CUDA_ERROR_OUT_OF_MEMORY) require_memory(result, size, "GPU");
    cuda().require(result, "allocate GPU memory for other hosts", fabric_remedy);
    attach(handle);
  }

  FabricBuffer(CUdevice device, Share shared) : FabricBuffer(device) {
    size_ = shared.size;
    CUmemGenericAllocationHandle handle{};
    cuda().require(cuda().import_handle(&handle, &shared.handle, fabric_handle),
                   "import its memory", fabric_remedy);
    attach(handle);
  }

  FabricBuffer(const FabricBuffer&) = delete;
  FabricBuffer& operator=(const FabricBuffer&) = delete;
  ~FabricBuffer() override {
    if (mapped_) cuda().unmap(pointer_, size_);
    if (pointer_ != 0) cuda().free_addresses(pointer_, size_);
    if (handle_) cuda().release(*handle_);
  }

  std::byte* data() const override { return address_of(pointer_); }
  Descriptor export_dma_buf(std::span<std::byte> /*pages*/, bool /*through_pcie*/) const override {
    throw GpuError("fabric memory is not for a NIC");
  }

  std::string share() const override {
    Share shared{.over_fabric = true, .size = size_};
    cuda().require(cuda().export_handle(&shared.handle, *handle_, fabric_handle, 0),
                   "share GPU memory with other hosts", fabric_remedy);
    return pack(shared);
  }

 private:
  /// Once this has run, the destructor undoes whatever the other constructors get done.
  explicit FabricBuffer(CUdevice device) {
    location_.type = CU_MEM_LOCATION_TYPE_DEVICE;
    location_.id = device;
  }

  void attach(CUmemGenericAllocationHandle handle) {
    handle_ = handle;
    cuda().require(cuda().reserve_addresses(&pointer_, size_, 0, 0, 0), "reserve GPU addresses");
    cuda().require(cuda().map(pointer_, size_, 0, handle, 0), "map fabric memory");
    mapped_ = true;
    const CUmemAccessDesc access{location_, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    cuda().require(cuda().set_access(pointer_, size_, &access, 1), "reach fabric memory",
                   "see the links in nvidia-smi nvlink --status");
  }

  CUmemLocation location_{};
  std::int64_t size_ = 0;
  std::optional<CUmemGenericAllocationHandle> handle_;
  CUdeviceptr pointer_ = 0;
  bool mapped_ = false;
};

}  // namespace

std::unique_ptr<GpuBuffer> allocate_buffer(CUdevice device, std::int64_t size, BufferKind kind) {
  if (kind == BufferKind::pinned) return std::make_unique<PinnedBuffer>(size);
  if (kind == BufferKind::fabric) return std::make_unique<FabricBuffer>(device, size);
  return std::make_unique<DeviceBuffer>(size);
}

std::unique_ptr<PeerBuffer> map_buffer(CUdevice device, const std::string& shared) {
  const auto share = unpack<Share>(shared);
  if (share.over_fabric) return std::make_unique<FabricBuffer>(device, share);
  return std::make_unique<LocalPeer>(share);
}

}  // namespace fabricmark
