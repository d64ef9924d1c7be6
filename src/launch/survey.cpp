#include "launch/survey.hpp"

#include <algorithm>
#include <csignal>
#include <deque>
#include <list>
#include <map>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "cluster/stop_signal.hpp"
#include "launch/child.hpp"
#include "launch/diagnosis.hpp"
#include "scenario/host_list.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_at_once = 32;
constexpr std::size_t pieces = 16;
/// Launchers that start side by side fail now and then, which is not the host's fault.
constexpr int tries_alone = 3;
/// Lets the daemons of the launch before end.
constexpr Nanos pause_between_tries = 500 * millisecond;

struct Group {
  /// Positions in the list of hosts.
  std::vector<std::size_t> members;
  int tries = 0;
  Nanos not_before = 0;
  /// A launcher hangs now and then on a healthy host, so one silence settles nothing.
  bool timed_out_before = false;
};

struct Probe {
  Group group;
  Child child;
  Strings output;
  std::vector<Answer> answers;
  bool timed_out = false;

  Probe(Group asked, const Strings& command)
      : group(std::move(asked)), child(command, Child::Capture::everything) {}
};

class Survey {
 public:
  Survey(const Launcher& launcher, const Strings& arguments, Nanos timeout)
      : launcher_(launcher), arguments_(arguments), timeout_(timeout) {}

  std::vector<Reply> run(const Strings& hosts) {
    for (const auto& host : hosts) replies_.push_back({host});
    auto& all = waiting_.emplace_back().members;
    all.resize(hosts.size());
    std::iota(all.begin(), all.end(), 0);
    const ScopeExit end_together([this] {
      for (const Probe& probe : running_) probe.child.signal(SIGTERM);
    });
    ask_waiting();
    ask_in_turn();
    return replies_;
  }

 private:
  void ask_waiting() {
    while (!waiting_.empty() || !running_.empty()) {
      if (stop_signal() != 0) throw RunError(describe_stop(stop_signal()));
      while (!waiting_.empty() && running_.size() < most_at_once &&
             waiting_.front().not_before <= monotonic_now())
        start_next();
      sleep_for(5 * millisecond);
      running_.remove_if([this](Probe& probe) { return follow(probe); });
    }
  }

  /// A last try with no other launcher running. Where many hosts fail, chance is not the cause.
  void ask_in_turn() {
    std::vector<std::size_t> failed;
    for (std::size_t member = 0; member < replies_.size(); ++member) {
      const Reply& reply = replies_[member];
      if (!reply.answer && !reply.timed_out && !seems_dead(reply)) failed.push_back(member);
    }
    if (failed.size() > most_at_once) return;
    for (const auto member : failed) {
      waiting_.push_back({{member}, tries_alone});
      ask_waiting();
    }
  }

  void start_next() {
    std::vector<Allotment> hosts;
    for (const auto member : waiting_.front().members) hosts.push_back({replies_[member].host, 1});
    running_.emplace_back(std::move(waiting_.front()), launcher_.command(hosts, arguments_));
    waiting_.pop_front();
  }

  /// Returns true once the probe is over.
  bool follow(Probe& probe) {
    for (auto& line : probe.child.read_lines(0)) {
      if (auto answer = read_answer(line)) {
        probe.answers.push_back(std::move(*answer));
      } else if (!probe.timed_out) {
        probe.output.push_back(std::move(line));
      }
    }
    const Nanos overdue =
        probe.child.age() - (probe.group.timed_out_before ? timeout_ : timeout_ / 4);
    if (overdue > 0 && !std::exchange(probe.timed_out, true)) probe.child.signal(SIGTERM);
    if (overdue > 3 * second) probe.child.signal(SIGKILL);
    if (!probe.child.status()) return false;
    if (probe.group.members.size() == 1) {
      settle_one(probe);
    } else {
      settle_group(probe);
    }
    return true;
  }

  void settle_one(Probe& probe) {
    Reply& reply = replies_[probe.group.members[0]];
    if (!probe.answers.empty()) {
      reply.answer = probe.answers[0];
    } else if (probe.timed_out ? !std::exchange(probe.group.timed_out_before, true)
                               : ++probe.group.tries < tries_alone) {
      probe.group.not_before = monotonic_now() + pause_between_tries;
      waiting_.push_back(probe.group);
    } else {
      reply.output = probe.output;
      reply.timed_out = probe.timed_out;
    }
  }

  /// Only its name ties an answer to a host, so an alias or an address ends up alone.
  void settle_group(const Probe& probe) {
    const auto first_label = [](const std::string& host) {
      return lower_case(host.substr(0, host.find('.')));
    };
    std::multimap<std::string, const Answer*> by_label;
    for (const Answer& answer : probe.answers) by_label.emplace(first_label(answer.host), &answer);
    std::vector<std::size_t> silent;
    for (const auto member : probe.group.members) {
      Reply& reply = replies_[member];
      const auto [first, end] = by_label.equal_range(first_label(reply.host));
      if (std::distance(first, end) == 1 && HostSet({first->second->host}).contains(reply.host)) {
        reply.answer = *first->second;
      } else {
        silent.push_back(member);
      }
    }
    const auto size = (silent.size() + pieces - 1) / pieces;
    for (std::size_t index = 0; index < silent.size(); ++index) {
      if (index % size == 0) waiting_.emplace_back();
      waiting_.back().members.push_back(silent[index]);
    }
  }

  const Launcher& launcher_;
  const Strings& arguments_;
  Nanos timeout_;
  std::vector<Reply> replies_;
  std::deque<Group> waiting_;
  std::list<Probe> running_;
};

}  // namespace

std::vector<Reply> survey_hosts(const Launcher& launcher, const Strings& hosts,
                                const Strings& arguments, Nanos timeout) {
  return Survey(launcher, arguments, timeout).run(hosts);
}

}  // namespace fabricmark
