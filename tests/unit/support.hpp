#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/error.hpp"

namespace fabricmark {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// The message of the `Thrown` that `step` throws.
template <class Thrown = InputError, class Step>
std::string complaint(Step&& step) {
  try {
    step();
  } catch (const Thrown& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "fabricmark-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw RunError("cannot make a temporary folder");
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  void write(const std::string& name, const std::string& line) const {
    std::filesystem::create_directories(std::filesystem::path(*this / name).parent_path());
    std::ofstream(*this / name) << line << '\n';
  }

 private:
  std::string path_;
};

}  // namespace fabricmark
