#pragma once

#include <string>

namespace fabricmark {

std::string program_version();

/// Commit, compiler and build type.
std::string build_description();

}  // namespace fabricmark
