#include "cli/commands.hpp"
#include "output/progress.hpp"
#include "run/conductor.hpp"
#include "run/replay.hpp"

namespace fabricmark {

ExitStatus run_command(const RunOptions& options) {
  const Ending ending = conduct(options.source, options.command_line,
                                options.json ? std::make_unique<Report>() : text_report(stdout));
  // Afterwards, so that no rank waits while millions of flows are printed, and since Open MPI 5
  // moves the start of a long line to standard error if a progress line comes in between.
  if (options.json && !ending.saved_path.empty()) {
    let_launcher_forward();
    ResultReader file(ending.saved_path);
    replay(file, *json_report(stdout));
  }
  return ending.status;
}

}  // namespace fabricmark
