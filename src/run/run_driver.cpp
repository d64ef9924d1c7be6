#include "run/run_driver.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "base/build_info.hpp"
#include "base/units.hpp"
#include "cluster/clock_sync.hpp"
#include "cluster/collectives.hpp"
#include "cluster/head_input.hpp"
#include "cluster/head_link.hpp"
#include "cluster/mpi_session.hpp"
#include "cluster/stop_signal.hpp"
#include "host/machine.hpp"

#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "base/secrets.hpp"
#include "launch/host_survey.hpp"
#include "output/check_text.hpp"
#include "placement/inventory.hpp"
#include "placement/name_exchange.hpp"
#include "placement/support.hpp"
#include "preflight/loss_counters.hpp"
#include "preflight/preflight.hpp"
#include "replay/lost_hosts.hpp"
#include "run/retests.hpp"
#include "run/search.hpp"
#include "run/unfit_nics.hpp"
#include "scenario/host_list.hpp"
#include "scenario/own_names.hpp"
#include "settings/settings_record.hpp"
#include "store/result_claim.hpp"
#include "transport/transport_info.hpp"
#include "window/counter_sampler.hpp"
#include "window/window_run.hpp"

namespace fabricmark {
namespace {

/// Saving a run that is cut short, or leaving MPI, sends no pulses.
constexpr Nanos longest_closing = 120 * second;

/// A lone rank need not start MPI to fail. A mistake in its scenario is the more useful message.
void check_launch(const LauncherEnvironment& launch, const ScenarioSource& source) {
  if (launch.size.value_or(launch.by_launcher ? 2 : 1) > 1) return;
  load_scenario(with_text(source));
  throw InputError(
      "there is only 1 rank, and a run needs at least 2; leave the launcher out, or start one per "
      "NIC, as in: mpirun -np 2 "
      "--bind-to none fabricmark run ...");
}

/// MPI starts before rank 0 has sent the scenario, so each rank looks for itself.
Nanos find_launch_timeout(const ScenarioSource& source) {
  std::error_code missing;
  const bool is_pipe = std::filesystem::is_other(source.path, missing);
  ScenarioSource flag_alone;
  flag_alone.flags = source.flags;
  std::erase_if(flag_alone.flags,
                [](const FlagValue& flag) { return flag.name != "launch_timeout"; });
  try {
    const bool reads_file = flag_alone.flags.empty() && !is_pipe && !has_head();
    return load_scenario(reads_file ? with_text(source) : flag_alone).run.launch_timeout;
  } catch (const InputError&) {
    // Rank 0 reports a mistake later, and the other ranks need not have the file.
    return default_settings().run.launch_timeout;
  }
}

/// What rank 0 works out for a case once the endpoints are known.
struct Layout {
  std::int64_t rounds{};
  std::string skip_reason;

  static auto members(auto& self) { return std::tie(self.rounds, self.skip_reason); }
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

  void set_up(ScenarioSource source, const Strings& command_line) {
    const auto build = own_build();
    const auto root_build = broadcast(messenger_, build);
    agree(messenger_, [&] {
      if (build == root_build) return;
      throw RunError(
          fmt::format("runs fabricmark {}, but rank 0 runs {}; install one build on every host",
                      build, root_build));
    });
    LaunchInput launch_input;
    agree_with_root(messenger_, [&] {
      launch_input = head_.read_launch_input();
      tell_head(HeadEvent::started);
      source.text = launch_input.scenario;
      source = with_host_file_read(source.text.empty() ? with_text(source) : source);
      const auto run = load_scenario(source).run;
      claim_result(run);
    });
    source = broadcast(messenger_, source);
    scenario_ = load_scenario(source);
    messenger_.set_timeout(scenario_.run.rank_timeout);
    for (const auto& [name, value] : scenario_.run.env) setenv(name.c_str(), value.c_str(), 1);

    const HostNames names = exchange_host_names(messenger_, scenario_.run, launch_input.host_names);
    agree(messenger_, [&] {
      source = with_own_names(source, names);
      scenario_ = load_scenario(source);
    });
    placement_ = place_ranks(messenger_, scenario_, names);
    scenario_ = load_scenario(source, automatic_transport(placement_.cluster_has_rdma));
    lay_out();
    rest_unfit_nics(messenger_, placement_, scenario_);
    const auto unable_ranks = skip_unsupported(messenger_, placement_, cores_, scenario_);
    describe_cores(messenger_, cores_,
                   *std::ranges::min_element(scenario_.cases, {}, &Case::skipped), placement_);
    if (std::ranges::any_of(scenario_.cases,
                            [](const Case& each) { return each.window.counters; })) {
      placement_.counter_names = list_counters(messenger_, placement_);
      if (is_root())
        std::ranges::move(note_uncounted_loss(placement_.endpoints, placement_.counter_names),
                          std::back_inserter(placement_.warnings));
    }
    agree_with_root(messenger_, [&] {
      auto header = make_header(source, command_line);
      run_checks(scenario_, header, placement_.findings, check_wording());
      add_missed_tests(unable_ranks, scenario_, header, placement_.findings);
      scenario_.run.output = claim_->path();
      auto state = find_resume_state(scenario_, header, placement_.findings);
      run_progress_ = state.run_progress;
      recorder_.emplace(scenario_, std::move(state), std::move(report_), [this] {
        if (!ending_) messenger_.poll();
      });
      messenger_.set_housekeeping([this] { recorder_->tick(); });
    });
    run_progress_ = broadcast(messenger_, run_progress_);
  }

