#include "launch/survey.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <deque>
#include <list>
#include <map>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "base/host_names.hpp"
#include "base/units.hpp"
#include "cluster/stop_signal.hpp"
#include "launch/child_process.hpp"
#include "launch/diagnosis.hpp"
#include "launch/notes.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_at_once = 32;
/// The silent hosts of a group are asked again in so many smaller ones.
constexpr std::size_t subgroups = 16;
/// Launchers that start side by side fail now and then, which is not the host's fault.
constexpr int tries_alone = 3;
/// Lets the daemons of the launch before end.
constexpr Nanos pause_between_tries = 500 * millisecond;

struct HostGroup {
  /// The members are positions in the list of hosts.
  std::vector<std::size_t> members;
  int tries = 0;
  Nanos not_before = 0;
  /// A launcher hangs now and then on a healthy host, so one silence settles nothing.
  bool timed_out_before = false;
  /// It is asked alone to show whether any host can be reached.
  bool is_sample = false;
  /// In the last try, hosts that stay silent keep the results that they have.
  bool is_last = false;
};

struct SurveyLaunch {
  HostGroup group;
  ChildProcess child;
  Strings output;
  SurveyReader reader;
  bool timed_out = false;

  SurveyLaunch(HostGroup asked, const Strings& command)
      : group(std::move(asked)), child(command, ChildProcess::Streams::merged) {}
};

class Survey {
 public:
  Survey(const Launcher& launcher, const Strings& arguments, Nanos timeout)
      : launcher_(launcher), arguments_(arguments), timeout_(timeout) {}

  std::vector<SurveyResult> run(std::vector<SurveyResult> results) {
    results_ = std::move(results);
    auto& all = waiting_.emplace_back().members;
    all.resize(results_.size());
    std::iota(all.begin(), all.end(), 0);
    const ScopeExit end_together([this] {
      for (const SurveyLaunch& launch : running_) launch.child.signal(SIGTERM);
    });
    if (results_.size() > most_at_once)
      print_note("asking " + counted(std::ssize(results_), "host"));
    ask_waiting();
    gave_up_ = !held_back_.empty();
    if (!gave_up_) ask_in_turn();
    if (!slurm_allocation().empty()) allow_for_prologs();
    return results_;
  }

 private:
  bool is_sampling() const { return !held_back_.empty() && !gave_up_; }

  void ask_waiting() {
    while (!waiting_.empty() || !running_.empty()) {
      if (stop_signal() != 0) throw RunError(describe_stop(stop_signal()));
      while (!waiting_.empty() && running_.size() < most_at_once &&
             waiting_.front().not_before <= monotonic_now())
        start_next();
      sleep_for(5 * millisecond);
      running_.remove_if([this](SurveyLaunch& launch) { return follow(launch); });
      if (is_sampling() && reached_another_host(results_))
        ask_in_groups(std::exchange(held_back_, {}));
      if (monotonic_now() > next_progress_) show_progress();
    }
  }

  void show_progress() {
    next_progress_ = monotonic_now() + launch_progress_period;
    const auto answered = std::ranges::count_if(
        results_, [](const SurveyResult& each) { return each.answer.has_value(); });
    print_note(fmt::format(
        "{} of {} have answered, and {}", answered, counted(std::ssize(results_), "host"),
        !is_sampling()
            ? "the others are still being asked"
            : fmt::format(
                  "{} are being asked alone for up to {}, to see whether any can be reached",
                  most_at_once, format_duration(timeout_))));
  }

  void ask_in_groups(const std::vector<std::size_t>& members) {
    const auto size = (members.size() + subgroups - 1) / subgroups;
    for (std::size_t index = 0; index < members.size(); ++index) {
      if (index % size == 0) waiting_.emplace_back();
      waiting_.back().members.push_back(members[index]);
    }
  }

  /// If the cause is here or common to all, asking every host alone could take hours. So the rest
  /// wait until one of a sample has answered. It is spread evenly, since racks fail together.
  void ask_sample(const std::vector<std::size_t>& members) {
    const auto cause =
        fmt::format("it was not asked alone, since {} others were and none answered", most_at_once);
    sample_ends_ = monotonic_now() + timeout_;
    for (std::size_t index = 0, sampled = 0; index < members.size(); ++index) {
      if (index == sampled * members.size() / most_at_once) {
        waiting_.push_back({.members = {members[index]}, .is_sample = true});
        ++sampled;
      } else {
        held_back_.push_back(members[index]);
        results_[members[index]].output = {cause};
      }
    }
  }

  /// Slurm may run a node's prolog inside its first step, which is ours.
  void allow_for_prologs() {
    HostGroup slow{.timed_out_before = true, .is_last = true};
    for (std::size_t member = 0; member < results_.size(); ++member) {
      const SurveyResult& result = results_[member];
      if (!result.answer && !result.was_up && (result.timed_out || gave_up_))
        slow.members.push_back(member);
    }
    if (slow.members.empty()) return;
    const auto drop_down_nodes = [&] {
      const auto down = ask_nodes_down();
      std::erase_if(slow.members,
                    [&](auto member) { return down.contains(results_[member].host); });
    };
    drop_down_nodes();
    if (slow.members.empty()) return;
    waiting_.push_back(slow);
    ask_waiting();
    drop_down_nodes();
    for (const auto member : slow.members) results_[member].may_be_starting = true;
  }

