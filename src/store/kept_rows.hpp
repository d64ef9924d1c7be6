#pragma once

#include <functional>
#include <set>

#include "store/result_reader.hpp"

namespace fabricmark {

/// What a resumed run keeps of its file.
struct KeptRows {
  ResultReader& file;
  /// The number of windows that are kept, from the first on.
  std::int32_t windows{};
  /// The cases whose verdicts stand.
  std::set<std::int32_t> cases{};
  /// These replace the stored findings about the run as a whole.
  std::vector<Finding> findings{};
};

/// Fills the tables of `to` that are still empty. A row goes by its `window` if its table has that
/// column, and else by its `case`. What has neither concerns the whole run, and is made anew.
void copy_kept_rows(const KeptRows& kept, Hdf5File& to, const std::function<void()>& keep_alive);

}  // namespace fabricmark
