#pragma once

// What the ranks tell the fabricmark that launched them. The launcher's exit status would not do:
// its own failures look like ours, and it adds pages of text to any status but 0.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "model/host_loss.hpp"

namespace fabricmark {

enum class HeadEvent {
  /// Every rank is up, and would stop in order.
  started,
  /// The result file is there; the detail is its path.
  recording,
  /// The run is over; the detail is its exit status.
  ended,
  /// The ranks could not be led to the end in order.
  aborted,
  /// Rank 0 lives; the detail is the time until its next event, in nanoseconds.
  alive,
  /// A window is safe in the file; the detail is its number.
  saved,
  /// A rank has stopped hearing another; the detail is the encoded loss.
  silence
};

/// The launcher's daemon wakes for each line, maybe on a worker's core, so pulses are rare.
constexpr Nanos head_pulse_period = 10 * second;

/// Slurm cuts a line at 1,024 bytes, and may put another task's line between the parts.
constexpr std::size_t longest_piece = 900;

struct HeadMessage {
  HeadEvent event{};
  std::string detail;
};

/// The head calls this before it starts a launcher.
void ask_for_events();
/// Whether this process was started by a fabricmark.
bool has_head();
bool head_has_terminal();
/// The head announces whether its standard output takes colour, and rank 0 asks.
void announce_colour(bool wanted);
bool head_takes_colour();
/// The head announces that it launches again to continue a file, and the ranks ask whether it has.
void announce_relaunch();
bool is_relaunch();
/// The head also announces the losses that it knows of, and the file may not.
void announce_losses(const std::vector<HostLoss>& losses);
std::vector<HostLoss> announced_losses();
/// Writes a loss as one word, to pass between the head and the ranks.
std::string encode_loss(const HostLoss& loss);
std::optional<HostLoss> decode_loss(std::string_view word);

/// Reports an event to the head, if there is one.
void tell_head(HeadEvent event, const std::string& detail = "");
/// Keeps the head waiting for so long. A launcher that has lost its ranks may never end.
void promise_event(Nanos within);
/// The message in a line of the launcher's output, or nullopt for any other line.
std::optional<HeadMessage> read_head_message(std::string_view line);

}  // namespace fabricmark
