#pragma once

#include <cstdio>

#include "signoff/sign_off.hpp"

namespace fabricmark {

/// Prints the sign-off for node_exporter's textfile collector. Each NIC and link has the figures of
/// the latest run that measured it, for which the runs' files are read again.
void print_prometheus(std::FILE* out, const SignOff& merged);

}  // namespace fabricmark
