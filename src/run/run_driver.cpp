#include "run/run_driver.hpp"

#include <fmt/core.h>

#include "base/printable.hpp"
#include "base/units.hpp"
#include "cluster/clock_sync.hpp"
#include "cluster/collectives.hpp"
#include "cluster/head_link.hpp"
#include "cluster/mpi_session.hpp"
#include "cluster/stop_signal.hpp"
#include "host/machine.hpp"
#include "replay/lost_hosts.hpp"
#include "run/coordinator.hpp"
#include "run/port_reader.hpp"
#include "run/set_up.hpp"
#include "transport/verbs/driver_calls.hpp"
#include "window/forwarding.hpp"
#include "window/window_run.hpp"

namespace fabricmark {
namespace {

/// Saving a run that is cut short, or leaving MPI, sends no pulses.
constexpr Nanos longest_closing = 120 * second;

/// What the ranks tell rank 0 before each step.
struct RankStatus {
  int signal{};
  /// The NICs whose drivers have hung since the last step.
  std::vector<UnfitRank> hung;

  static auto members(auto& self) { return std::tie(self.signal, self.hung); }
};

class RunDriver {
 public:
  RunDriver(const LauncherEnvironment& launch, Nanos launch_timeout, std::unique_ptr<Report> report)
      : launch_(launch), mpi_(launch, launch_timeout), report_(std::move(report)) {
    messenger_.set_names([host = host_name(), self = messenger_.rank()](Rank rank) {
      return rank == self ? fmt::format("rank {} ({})", rank, host) : fmt::format("rank {}", rank);
    });
  }

  RunOutcome drive_run(const ScenarioSource& source, const Strings& command_line) {
    ExitStatus status = ExitStatus::pass;
    try {
      set_up(source, command_line);
      run_steps();
      agree_with_root(messenger_, [&] { status = close_run(); });
    } catch (const AgreedError& error) {
      status = error.status();
      stopped_ = dynamic_cast<const Stopped*>(&error) != nullptr;
      const auto signal = stopped_ && is_root() ? head_.read_stop_signal() : std::nullopt;
      if (is_root()) cut_short(signal ? describe_stop(*signal) : error.what());
    } catch (const RankError& error) {
      abort(error.what());
    } catch (const std::exception& error) {
      abort(messenger_.name(messenger_.rank()) + ": " + error.what());
    }
    if (!is_root()) status = ExitStatus::pass;
    if (is_root()) promise_event(longest_closing);
    MpiSession::finish(status);
    return {status, saved_path_, is_root()};
  }

 private:
  /// Ranks that did not find each other all believe that they are rank 0.
  bool is_root() const {
    return messenger_.rank() == 0 && (messenger_.size() > 1 || launch_.rank == 0);
  }

  void set_up(const ScenarioSource& source, const Strings& command_line) {
    const RunHeader header = set_up_.run(source, command_line, mpi_.description());
    agree_with_root(messenger_, [&] {
      const auto resumed =
          find_resume_state(set_up_.scenario(), header, set_up_.placement().findings);
      coordinator_.emplace(messenger_, set_up_.scenario(), set_up_.placement(), resumed,
                           std::move(report_), [this] {
                             if (!ending_) messenger_.poll();
                           });
      messenger_.set_housekeeping([this] { coordinator_->show_progress(); });
    });
  }

  void run_steps() {
    const Scenario& plan = set_up_.scenario();
    RankSession session{messenger_, set_up_.placement(), set_up_.cores(), plan.run.rank_timeout};
    session.jobs = &set_up_.jobs();
    session.clock.add(compare_clocks(messenger_));
    PortReader ports(messenger_, set_up_.placement());
    for (Step step = next_step(); step.kind != Step::Kind::end_of_run; step = next_step()) {
      if (step.kind == Step::Kind::read_ports) {
        const StepResult result{.links = ports.read()};
        agree_with_root(messenger_, [&] { coordinator_->take(result); });
        continue;
      }
      const Case current = case_in(step, plan.cases[step.key.case_id]);
      if (step.kind == Step::Kind::trace) {
        end_held_load(session);
        const auto traces = trace_paths(session, current, step.traces);
        agree_with_root(messenger_, [&] { coordinator_->take_traces(traces); });
      } else if (step.kind == Step::Kind::read_tables) {
        const StepResult result{.fabric = reread_forwarding(messenger_, set_up_.placement())};
        agree_with_root(messenger_, [&] { coordinator_->take(result); });
      } else {
        if (coordinator_) session.sink = &coordinator_->begin_window(step, current);
        run_window(session, current, step.key, step.flows);
      }
    }
    end_held_load(session);
  }

