// This folder is the only one that calls a GPU vendor's libraries. Each vendor has a subfolder with
// one GpuBackend, and opens its libraries at run time, so that one binary serves every host. Every
// function here throws a GpuError with the cause.
#pragma once

#include "gpu/communicator.hpp"
#include "gpu/gpu.hpp"
#include "gpu/gpu_monitor.hpp"
#include "gpu/transform.hpp"

namespace fabricmark {

/// How a vendor's GPUs show on a host, and its words for messages. It needs none of the libraries.
struct GpuVendor {
  unsigned pci_vendor;
  std::string kernel_module;
  /// A GPU's device file is this path and its number.
  std::string device_file;
  /// The variable that hides GPUs from a process.
  std::string visibility_variable;
  /// Any of these paths in sysfs shows that NICs can register its memory as peer memory.
  Strings peer_memory_paths;

  std::string runtime_name;
  std::string monitor_name;
  std::string smi_tool;
  std::string partitioning_name;
  /// What a GPU's fault is called in the kernel log, with its article.
  std::string logged_fault;
  std::string peer_memory_module;
  std::string dma_buf_remedy;
};

/// The library that lists and drives the GPUs, such as CUDA's driver API.
class GpuRuntime {
 public:
  virtual ~GpuRuntime() = default;

  /// Returns a version such as 12.8.
  virtual std::string version() const = 0;
  /// Lists the GPUs that this process may use. It throws if there are none.
  virtual const std::vector<GpuInfo>& list() const = 0;
  /// Opens and enters a GPU. It stays open until the process ends, since opening takes a second.
  virtual const Gpu& open(int ordinal) const = 0;
};

/// One vendor's libraries. A build or a host may have some of them without the others.
class GpuBackend {
 public:
  virtual ~GpuBackend() = default;

  virtual const GpuVendor& vendor() const = 0;
  virtual const GpuRuntime& runtime() const = 0;
  virtual const CollectiveLibrary& collectives() const = 0;
  virtual const GpuMonitor& monitor() const = 0;
  virtual const GpuMathLibrary& ffts() const = 0;
  virtual const GpuMathLibrary& matrix_products() const = 0;
};

/// Returns the first back end whose kernel module is loaded, or else the first of all, whose errors
/// then say what is missing. It opens no library, and does not throw.
const GpuBackend& gpu_backend();

inline const GpuVendor& gpu_vendor() { return gpu_backend().vendor(); }
inline const std::vector<GpuInfo>& list_gpus() { return gpu_backend().runtime().list(); }
inline const Gpu& open_gpu(int ordinal) { return gpu_backend().runtime().open(ordinal); }

}  // namespace fabricmark
