#pragma once

// Keeps standard output for our result. Logins, task prologs and libraries print there too.

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

namespace fabricmark {

/// A rank's stream for the result. From the first call on, all else that the process prints
/// ends up on the user's standard error. Under a head, the result travels in marked lines.
std::FILE* result_stream();

/// Takes the result out of a launcher's lines, for the head.
class ResultPieces {
 public:
  /// The part of the result that this line carries; nullopt for any other line.
  std::optional<std::string> take(std::string line);
  /// Whether a piece has been changed or left out on its way.
  bool is_damaged() const { return damaged_ || !cut_.empty(); }

 private:
  std::optional<std::string> check(std::string_view line);

  /// What the launcher puts before each line, and wherever it has cut one.
  std::string label_;
  /// The start of a piece whose rest has not come.
  std::string cut_;
  std::size_t taken_ = 0;
  bool damaged_ = false;
};

/// Throws a RunError unless all that was printed to `stream` has been written.
void require_written(std::FILE* stream);

}  // namespace fabricmark
