#pragma once

// The forms in which a sign-off is printed.

#include <cstdio>

#include "output/screen.hpp"
#include "signoff/sign_off.hpp"

namespace fabricmark {

/// Prints the runs, the repairs, the findings that stand, what is untested, the host lists with
/// their scontrol lines, and the verdict.
void print_sign_off(std::FILE* out, const TextStyle& style, const SignOff& merged);
void print_sign_off_json(std::FILE* out, const SignOff& merged);
void print_sign_off_junit(std::FILE* out, const SignOff& merged);

}  // namespace fabricmark
