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
#include "run/retests.hpp"
#include "run/search.hpp"
#include "run/set_up.hpp"
#include "run/unfit_nics.hpp"
#include "window/window_run.hpp"

namespace fabricmark {
namespace {

/// Saving a run that is cut short, or leaving MPI, sends no pulses.
constexpr Nanos longest_closing = 120 * second;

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
      check_world();
      set_up(source, command_line);
      run_cases();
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

  void check_world() const {
    if (messenger_.size() > 1) return;
    throw AgreedError(ExitStatus::could_not_run,
                      "the ranks did not find each other; use srun --mpi=pmix, or the mpirun of "
                      "the MPI library that fabricmark was built with");
  }

  void set_up(const ScenarioSource& source, const Strings& command_line) {
    const RunHeader header = set_up_.run(source, command_line, mpi_.description());
    scenario_ = set_up_.scenario();
    agree_with_root(messenger_, [&] {
      auto state = find_resume_state(scenario_, header, set_up_.placement().findings);
      run_progress_ = state.run_progress;
      recorder_.emplace(scenario_, std::move(state), std::move(report_), [this] {
        if (!ending_) messenger_.poll();
      });
      messenger_.set_housekeeping([this] { recorder_->tick(); });
    });
    run_progress_ = broadcast(messenger_, run_progress_);
  }

  void run_cases() {
    RankSession session{messenger_, set_up_.placement(), set_up_.cores(),
                        scenario_.run.rank_timeout, recorder_ ? &*recorder_ : nullptr};
    session.clock.add(compare_clocks(messenger_));
    auto& cases = scenario_.cases;
    HangWatch hangs;
    for (std::int32_t first = 0, end = 1; first < std::ssize(cases); first = end++) {
      while (end < std::ssize(cases) && cases[end].comparison == first) ++end;
      run_in_turns(session, first, end);
      hangs.look(session, cases, end);
    }
  }

  /// The arms of a comparison take turns, so that a drift of the machine falls on all alike.
  void run_in_turns(RankSession& session, std::int32_t first, std::int32_t end) {
    std::map<std::int32_t, Case> arms;
    std::map<std::int32_t, FlowChoice> choices;
    std::int64_t repeats = 0;
    for (std::int32_t case_id = first; case_id < end; ++case_id) {
      const Case& each = scenario_.cases[case_id];
      if (run_progress_.done[case_id] == RunProgress::finished) continue;
      arms[case_id] = search_for_rate(session, each, case_id, run_progress_.windows);
      choices[case_id] = choose_flows(session, each, case_id, scenario_.run.acceptance);
      if (each.skipped()) agree_with_root(messenger_, [&] { recorder_->skip_case(case_id); });
      repeats = std::max(repeats, (each.windows() + each.rounds - 1) / each.rounds);
    }
    for (std::int32_t repeat = 0; repeat < repeats; ++repeat) {
      for (const auto& [case_id, current] : arms) {
        for (std::int32_t round = 0; round < current.rounds; ++round) {
          const auto number = repeat * current.rounds + round;
          if (number < run_progress_.done[case_id] || number >= current.windows()) continue;
          run_window(session, current, {run_progress_.windows++, case_id, repeat, round},
                     choices[case_id]);
          if (number + 1 == current.windows() || current.is_soak())
            run_retests(session, current, case_id, run_progress_.windows);
        }
      }
    }
  }

  ExitStatus close_run(const std::string& reason = "") {
    messenger_.set_housekeeping({});
    const ScopeExit close([this] {
      recorder_.reset();
      claim_.reset();
    });
    recorder_->add_findings(find_lost(messenger_.losses(), format_utc(wall_now())));
    const RunJudgement run = recorder_->finish(reason, stopped_);
    saved_path_ = recorder_->path();
    let_launcher_forward();
    print_line(stderr, "saved {}", saved_path_);
    if (run.verdict.verdict == Verdict::fail) return ExitStatus::fail;
    const bool cleared_all = std::ranges::count(run.hosts, HostStanding::good,
                                                &HostVerdict::standing) == std::ssize(run.hosts);
    return cleared_all || !accepts_hosts(scenario_.run) ? ExitStatus::pass
                                                        : ExitStatus::could_not_run;
  }

  void cut_short(const std::string& reason) {
    ending_ = true;
    if (is_root()) promise_event(longest_closing);
    try {
      if (recorder_) close_run(reason);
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
  Scenario scenario_;
  std::optional<ResultClaim> claim_;
  SetUp set_up_{messenger_, head_, claim_};
  std::optional<Recorder> recorder_;
  std::string saved_path_;
  RunProgress run_progress_;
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
