#include "launch/child_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <iterator>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "cluster/stop_signal.hpp"

namespace fabricmark {
namespace {

/// mpirun takes two seconds to end its ranks.
constexpr Nanos grace = 5 * second;

void check_call(bool worked) {
  if (!worked) throw RunError("cannot start a process: " + errno_text(errno));
}

struct Pipe {
  Descriptor from;
  Descriptor into;

  Pipe() {
    std::array<int, 2> ends{};
    check_call(pipe2(ends.data(), O_CLOEXEC) == 0);
    from.reset(ends[0]);
    into.reset(ends[1]);
  }
};

}  // namespace

ChildProcess::ChildProcess(const Strings& command, Streams streams) {
  Strings words = command;
  std::vector<char*> argv;
  for (auto& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  Pipe input;
  Pipe output;
  Pipe errors;
  Pipe failure;
  // An ignored SIGCHLD is inherited, and would take the exit status from us.
  std::signal(SIGCHLD, SIG_DFL);
  pid_ = fork();
  check_call(pid_ >= 0);
  if (pid_ == 0) {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    std::signal(SIGPIPE, SIG_DFL);
    dup2(input.from.get(), STDIN_FILENO);
    dup2((streams == Streams::merged ? errors : output).into.get(), STDOUT_FILENO);
    dup2(errors.into.get(), STDERR_FILENO);
    execvp(argv[0], argv.data());
    const int code = errno;
    _exit(write(failure.into.get(), &code, sizeof code) < 0 ? 126 : 127);
  }
  failure.into.reset();
  if (int code = 0; read(failure.from.get(), &code, sizeof code) > 0) {
    reap(0);
    throw RunError(fmt::format(
        "cannot start {}: {}; put Open MPI's mpirun on the PATH, or give its path with --launcher",
        command[0], errno_text(code)));
  }
  for (const Descriptor* end : {&input.into, &output.from, &errors.from})
    fcntl(end->get(), F_SETFL, O_NONBLOCK);
  errors_.pipe = std::move(errors.from);
  if (streams == Streams::merged) return;
  output_.pipe = std::move(output.from);
  input_ = std::move(input.into);
}

bool ChildProcess::reap(int options) {
  if (int raw = 0; !status_ && waitpid(pid_, &raw, options) == pid_)
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  return status_.has_value();
}

void ChildProcess::Stream::read_all() {
  std::array<char, 65536> piece{};
  while (pipe) {
    const auto count = read(pipe.get(), piece.data(), piece.size());
    if (count == 0) pipe.reset();
    if (count <= 0) break;
    unread.append(piece.data(), count);
  }
}

Strings ChildProcess::Stream::take_lines(bool ended) {
  const auto complete = ended ? unread.size() : unread.rfind('\n') + 1;
  Strings lines = split_lines(unread.substr(0, complete));
  unread.erase(0, complete);
  return lines;
}

Strings ChildProcess::read_lines(Nanos patience) {
  send("");
  std::array<pollfd, 3> ready{{{errors_.pipe.get(), POLLIN, 0},
                               {output_.pipe.get(), POLLIN, 0},
                               {unsent_.empty() ? -1 : input_.get(), POLLOUT, 0}}};
  poll(ready.data(), ready.size(), static_cast<int>(patience / millisecond));
  // Its end counts, not the pipes', which an ssh that it left behind may hold open.
  const bool ended = reap(WNOHANG);
  errors_.read_all();
  output_.read_all();
  return errors_.take_lines(ended);
}

void ChildProcess::send(const std::string& input) {
  unsent_ += input;
  if (unsent_.empty()) return;
  const auto count = write(input_.get(), unsent_.data() + sent_, unsent_.size() - sent_);
  if (count > 0) sent_ += count;
  if (sent_ < unsent_.size() && (count >= 0 || errno == EAGAIN || errno == EINTR)) return;
  unsent_.clear();
  sent_ = 0;
}

void ChildProcess::signal(int number) const {
  if (!status_) kill(pid_, number);
}

void ChildProcess::end() {
  signal(SIGTERM);
  const Nanos deadline = monotonic_now() + grace;
  while (!reap(WNOHANG) && monotonic_now() < deadline) sleep_for(10 * millisecond);
  if (status_) return;
  kill(-pid_, SIGKILL);
  reap(0);
}

ProgramOutput run_briefly(const Strings& command, Nanos patience) {
  ProgramOutput printed;
  try {
    ChildProcess child(command, ChildProcess::Streams::merged);
    while (!child.status() && child.age() < patience && stop_signal() == 0)
      std::ranges::move(child.read_lines(50 * millisecond), std::back_inserter(printed.lines));
    printed.status = child.status();
  } catch (const RunError&) {
    return {127, {"cannot start " + command[0]}};
  }
  if (stop_signal() != 0) throw RunError(describe_stop(stop_signal()));
  return printed;
}

}  // namespace fabricmark
