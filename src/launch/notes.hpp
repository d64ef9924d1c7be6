#pragma once

#include <cstdio>
#include <string>

#include "base/clock.hpp"
#include "base/printable.hpp"
#include "base/secrets.hpp"

namespace fabricmark {

/// Until the ranks have started, the head says this often what it waits for.
constexpr Nanos launch_progress_period = 15 * second;

/// Prints to standard error. If that is closed or full, the line is dropped and the run goes on.
inline void print_remark(const std::string& line) { std::fputs((line + "\n").c_str(), stderr); }
inline void print_note(const std::string& text) {
  print_remark("fabricmark: note: " + printable(masked_text(text)));
}

}  // namespace fabricmark
