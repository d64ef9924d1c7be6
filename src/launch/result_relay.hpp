#pragma once

#include <string>

#include "cluster/result_stream.hpp"

namespace fabricmark {

/// Passes the ranks' result to our standard output. Neither a slow reader nor a write that fails
/// disturbs the run.
class ResultRelay {
 public:
  ResultRelay();

  void begin_launch();
  /// Takes a line of the launcher's standard output, and returns false if it is no part of the
  /// result.
  bool take(const std::string& line);
  /// Writes what the reader takes without waiting.
  void pass_on();
  /// Writes the rest. Returns why some of the result is lost, or else nothing.
  std::string finish();

 private:
  void write_some();

  ResultPieces pieces_;
  std::string held_;
  std::size_t written_ = 0;
  int error_ = 0;
};

}  // namespace fabricmark
