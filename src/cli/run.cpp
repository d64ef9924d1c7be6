#include <algorithm>

#include "cli/commands.hpp"
#include "cluster/head_link.hpp"
#include "cluster/launcher_environment.hpp"
#include "cluster/result_stream.hpp"
#include "launch/head.hpp"
#include "output/progress.hpp"
#include "output/report.hpp"
#include "replay/lost_hosts.hpp"
#include "replay/replay.hpp"
#include "run/run_driver.hpp"

namespace fabricmark {

ExitStatus run_command(const RunOptions& options) {
  if (options.json &&
      std::ranges::count(options.source.flags, "perftest_output", &FlagValue::name) > 0)
    throw InputError("--json: perftest's --output has standard output to itself; keep one of them");
  if (!read_launch().by_launcher) {
    RankCommand command;
    if (options.json) command.options.emplace_back("--json");
    if (options.verbose) command.options.emplace_back("--verbose");
    announce_colour(takes_colour(stdout));
    return launch_ranks(options.source, command, add_losses_to_file);
  }
  std::FILE* out = result_stream();
  // mpirun gives a rank a terminal wherever its own output goes, so only a head can tell.
  const TextStyle style{.verbose = options.verbose, .colour = head_takes_colour()};
  const RunOutcome ending =
      drive_run(options.source, options.command_line,
                with_perftest_results(
                    out, options.json ? std::make_unique<Report>() : text_report(out, style)));
  // Afterwards, so that no rank waits while millions of flows are printed, and since Open MPI 5
  // moves the start of a long line to standard error if a progress line comes in between.
  if (options.json && !ending.saved_path.empty()) {
    promise_event(3600 * second);
    let_launcher_forward();
    ResultReader file(ending.saved_path);
    replay(file, *json_report(out));
  }
  require_written(out);
  if (!has_head()) return ending.status;
  if (ending.is_root) tell_head(HeadEvent::ended, std::to_string(static_cast<int>(ending.status)));
  return ExitStatus::pass;
}

}  // namespace fabricmark
