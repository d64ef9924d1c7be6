#include "cli/commands.hpp"
#include "run/conductor.hpp"

namespace fabricmark {

ExitStatus run_command(const RunOptions& options) {
  return conduct(options.source, options.command_line,
                 options.json ? json_report(stdout) : text_report(stdout));
}

}  // namespace fabricmark
