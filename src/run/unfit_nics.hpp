#pragma once

#include "window/window_run.hpp"

namespace fabricmark {

/// Follows the drivers that hang once the run has begun.
class HangWatch {
 public:
  /// Records those that have hung since the last call, and rests them from case `next` on. Every
  /// rank must call it.
  void look(RankSession& session, std::vector<Case>& cases, std::size_t next);

 private:
  bool has_told_ = false;
};

}  // namespace fabricmark
