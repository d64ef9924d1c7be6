#pragma once

#include <memory>
#include <string>

#include "gpu/gpu.hpp"

namespace fabricmark {

/// A library's call on one unit of floats. On a GPU it only queues the work.
class Transform {
 public:
  virtual ~Transform() = default;
  /// Leaves `input` as it is. Only a product reads `weights`, which is its right-hand matrix.
  virtual void run(float* input, const float* weights, float* output) = 0;
};

/// A vendor's library for FFTs or for matrix products, such as cuFFT or cuBLAS.
class GpuMathLibrary {
 public:
  virtual ~GpuMathLibrary() = default;
  virtual std::string name() const = 0;
  /// Plans `count` forward complex FFTs of length `size`, or one product of column-major matrices
  /// with that side. The stream must outlive the plan.
  virtual std::unique_ptr<Transform> plan(std::int64_t size, std::int64_t count,
                                          GpuStream& stream) const = 0;
};

}  // namespace fabricmark
