#include "gpu/cuda/cuda_driver.hpp"

#include <fmt/core.h>

namespace fabricmark {

void* CudaDriver::address_of(const char* name, int since) const {
  // The bare symbol is the one of CUDA 11.3, which every later driver still has.
  using Find = CUresult (*)(const char*, void**, int, cuuint64_t);
  const auto get_address = library_.find<Find>("cuGetProcAddress");
  void* address = nullptr;
  if (get_address != nullptr &&
      get_address(name, &address, since, CU_GET_PROC_ADDRESS_LEGACY_STREAM) == CUDA_SUCCESS &&
      address != nullptr)
    return address;
  throw GpuError(fmt::format("libcuda.so.1 has no {}; install NVIDIA's driver 515 or later", name));
}

int CudaDriver::version() const {
  int code = 0;
  require(driver_version(&code), "learn the driver's version");
  return code;
}

void CudaDriver::require(CUresult result, std::string_view attempt, std::string_view remedy) const {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  if (error_string(result, &text) != CUDA_SUCCESS) text = "unknown error";
  throw GpuError(fmt::format("cannot {}: {} (CUDA error {}){}{}", attempt, text,
                             static_cast<int>(result), remedy.empty() ? "" : "; ", remedy));
}

const CudaDriver& cuda() {
  static const CudaDriver driver = [] {
    CudaDriver loaded;
    loaded.require(loaded.init(0), "start CUDA",
                   "see nvidia-smi and CUDA_VISIBLE_DEVICES, and give the job its GPUs");
    return loaded;
  }();
  return driver;
}

}  // namespace fabricmark
