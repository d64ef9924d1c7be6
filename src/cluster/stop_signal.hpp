#pragma once

#include <string>

namespace fabricmark {

/// From now on SIGINT, SIGTERM, SIGHUP and SIGUSR1 ask for an orderly stop.
void catch_stop_signals();

/// The signal that asked this rank to stop, or 0.
int stop_signal();

/// Whether the user pressed Ctrl-C again, and so does not want to wait.
bool interrupted_twice();

std::string describe_stop(int signal);

}  // namespace fabricmark
