#include "gpu/cuda/cuda_backend.hpp"

namespace fabricmark {
namespace {

[[noreturn]] void lacks(const std::string& what, const std::string& needs) {
  throw GpuError("this build has no " + what + "; build it again where CMake finds " + needs);
}

class CudaBackend final : public GpuBackend {
 public:
  const GpuVendor& vendor() const override { return vendor_; }

  const GpuRuntime& runtime() const override {
    if constexpr (FABRICMARK_HAS_CUDA) return cuda_runtime();
    lacks("CUDA", "nvcc and cuda.h");
  }
  const CollectiveLibrary& collectives() const override {
    if constexpr (FABRICMARK_HAS_NCCL) return nccl_library();
    lacks("NCCL", "nccl.h");
  }
  const GpuMonitor& monitor() const override {
    if constexpr (FABRICMARK_HAS_NVML) return nvml_monitor();
    lacks("NVML", "nvml.h");
  }
  const GpuMathLibrary& ffts() const override {
    if constexpr (FABRICMARK_HAS_CUDA_MATH) return cufft_library();
    lacks("cuFFT", "cufft.h and cublas_api.h");
  }
  const GpuMathLibrary& matrix_products() const override {
    if constexpr (FABRICMARK_HAS_CUDA_MATH) return cublas_library();
    lacks("cuBLAS", "cufft.h and cublas_api.h");
  }

 private:
  GpuVendor vendor_{
      .pci_vendor = 0x10de,
      .kernel_module = "nvidia",
      .device_file = "/dev/nvidia",
      .visibility_variable = "CUDA_VISIBLE_DEVICES",
      .peer_memory_paths = {"module/nvidia_peermem/version",
                            "kernel/mm/memory_peers/nv_mem/version"},
      .runtime_name = "CUDA",
      .monitor_name = "NVML",
      .smi_tool = "nvidia-smi",
      .partitioning_name = "MIG",
      .logged_fault = "an Xid",
      .peer_memory_module = "nvidia-peermem",
      .dma_buf_remedy =
          "install NVIDIA's open kernel modules (515 or later) on Linux 5.12 or later"};
};

}  // namespace

const GpuBackend& cuda_backend() {
  // A thread that is stuck in the driver may outlive the program's static objects.
  static const auto* const backend = new CudaBackend;
  return *backend;
}

}  // namespace fabricmark
