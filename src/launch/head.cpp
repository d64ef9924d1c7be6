#include "launch/head.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <iterator>
#include <utility>

#include "base/owned.hpp"
#include "base/ranges.hpp"
#include "base/units.hpp"
#include "cluster/head_link.hpp"
#include "cluster/mpi_session.hpp"
#include "cluster/stop_signal.hpp"
#include "host/machine.hpp"
#include "launch/child_process.hpp"
#include "launch/diagnosis.hpp"
#include "launch/notes.hpp"
#include "launch/preparation.hpp"
#include "launch/result_relay.hpp"
#include "scenario/job_files.hpp"

namespace fabricmark {
namespace {

/// So many launches in a row may break off without getting further.
constexpr int most_idle_launches = 3;

/// How long rank 0 has said nothing, against how long it may.
class SilenceTimer {
 public:
  /// The other ranks get the first word, since they can name a rank that is frozen.
  explicit SilenceTimer(Nanos rank_timeout) : margin_(rank_timeout + 10 * second) {}

  void hear(const HeadMessage& message) {
    lasted_ = 0;
    if (message.event == HeadEvent::alive)
      promised_ = whole_number(trim(message.detail)).value_or(head_pulse_period);
  }

  /// Time that we spent suspended or blocked does not count.
  void listen() {
    const Nanos now = monotonic_now();
    lasted_ += std::min(now - std::exchange(last_listened_, now), second);
  }

  Nanos limit() const { return promised_ + margin_; }
  bool is_too_long() const { return lasted_ > limit(); }

 private:
  Nanos margin_;
  Nanos promised_ = head_pulse_period;
  Nanos lasted_ = 0;
  Nanos last_listened_ = monotonic_now();
};

/// One launcher, from its start to its end.
class RunningLaunch {
 public:
  RunningLaunch(const Preparation& prepared, const RunSettings& run, ResultRelay& relay,
                const std::string& input)
      : launcher_(prepared.command[0]),
        plan_(prepared.launch_plan),
        names_(prepared.names),
        relay_(relay),
        child_(prepared.command, ChildProcess::Streams::apart),
        start_deadline_(start_deadline(run.launch_timeout)),
        // A silent rank is named within rank_timeout, and the file may be long.
        patience_(2 * run.rank_timeout + 60 * second),
        silence_(run.rank_timeout) {
    relay_.begin_launch();
    child_.send(input);
  }

  void follow() {
    while (!child_.status()) {
      const Strings errors = child_.read_lines(50 * millisecond);
      for (const auto& line : child_.take_output()) {
        if (relay_.take(line)) continue;
        relay_.pass_on();
        take(line);
      }
      relay_.pass_on();
      for (const auto& line : errors) take(line);
      if (stop_signal() != 0 && !told_to_stop_) pass_on_stop();
      never_started_ = !started_ && !end_by_ && child_.age() > start_deadline_;
      if (!started_ && !end_by_ && child_.age() > next_progress_) show_progress();
      if (started_ && !concluded_) silence_.listen();
      const bool overdue = silence_.is_too_long() || (end_by_ && child_.age() > *end_by_);
      if (overdue || never_started_ || interrupted_twice()) child_.end();
    }
  }

  bool started() const { return started_; }
  /// It neither came to an end in order, nor was told to stop.
  bool broke_off() const { return !ending_ && stop_signal() == 0; }
  /// The result file's path, which is empty if rank 0 did not get as far as writing it.
  const std::string& file() const { return file_; }
  std::int64_t windows() const { return windows_; }
  /// What the ranks and the launcher have said about hosts.
  const std::vector<HostLoss>& losses() const { return losses_; }

  ExitStatus status() const {
    if (ending_) return *ending_;
    if (explained_) return child_.status() == 2 ? ExitStatus::bad_input : ExitStatus::could_not_run;
    if (stop_signal() != 0) throw RunError(describe_stop(stop_signal()));
    if (never_started_) {
      throw RunError(fmt::format(
          "every host answered, but the ranks have not started together after {}; check that the "
          "hosts reach each other on the management network, name it with --launcher-args '--mca "
          "btl_tcp_if_include eth0', or raise --launch-timeout",
          format_duration(start_deadline_)));
    }
    const auto ended = fmt::format("{} ended with status {}", launcher_, *child_.status());
    if (!started_) {
      throw RunError(ended +
                     " before the ranks had started; see its messages above, and the command that "
                     "`fabricmark plan --survey` prints");
    }
    const auto cause =
        silence_.is_too_long()
            ? fmt::format("{} passed on nothing from rank 0 for {}, so it hung or a host was lost",
                          launcher_, format_duration(silence_.limit()))
            : ended + " in mid-run, so a rank or host was lost";
    throw RunError(cause +
                   "; the result file has every finished window, and --resume continues it");
  }

