#pragma once

#include "base/text.hpp"

namespace fabricmark {

/// Writes a command for a person to read and to paste into bash, with its secrets masked. A long
/// list of hosts is written by its ranges, as in $(echo gpu{001..512}:8 | tr ' ' ,).
std::string command_to_paste(const Strings& words);

}  // namespace fabricmark
