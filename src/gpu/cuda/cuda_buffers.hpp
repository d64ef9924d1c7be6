#pragma once

#include "gpu/cuda/cuda_driver.hpp"
#include "gpu/gpu.hpp"

namespace fabricmark {

// Both work in the calling thread's context, which is that of `device`.
std::unique_ptr<GpuBuffer> allocate_buffer(CUdevice device, std::int64_t size, BufferKind kind);
std::unique_ptr<PeerBuffer> map_buffer(CUdevice device, const std::string& shared);

}  // namespace fabricmark
