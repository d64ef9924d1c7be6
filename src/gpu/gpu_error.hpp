#pragma once

#include "base/error.hpp"

namespace fabricmark {

/// What a GPU's library refused, or the reason why it is not there.
class GpuError : public RunError {
 public:
  using RunError::RunError;
};

/// Another process has the GPU, or its compute mode admits none.
class GpuBusy : public GpuError {
 public:
  using GpuError::GpuError;
};

/// The GPU's work did not end in time.
class GpuStall : public GpuError {
 public:
  using GpuError::GpuError;
};

}  // namespace fabricmark
