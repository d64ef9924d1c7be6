#include "cluster/result_stream.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <functional>

#include "base/error.hpp"
#include "cluster/head_link.hpp"
#include "cluster/launcher_environment.hpp"

namespace fabricmark {
namespace {

constexpr std::string_view result_mark = "@fabricmark-result ";
/// The last character of a piece says whether the result's line ends there.
constexpr char line_ends = '$';
constexpr char line_goes_on = '+';

/// Differs if the piece is changed, or is not the one that is due.
std::string checksum_of(std::string_view piece, std::size_t number) {
  return fmt::format("{:08x}", (std::hash<std::string_view>()(piece) + number) & 0xffffffff);
}

ssize_t write_pieces(void* cookie, const char* data, std::size_t size) {
  static std::size_t sent = 0;
  auto* launcher = static_cast<std::FILE*>(cookie);
  for (std::string_view rest(data, size); !rest.empty();) {
    const auto piece = rest.substr(0, std::min(rest.find('\n'), longest_piece));
    rest.remove_prefix(piece.size());
    const bool ends = rest.starts_with('\n');
    rest.remove_prefix(ends ? 1 : 0);
    const auto text = std::string(piece) + (ends ? line_ends : line_goes_on);
    // One write for each line, so that no other thread's can come into it.
    const auto line = fmt::format("{}{} {}\n", result_mark, checksum_of(text, sent++), text);
    if (std::fwrite(line.data(), 1, line.size(), launcher) != line.size() ||
        std::fflush(launcher) != 0)
      return 0;
  }
  return static_cast<ssize_t>(size);
}

std::FILE* take_standard_output() {
  std::fflush(stdout);
  std::FILE* stream = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3), "w");
  if (stream != nullptr && has_head())
    stream = fopencookie(stream, "w", {nullptr, write_pieces, nullptr, nullptr});
  if (stream == nullptr) throw RunError("cannot write the output: " + errno_text(errno));
  // Open MPI 5 mixes the lines of a rank's two streams, and Open MPI 4 those of two ranks. So under
  // a head, rank 0 has one of the launcher's streams to itself, and no other.
  if (has_head() && read_launch().rank == 0) {
    dup2(STDOUT_FILENO, STDERR_FILENO);
  } else {
    dup2(STDERR_FILENO, STDOUT_FILENO);
  }
  setlinebuf(stdout);
  return stream;
}

}  // namespace

std::FILE* result_stream() {
  static std::FILE* const stream = take_standard_output();
  return stream;
}

std::optional<std::string> ResultPieces::check(std::string_view line) {
  const auto at = line.find(result_mark);
  const auto blank = line.find(' ', at + result_mark.size());
  if (at == std::string_view::npos || blank == std::string_view::npos) return std::nullopt;
  std::string text(line.substr(blank + 1));
  const auto checksum = line.substr(0, blank).substr(at + result_mark.size());
  // After a loss, the rest is still better than nothing.
  if (text.empty() || (!damaged_ && checksum != checksum_of(text, taken_))) return std::nullopt;
  ++taken_;
  cut_.clear();
  if (at > 0) label_ = line.substr(0, at);
  if (text.back() == line_ends) return text.replace(text.size() - 1, 1, "\n");
  text.pop_back();
  return text;
}

std::optional<std::string> ResultPieces::take(std::string line) {
  if (line.ends_with('\r')) line.pop_back();
  if (auto piece = check(line)) return piece;
  // A launcher that labels lines also does so where it has cut one, and may end the line there.
  for (auto at = line.find(label_); !label_.empty() && at != std::string::npos;
       at = line.find(label_, at))
    line.erase(at, label_.size());
  if (auto piece = check(cut_ + line)) return piece;
  const bool has_mark = line.find(result_mark) != std::string::npos;
  if (!has_mark && (line.empty() || !result_mark.starts_with(line))) return std::nullopt;
  damaged_ = is_damaged();
  if (damaged_) return check(line).value_or("");
  cut_ = line;
  return "";
}

void require_written(std::FILE* stream) {
  if (std::fflush(stream) != 0 || std::ferror(stream) != 0)
    throw RunError("cannot write the output: " + errno_text(errno));
}

}  // namespace fabricmark
