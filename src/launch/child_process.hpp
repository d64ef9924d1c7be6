#pragma once

#include <sys/types.h>

#include <optional>

#include "base/clock.hpp"
#include "base/owned.hpp"
#include "base/text.hpp"

namespace fabricmark {

/// Another program, started without a shell. It has a session of its own, so that Ctrl-C reaches
/// only us and ssh cannot wait at a prompt; it gets SIGTERM if we die.
class ChildProcess {
 public:
  /// A merged child gets no input, and its standard output comes with its errors.
  enum class Streams { merged, apart };

  /// Throws a RunError if the program cannot be started.
  ChildProcess(const Strings& command, Streams streams);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { end(); }

  /// The lines of standard error that have come; it waits at most `patience` for any. Once `status`
  /// has a value, all have been returned.
  Strings read_lines(Nanos patience);
  /// The lines of standard output that read_lines has met meanwhile.
  Strings take_output() { return output_.take_lines(status_.has_value()); }
  /// Writes to its standard input. What does not fit yet goes with later calls of read_lines.
  void send(const std::string& input);
  /// The exit status as a shell would give it, once read_lines has seen the end.
  std::optional<int> status() const { return status_; }
  Nanos age() const { return monotonic_now() - began_; }

  void signal(int number) const;
  /// Sends SIGTERM, and a little later SIGKILL.
  void end();

 private:
  struct Stream {
    Descriptor pipe;
    std::string unread;

    void read_all();
    Strings take_lines(bool ended);
  };

  bool reap(int options);

  pid_t pid_ = -1;
  Stream errors_;
  Stream output_;
  Descriptor input_;
  std::string unsent_;
  /// So much of `unsent_` has been written since it was last emptied.
  std::size_t sent_ = 0;
  std::optional<int> status_;
  Nanos began_ = monotonic_now();
};

struct ProgramOutput {
  /// The exit status is nullopt if the program had to be ended, and 127 if it could not be started.
  std::optional<int> status;
  Strings lines;
};

/// Runs a program to its end, or for `patience`.
ProgramOutput run_briefly(const Strings& command, Nanos patience);

}  // namespace fabricmark