  /// Before the file is read to be resumed, so that no other run can add to it meanwhile.
  void claim_result(const RunSettings& run) {
    using enum ResultClaim::Intent;
    if (run.output.empty()) {
      claim_.emplace(format_utc(wall_now(), "fabricmark-%Y%m%d-%H%M%S.h5"), find_free_name);
    } else if (run.resume) {
      claim_.emplace(run.output, is_relaunch() ? take_over : resume);
    } else {
      claim_.emplace(run.output, run.force ? overwrite : create);
    }
  }

  void lay_out() {
    std::vector<Layout> layouts;
    agree_with_root(messenger_, [&] {
      lay_out_what_is_left(*placement_.table, scenario_);
      for (const Case& each : scenario_.cases) layouts.push_back({each.rounds, each.skip_reason});
    });
    layouts = broadcast(messenger_, layouts);
    for (std::size_t index = 0; index < layouts.size(); ++index) {
      scenario_.cases[index].rounds = layouts[index].rounds;
      scenario_.cases[index].skip_reason = layouts[index].skip_reason;
    }
  }

  RunHeader make_header(const ScenarioSource& source, const Strings& command_line) const {
    RunHeader header;
    header.info = {program_version(),
                   build_description(),
                   masked_command(command_line),
                   masked_json(source.text),
                   format_utc(wall_now()),
                   mpi_.description(),
                   masked_json(settings_record(scenario_.run)),
                   environment("SLURM_JOB_ID"),
                   environment("SLURM_JOB_NODELIST")};
    header.endpoints = placement_.endpoints;
    header.cables = placement_.cables;
    Strings hosts;
    for (const Endpoint& each : header.endpoints) hosts.push_back(each.host);
    const RunInfo& info = header.info;
    header.launches = {{0, info.started_utc, info.job_id, info.node_list, fold_names(hosts),
                        info.command_line, own_build()}};
    header.environment = placement_.environment;
    for (auto& fact : header.environment) fact.value = masked_value(fact.name, fact.value);
    header.counter_names = placement_.counter_names;
    for (const auto* warnings : {&placement_.warnings, &scenario_.warnings}) {
      for (const auto& warning : *warnings) header.notes.push_back({masked_text(warning)});
    }
    for (const Case& each : scenario_.cases) {
      const auto id = static_cast<std::int32_t>(header.cases.size());
      header.cases.push_back({id, each.test, each.name, static_cast<std::int32_t>(each.windows()),
                              static_cast<std::int32_t>(each.rounds), each.window.iterations,
                              each.comparison, each.baseline});
      std::int32_t position = 0;
      for (const auto& [name, settings, origins] : each.workloads) {
        const bool mixed = !settings.mix.empty();
        header.workloads.push_back({id, position++, name, pattern_name(settings),
                                    settings.transport, mixed ? Operation::mix : settings.op,
                                    mixed ? std::nullopt : std::optional(settings.size),
                                    settings.pattern.rails, settings.pattern.bidirectional,
                                    settings_record(each.window, settings), settings.measure,
                                    describe_load(each.window, settings), memory_at(settings, true),
                                    memory_at(settings, false)});
      }
    }
    return header;
  }

  void run_cases() {
    RankSession session{messenger_, placement_, cores_, scenario_.run.rank_timeout,
                        recorder_ ? &*recorder_ : nullptr};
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
  Placement placement_;
  CorePlan cores_{messenger_, placement_};
  std::optional<ResultClaim> claim_;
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
