#include "store/background_file_io.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <future>
#include <utility>

#include "base/error.hpp"
#include "base/printable.hpp"
#include "base/units.hpp"

namespace fabricmark {
namespace {

constexpr Nanos stall_worth_a_note = 30 * second;
constexpr Nanos longest_stall = 600 * second;

}  // namespace

BackgroundFileIo::BackgroundFileIo(std::string path, std::function<void()> keep_alive)
    : path_(std::move(path)), keep_alive_(std::move(keep_alive)) {}

void BackgroundFileIo::run(const std::function<void()>& work) {
  note_progress();
  auto done = std::async(std::launch::async, [&] { work(); });
  bool noted = false;
  while (done.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
    keep_alive();
    const Nanos stall = monotonic_now() - last_progress_;
    if (stall > stall_worth_a_note && !std::exchange(noted, true))
      print_line(stderr, "fabricmark: note: waiting for the file system of {}", path_);
    if (stall < longest_stall) continue;
    print_error(
        fmt::format("cannot save {}: its file system has not answered for {}; once it does, "
                    "continue with --resume, or give --output a local disk",
                    path_, format_duration(longest_stall)));
    _exit(static_cast<int>(ExitStatus::could_not_run));
  }
  done.get();
}

void BackgroundFileIo::keep_alive() {
  try {
    if (!interruption_) keep_alive_();
  } catch (const std::exception&) {
    interruption_ = std::current_exception();
  }
}

void BackgroundFileIo::pass_on_interruption() {
  if (interruption_) std::rethrow_exception(std::exchange(interruption_, nullptr));
}

}  // namespace fabricmark
