#pragma once

#include <dlfcn.h>
#include <string>

#include "gpu/gpu_error.hpp"

namespace fabricmark {

/// A shared library, opened by name. It is never closed, since a GPU's libraries run threads.
class Library {
 public:
  /// Throws a GpuError with the loader's words, which name the file, and `remedy`.
  Library(const char* name, const std::string& remedy) : handle_(dlopen(name, RTLD_NOW)) {
    if (handle_ == nullptr) throw GpuError("cannot load " + std::string(dlerror()) + "; " + remedy);
  }

  /// Returns null if it has no such symbol.
  template <class Pointer>
  Pointer find(const char* symbol) const {
    return reinterpret_cast<Pointer>(dlsym(handle_, symbol));
  }

 private:
  void* handle_;
};

}  // namespace fabricmark