  /// Makes a last try with no other launcher running. Where many hosts fail, chance is not the
  /// cause.
  void ask_in_turn() {
    std::vector<std::size_t> failed;
    for (std::size_t member = 0; member < results_.size(); ++member) {
      const SurveyResult& result = results_[member];
      if (!result.answer && !result.timed_out && !seems_dead(result)) failed.push_back(member);
    }
    if (failed.size() > most_at_once) return;
    for (const auto member : failed) {
      waiting_.push_back({{member}, tries_alone});
      ask_waiting();
    }
  }

  void start_next() {
    std::vector<HostSlots> hosts;
    for (const auto member : waiting_.front().members) hosts.push_back({results_[member].host, 1});
    running_.emplace_back(std::move(waiting_.front()), launcher_.command(hosts, arguments_));
    waiting_.pop_front();
  }

  Nanos patience_for(const HostGroup& group) const {
    // A launch that is ended while it unpacks an image must begin again.
    if (launcher_.starts_containers()) return timeout_;
    // The prologs have run for as long as the sample was asked.
    if (gave_up_) return timeout_ / 3;
    if (group.timed_out_before || group.is_sample) return timeout_;
    // Where even the quickest host is slow, a short try would only have to be repeated.
    return std::clamp(2 * quickest_answer_.value_or(0), timeout_ / 4, timeout_);
  }

  /// Returns true once the launch is over.
  bool follow(SurveyLaunch& launch) {
    for (auto& line : launch.child.read_lines(0)) {
      if (!launch.reader.take(line) && !launch.timed_out) launch.output.push_back(std::move(line));
    }
    const Nanos overdue = is_sampling() ? monotonic_now() - sample_ends_
                                        : launch.child.age() - patience_for(launch.group);
    if (overdue > 0 && !std::exchange(launch.timed_out, true)) launch.child.signal(SIGTERM);
    if (overdue > 3 * second) launch.child.signal(SIGKILL);
    if (!launch.child.status()) return false;
    if (launch.group.members.size() == 1 && !launch.group.is_last) {
      settle_one(launch);
    } else {
      settle_group(launch);
    }
    return true;
  }

  void settle_one(SurveyLaunch& launch) {
    SurveyResult& result = results_[launch.group.members[0]];
    if (!launch.reader.answers().empty()) {
      result.answer = launch.reader.answers()[0];
      if (launch.group.is_sample && !quickest_answer_ && reached_another_host(results_))
        quickest_answer_ = launch.child.age();
    } else if (launch.timed_out && is_sampling()) {
      if (!launch.output.empty()) result.output = launch.output;
      result.timed_out = true;
      // One silence settles nothing, so it is asked again if the rest are.
      held_back_.push_back(launch.group.members[0]);
    } else if (launch.timed_out ? !std::exchange(launch.group.timed_out_before, true)
                                : ++launch.group.tries < tries_alone) {
      result.output = launch.output;
      launch.group.not_before = monotonic_now() + pause_between_tries;
      // The second try after a silence is the longest, so it goes first.
      waiting_.insert(launch.timed_out ? waiting_.begin() : waiting_.end(), launch.group);
    } else {
      result.output = launch.output;
      result.timed_out = launch.timed_out;
    }
  }

  /// Only its names tie an answer to a host, so one that fits none or several ends up alone.
  void settle_group(const SurveyLaunch& launch) {
    HostNames names;
    std::multimap<std::string, const HostSurvey*> answers;
    for (const HostSurvey& answer : launch.reader.answers()) {
      names.add(answer.host, answer.aliases);
      answers.emplace(answer.host, &answer);
    }
    std::map<std::string, int> askers;
    for (const auto member : launch.group.members) ++askers[names.own_name(results_[member].host)];
    std::vector<std::size_t> silent;
    for (const auto member : launch.group.members) {
      const auto name = names.own_name(results_[member].host);
      if (answers.count(name) == 1 && askers[name] == 1) {
        results_[member].answer = *answers.find(name)->second;
      } else if (!launch.group.is_last) {
        silent.push_back(member);
      }
    }
    if (silent.size() > most_at_once && !reached_another_host(results_)) return ask_sample(silent);
    ask_in_groups(silent);
  }

  const Launcher& launcher_;
  const Strings& arguments_;
  Nanos timeout_;
  std::vector<SurveyResult> results_;
  std::deque<HostGroup> waiting_;
  std::list<SurveyLaunch> running_;
  /// These hosts are asked only once one of the sample has answered.
  std::vector<std::size_t> held_back_;
  /// All tries of the sample must end by then.
  Nanos sample_ends_ = 0;
  std::optional<Nanos> quickest_answer_;
  bool gave_up_ = false;
  Nanos next_progress_ = monotonic_now() + launch_progress_period;
};

}  // namespace

std::vector<SurveyResult> survey_hosts(const Launcher& launcher, std::vector<SurveyResult> results,
                                       const Strings& arguments, Nanos timeout) {
  return Survey(launcher, arguments, timeout).run(std::move(results));
}

}  // namespace fabricmark
