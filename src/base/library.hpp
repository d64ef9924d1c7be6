#pragma once

#include <dlfcn.h>
#include <string>
#include <utility>

#include "base/error.hpp"

namespace fabricmark {

/// A library that only some hosts have, opened by name. It is never closed, since it may run
/// threads. What is missing is thrown as a `Failure`, with the loader's words and the remedy, if
/// any.
template <class Failure = RunError>
class Library {
 public:
  explicit Library(const char* name, std::string remedy = {})
      : remedy_(std::move(remedy)), handle_(dlopen(name, RTLD_NOW)) {
    if (handle_ == nullptr) fail();
  }

  /// Returns null if it has no such symbol.
  template <class Pointer>
  Pointer find(const char* symbol) const {
    return reinterpret_cast<Pointer>(dlsym(handle_, symbol));
  }

  template <class Pointer>
  Pointer require(const char* symbol) const {
    const auto address = find<Pointer>(symbol);
    if (address == nullptr) fail();
    return address;
  }

 private:
  [[noreturn]] void fail() const {
    throw Failure("cannot load " + std::string(dlerror()) +
                  (remedy_.empty() ? "" : "; " + remedy_));
  }

  std::string remedy_;
  void* handle_;
};

/// Declares a member that points to the function `name` of `library`, and is called as that is.
#define LIBRARY_FUNCTION(library, name)                             \
  /* NOLINTNEXTLINE(bugprone-macro-parentheses): these are names */ \
  decltype(&::name) name = library.require<decltype(&::name)>(#name)

}  // namespace fabricmark
