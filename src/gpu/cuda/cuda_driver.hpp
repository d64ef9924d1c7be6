// The driver's functions. Each is asked for by its version, since a bare name may give an old ABI.
#pragma once

#include <cudaTypedefs.h>
#include <string>

#include "base/library.hpp"
#include "gpu/gpu_error.hpp"

namespace fabricmark {

class CudaDriver {
  template <class Pointer>
  Pointer find(const char* name, int since) const {
    return reinterpret_cast<Pointer>(address_of(name, since));
  }
  void* address_of(const char* name, int since) const;

  Library<GpuError> library_{"libcuda.so.1",
                             "install NVIDIA's driver, or give the job or container its GPUs"};

 public:
#define CUDA_FUNCTION(member, name, version) \
  PFN_##name##_v##version member = find<PFN_##name##_v##version>(#name, version)

  CUDA_FUNCTION(init, cuInit, 2000);
  CUDA_FUNCTION(driver_version, cuDriverGetVersion, 2020);
  CUDA_FUNCTION(error_string, cuGetErrorString, 6000);
  CUDA_FUNCTION(device_count, cuDeviceGetCount, 2000);
  CUDA_FUNCTION(device, cuDeviceGet, 2000);
  CUDA_FUNCTION(device_name, cuDeviceGetName, 2000);
  CUDA_FUNCTION(device_attribute, cuDeviceGetAttribute, 2000);
  CUDA_FUNCTION(device_address, cuDeviceGetPCIBusId, 4010);
  CUDA_FUNCTION(retain_context, cuDevicePrimaryCtxRetain, 7000);
  CUDA_FUNCTION(set_context, cuCtxSetCurrent, 4000);
  CUDA_FUNCTION(load_module, cuModuleLoadData, 2000);
  CUDA_FUNCTION(function, cuModuleGetFunction, 2000);
  CUDA_FUNCTION(launch, cuLaunchKernel, 4000);
  CUDA_FUNCTION(flush_writes, cuFlushGPUDirectRDMAWrites, 11030);

  CUDA_FUNCTION(allocate, cuMemAlloc, 3020);
  CUDA_FUNCTION(free, cuMemFree, 3020);
  CUDA_FUNCTION(allocate_pinned, cuMemHostAlloc, 2020);
  CUDA_FUNCTION(free_pinned, cuMemFreeHost, 2000);
  CUDA_FUNCTION(set_pointer_attribute, cuPointerSetAttribute, 6000);
  CUDA_FUNCTION(export_range, cuMemGetHandleForAddressRange, 11070);
  CUDA_FUNCTION(ipc_handle, cuIpcGetMemHandle, 4010);
  CUDA_FUNCTION(ipc_open, cuIpcOpenMemHandle, 11000);
  CUDA_FUNCTION(ipc_close, cuIpcCloseMemHandle, 4010);

  CUDA_FUNCTION(granularity, cuMemGetAllocationGranularity, 10020);
  CUDA_FUNCTION(create, cuMemCreate, 10020);
  CUDA_FUNCTION(release, cuMemRelease, 10020);
  CUDA_FUNCTION(export_handle, cuMemExportToShareableHandle, 10020);
  CUDA_FUNCTION(import_handle, cuMemImportFromShareableHandle, 10020);
  CUDA_FUNCTION(reserve_addresses, cuMemAddressReserve, 10020);
  CUDA_FUNCTION(free_addresses, cuMemAddressFree, 10020);
  CUDA_FUNCTION(map, cuMemMap, 10020);
  CUDA_FUNCTION(unmap, cuMemUnmap, 10020);
  CUDA_FUNCTION(set_access, cuMemSetAccess, 10020);

  CUDA_FUNCTION(create_stream, cuStreamCreate, 2000);
  CUDA_FUNCTION(destroy_stream, cuStreamDestroy, 4000);
  CUDA_FUNCTION(query_stream, cuStreamQuery, 2000);
  CUDA_FUNCTION(copy, cuMemcpyAsync, 4000);
  CUDA_FUNCTION(fill, cuMemsetD8Async, 3020);
  CUDA_FUNCTION(create_event, cuEventCreate, 2000);
  CUDA_FUNCTION(destroy_event, cuEventDestroy, 4000);
  CUDA_FUNCTION(record_event, cuEventRecord, 2000);
  CUDA_FUNCTION(query_event, cuEventQuery, 2000);
  CUDA_FUNCTION(elapsed, cuEventElapsedTime, 2000);
#undef CUDA_FUNCTION

  /// Returns a number such as 12080, for CUDA 12.8.
  int version() const;
  /// Throws a GpuError that begins with "cannot" and `attempt`, unless the call succeeded.
  void require(CUresult result, std::string_view attempt, std::string_view remedy = "") const;
};

const CudaDriver& cuda();

inline CUdeviceptr device_pointer(const void* address) {
  return reinterpret_cast<CUdeviceptr>(address);
}

}  // namespace fabricmark
