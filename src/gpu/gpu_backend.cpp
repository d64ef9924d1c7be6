#include "gpu/gpu_backend.hpp"

#include <unistd.h>

#include "gpu/cuda/cuda_backend.hpp"

namespace fabricmark {

const GpuBackend& gpu_backend() {
  static const GpuBackend* const chosen = [] {
    const std::array all{&cuda_backend()};
    for (const GpuBackend* each : all) {
      if (access(("/sys/module/" + each->vendor().kernel_module).c_str(), F_OK) == 0) return each;
    }
    return all.front();
  }();
  return *chosen;
}

}  // namespace fabricmark