 private:
  void show_progress() {
    next_progress_ = child_.age() + launch_progress_period;
    print_note(fmt::format(
        "{} has been starting {} on {} for {}, and may take {}", launcher_,
        counted(std::ssize(plan_.infos), "rank"), counted(std::ssize(plan_.hosts), "host"),
        format_duration(child_.age() / second * second), format_duration(start_deadline_)));
  }

  void take(const std::string& line) {
    if (const auto message = read_head_message(line)) return take(*message);
    const bool is_error = line.find("fabricmark: error:") != std::string::npos;
    explained_ = explained_ || is_error;
    // mpirun then ends the ranks, but Open MPI 4 often fails to end itself.
    if (line.find("lost communication with a remote daemon") != std::string::npos)
      end_within(5 * second);
    if (const auto host = dropped_host(line)) take_dropped(*host);
    // After rank 0's last word, the launcher only describes how it cleans up.
    const bool is_chatter =
        concluded_ || (told_to_stop_ && line.find("Forwarding signal") != std::string::npos);
    if (!is_chatter || is_error) print_remark(line);
  }

  void take(const HeadMessage& message) {
    if (message.event == HeadEvent::silence) return take_silence(message.detail);
    silence_.hear(message);
    if (message.event == HeadEvent::started) started_ = true;
    if (message.event == HeadEvent::recording) file_ = message.detail;
    if (message.event == HeadEvent::saved)
      windows_ = whole_number(trim(message.detail)).value_or(0) + 1;
    if (message.event == HeadEvent::ended) {
      ending_ = static_cast<ExitStatus>(whole_number(trim(message.detail)).value_or(3));
      concluded_ = true;
      // The file is safe by now, but a rank may hang in its driver on the way out.
      end_by_ = child_.age() + patience_;
    }
    if (message.event == HeadEvent::aborted) {
      concluded_ = true;
      // Open MPI waits for the daemon of a host that is frozen or cut off.
      end_within(5 * second);
    }
  }

  void take_dropped(const std::string& name) {
    if (const Strings& hosts = names_.find(name); hosts.size() == 1)
      losses_.push_back({HostLoss::Sign::dropped, hosts[0]});
  }

  /// A rank that has reported a silence sends no more pulses, which says nothing about its host.
  void take_silence(const std::string& detail) {
    const auto loss = decode_loss(detail);
    if (loss && std::ranges::count(losses_, loss->host, &HostLoss::peer) == 0)
      losses_.push_back(*loss);
  }

  void end_within(Nanos time) {
    const Nanos deadline = child_.age() + time;
    end_by_ = std::min(end_by_.value_or(deadline), deadline);
  }

  /// Either launcher passes SIGUSR1 on, but kills its ranks at SIGINT or SIGTERM.
  void pass_on_stop() {
    told_to_stop_ = true;
    if (stop_signal() == SIGINT) print_note("stopping in order; Ctrl-C again stops at once");
    if (started_) {
      child_.send(stop_notice(stop_signal()));
      child_.signal(SIGUSR1);
    }
    end_within(started_ ? patience_ : 0);
  }

  std::string launcher_;
  const LaunchPlan& plan_;
  const HostNames& names_;
  ResultRelay& relay_;
  ChildProcess child_;
  Nanos start_deadline_;
  Nanos next_progress_ = launch_progress_period;
  Nanos patience_;
  SilenceTimer silence_;
  std::optional<Nanos> end_by_;
  std::optional<ExitStatus> ending_;
  std::string file_;
  std::int64_t windows_ = 0;
  std::vector<HostLoss> losses_;
  bool started_ = false;
  bool never_started_ = false;
  bool told_to_stop_ = false;
  bool explained_ = false;
  bool concluded_ = false;
};

void announce(const Preparation& prepared) {
  Strings absent;
  for (const auto& [part, cause] : prepared.launch_plan.absent) absent.push_back(part);
  if (!absent.empty()) print_note("going on without " + fold_names(absent));
  for (const auto& text : prepared.notes) print_note(text);
}

/// The launches of one run.
class Head {
 public:
  Head(const ScenarioSource& source, RankCommand command)
      : scenario_(with_launch_hosts(source)), command_(std::move(command)) {
    if (!command_.writes_result()) return;
    auto& files = command_.input.job_files;
    files = read_job_files(scenario_, std::move(files));
    check_job_files(scenario_.provisional(), files);
  }

