#include "run/discovery_driver.hpp"

#include "cluster/collectives.hpp"
#include "cluster/head_link.hpp"
#include "cluster/mpi_session.hpp"
#include "cluster/stop_signal.hpp"
#include "host/machine.hpp"
#include "run/set_up.hpp"

namespace fabricmark {

DiscoveryOutcome drive_discovery(const ScenarioSource& source, const Strings& plan_files) {
  const LauncherEnvironment launch = read_launch();
  raise_limits();
  HeadInput head;
  const MpiSession mpi(launch, find_launch_timeout(source));
  Messenger messenger;
  catch_stop_signals();
  DiscoveryOutcome outcome{.is_root = launch.rank == 0};
  try {
    std::optional<ResultClaim> no_claim;
    SetUp set_up(messenger, head, no_claim);
    CablingCheck check = set_up.discover(source, plan_files);
    if (outcome.is_root)
      outcome.discovered = {set_up.placement().fabric, std::move(check),
                            set_up.placement().warnings};
  } catch (const AgreedError& error) {
    if (outcome.is_root) {
      outcome.status = error.status();
      print_error(error.what());
    }
  } catch (const std::exception& error) {
    if (!outcome.is_root) messenger.raise_alarm(error.what());
    print_error(error.what());
    tell_head(HeadEvent::aborted);
    MpiSession::abort(ExitStatus::could_not_run);
  }
  if (outcome.is_root) promise_event(120 * second);
  MpiSession::finish(outcome.status);
  return outcome;
}

}  // namespace fabricmark
