#pragma once

#include <string>

namespace fabricmark {

std::string program_version();

/// Names the commit, the compiler and the build type.
std::string build_description();

}  // namespace fabricmark
