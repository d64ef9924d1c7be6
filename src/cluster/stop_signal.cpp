#include "cluster/stop_signal.hpp"

#include <atomic>
#include <csignal>
#include <cstring>
#include <initializer_list>

namespace fabricmark {
namespace {

std::atomic<int> caught = 0;
std::atomic<int> interrupts = 0;

void remember(int number) {
  caught = number;
  if (number == SIGINT) ++interrupts;
}

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = remember;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    const bool under_nohup = number == SIGHUP && inherited.sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(number, &action, nullptr);
  }
  // A write that fails is then an error that we can report.
  std::signal(SIGXFSZ, SIG_IGN);
}

int stop_signal() { return caught; }

bool interrupted_twice() { return interrupts > 1; }

std::string describe_stop(int signal) {
  return std::string("stopped by a signal (") + strsignal(signal) + ")";
}

}  // namespace fabricmark