  ExitStatus run() {
    ExitStatus status{};
    try {
      status = launch_until_done();
    } catch (const std::exception&) {
      relay_.finish();
      throw;
    }
    const auto cause = relay_.finish();
    if (cause.empty()) return status;
    Strings show{"fabricmark", "show", file_};
    std::ranges::copy(command_.options, std::back_inserter(show));
    throw RunError(fmt::format("cannot write the output: {}{}", cause,
                               file_.empty() ? "" : "; to see it, run: " + shell_line(show)));
  }

  void hand_over_losses(const LossKeeper& keep) const {
    if (file_.empty() || losses_.empty()) return;
    try {
      keep(file_, losses_);
    } catch (const std::exception& error) {
      print_note(fmt::format(
          "the lost hosts may be missing from the file ({}); leave them out of a resumed run with "
          "--exclude until you have checked them",
          error.what()));
    }
  }

 private:
  ExitStatus launch_until_done() {
    results_ = survey_for(scenario_);
    while (true) {
      const Preparation prepared = prepare_launch(scenario_, results_, command_);
      announce(prepared);
      announce_losses(losses_);
      RunningLaunch launch(prepared, scenario_.run(), relay_,
                           announce_launch_input(prepared.launch_input));
      launch.follow();
      if (!launch.file().empty()) {
        file_ = launch.file();
        losses_.clear();
      }
      if (!launch.broke_off() || !(launch.started() || outlives_hosts(scenario_.provisional())))
        return launch.status();
      const bool lost_a_host = look_for_losses(launch, prepared.launch_plan);
      if (!goes_on(launch, prepared.launch_plan, lost_a_host)) {
        if (!file_.empty()) print_note(fmt::format("to go on, add: --output {} --resume", file_));
        return launch.status();
      }
      print_note("the run lost its ranks, and goes on with the hosts that answer");
      if (file_.empty()) continue;
      announce_relaunch();
      scenario_.resume(file_);
    }
  }

  /// Asks the hosts again. Returns whether anything points to one.
  bool look_for_losses(const RunningLaunch& launch, const LaunchPlan& launch_plan) {
    const auto known = losses_.size();
    // These come first, so that they are kept if a signal ends the survey.
    std::ranges::copy(launch.losses(), std::back_inserter(losses_));
    if (launch.started()) print_note("asking the hosts again");
    const auto before = std::exchange(results_, survey_for(scenario_, results_));
    const auto found = find_losses(launch_plan.hosts, before, results_);
    std::ranges::copy(found, std::back_inserter(losses_));
    Strings names;
    for (const HostLoss& loss : found) names.push_back(loss.host);
    if (!names.empty()) print_note(fmt::format("lost {} in mid-run", fold_names(names)));
    return losses_.size() > known;
  }

  /// A launch gets further if it saves more windows, or has fewer hosts, than any before it.
  /// Neither can go on for ever.
  bool goes_on(const RunningLaunch& launch, const LaunchPlan& launch_plan, bool lost_a_host) {
    if (!outlives_hosts(scenario_.provisional())) return false;
    const bool more_windows = launch.windows() > most_windows_;
    const bool fewer_hosts = launch_plan.hosts.size() < fewest_hosts_.value_or(0);
    most_windows_ = std::max(most_windows_, launch.windows());
    fewest_hosts_ = std::min(fewest_hosts_.value_or(SIZE_MAX), launch_plan.hosts.size());
    idle_launches_ = more_windows || fewer_hosts ? 0 : idle_launches_ + 1;
    if (idle_launches_ < most_idle_launches) return more_windows || lost_a_host;
    print_note(fmt::format("{} launches in a row got no further, so the run ends", idle_launches_));
    return false;
  }

  ParsedScenario scenario_;
  RankCommand command_;
  ResultRelay relay_;
  std::vector<SurveyResult> results_;
  std::string file_;
  /// These are the losses that no launch has stored yet.
  std::vector<HostLoss> losses_;
  std::int64_t most_windows_ = 0;
  std::optional<std::size_t> fewest_hosts_;
  int idle_launches_ = 0;
};

}  // namespace

ExitStatus launch_ranks(const ScenarioSource& source, const RankCommand& command,
                        const LossKeeper& keep) {
  Head head(source, command);
  raise_limits();
  catch_stop_signals();
  const ScopeExit hand_over([&] { head.hand_over_losses(keep); });
  return head.run();
}

}  // namespace fabricmark