  /// The ranks' status goes up the tree, and the step comes down. Throws Stopped in place of a
  /// window if any rank was asked to stop.
  Step next_step() {
    const RankStatus status = reduce(messenger_, own_status(), [](auto& all, const auto& more) {
      all.signal = std::max(all.signal, more.signal);
      all.hung.insert(all.hung.end(), more.hung.begin(), more.hung.end());
    });
    Step chosen = coordinator_ ? coordinator_->next_step(status.hung) : Step();
    chosen.stop_signal = status.signal;
    const Step heard = broadcast(messenger_, chosen);
    if (heard.stop_signal != 0 && heard.kind == Step::Kind::window)
      throw Stopped(heard.stop_signal);
    return coordinator_ ? chosen : heard;
  }

  RankStatus own_status() {
    RankStatus status{stop_signal(), {}};
    const ChosenNic& nic = set_up_.placement().nic;
    const std::string hang = nic.port && nic.problem.empty() ? driver_hang(nic.port->device) : "";
    if (!hang.empty() && !std::exchange(has_told_of_hang_, true))
      status.hung.push_back({messenger_.rank(), 0, FindingKind::port_down, hang});
    return status;
  }

  ExitStatus close_run(const std::string& reason = "") {
    messenger_.set_housekeeping({});
    const ScopeExit close([this] {
      coordinator_.reset();
      claim_.reset();
    });
    const RunJudgement run = coordinator_->finish(
        find_lost(messenger_.losses(), format_utc(wall_now())), reason, stopped_);
    saved_path_ = coordinator_->path();
    let_launcher_forward();
    print_line(stderr, "saved {}", saved_path_);
    if (run.verdict.verdict == Verdict::fail) return ExitStatus::fail;
    const bool cleared_all = std::ranges::count(run.hosts, HostStanding::good,
                                                &HostVerdict::standing) == std::ssize(run.hosts);
    return cleared_all || !accepts_hosts(set_up_.scenario().run) ? ExitStatus::pass
                                                                 : ExitStatus::could_not_run;
  }

  void cut_short(const std::string& reason) {
    ending_ = true;
    if (is_root()) promise_event(longest_closing);
    try {
      if (coordinator_) close_run(reason);
    } catch (const std::exception&) {
      // Saving is what failed, which `reason` says. A file without a verdict reads as incomplete.
    }
    claim_.reset();
    print_error(reason);
  }

  /// The other ranks do not know of this error, so they cannot be led to the end in order.
  [[noreturn]] void abort(const std::string& reason) {
    if (!is_root()) messenger_.raise_alarm(reason);
    cut_short(reason);
    tell_head(HeadEvent::aborted);
    MpiSession::abort(ExitStatus::could_not_run);
  }

  LauncherEnvironment launch_;
  HeadInput head_;
  MpiSession mpi_;
  Messenger messenger_;
  std::unique_ptr<Report> report_;
  std::optional<ResultClaim> claim_;
  SetUp set_up_{messenger_, head_, claim_};
  std::optional<Coordinator> coordinator_;
  std::string saved_path_;
  bool has_told_of_hang_ = false;
  bool ending_ = false;
  bool stopped_ = false;
};

}  // namespace

RunOutcome drive_run(const ScenarioSource& source, const Strings& command_line,
                     std::unique_ptr<Report> report) {
  const LauncherEnvironment launch = read_launch();
  check_launch(launch, source);
  raise_limits();
  RunDriver driver(launch, find_launch_timeout(source), std::move(report));
  catch_stop_signals();
  return driver.drive_run(source, command_line);
}

}  // namespace fabricmark
