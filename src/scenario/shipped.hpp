#pragma once

// The scenarios that come with the program. They are found from where the program lies, so an
// installation can be moved.

#include <string>

#include "base/text.hpp"

namespace fabricmark {

/// Returns their folder, or "" if the program was copied without them.
std::string shipped_folder();

/// Returns their sorted names, such as "ring" and "verbsmarks/incast".
Strings shipped_names();

/// Returns the path `name` or `name`.json if that exists, or else the shipped scenario of that
/// name. Throws an InputError if a bare name is none of these.
std::string locate_scenario(const std::string& name);

}  // namespace fabricmark
