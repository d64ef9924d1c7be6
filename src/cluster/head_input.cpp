#include "cluster/head_input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/waiting.hpp"
#include "base/wire.hpp"
#include "cluster/head_link.hpp"

namespace fabricmark {
namespace {

constexpr const char* launch_input_variable = "OMPI_FABRICMARK_INPUT_SIZE";

/// Reads `size` bytes, or gives nullopt if the input ends first or pauses for over `patience`.
std::optional<std::string> read_exactly(int input, std::size_t size, Nanos patience,
                                        const std::function<void()>& keep_alive = {}) {
  std::string bytes(size, '\0');
  for (std::size_t got = 0; got < size;) {
    const Nanos deadline = monotonic_now() + patience;
    while (!await_readable(input, 50 * millisecond)) {
      if (monotonic_now() > deadline) return std::nullopt;
    }
    const auto count = read(input, &bytes[got], size - got);
    if (count <= 0) return std::nullopt;
    got += count;
    if (keep_alive) keep_alive();
  }
  return bytes;
}

}  // namespace

std::string announce_launch_input(const LaunchInput& launch_input) {
  auto bytes = pack(launch_input);
  // A launcher need pass its input on only if there is something to say.
  if (bytes == pack(LaunchInput())) bytes.clear();
  setenv(launch_input_variable, std::to_string(bytes.size()).c_str(), 1);
  return bytes;
}

std::string stop_notice(int signal) { return {static_cast<char>(signal)}; }

HeadInput::HeadInput() {
  if (!has_head()) return;
  input_.reset(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3));
  // The head keeps its end open, so any other reader would wait for ever.
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  dup2(nothing.get(), STDIN_FILENO);
}

LaunchInput HeadInput::read_launch_input(const std::function<void()>& keep_alive) {
  const auto size = whole_number(environment(launch_input_variable)).value_or(0);
  if (!input_ || size == 0) return {};
  if (const auto bytes = read_exactly(input_.get(), size, 20 * second, keep_alive))
    return unpack<LaunchInput>(*bytes);
  throw RunError(
      "the launcher does not pass its standard input to rank 0; take what redirects it out of "
      "--launcher-args");
}

std::optional<int> HeadInput::read_stop_signal() {
  const auto notice = input_ ? read_exactly(input_.get(), 1, 500 * millisecond) : std::nullopt;
  return notice ? std::optional<int>(static_cast<unsigned char>(notice->front())) : std::nullopt;
}

}  // namespace fabricmark
