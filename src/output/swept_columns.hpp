// The swept keys of a run, as columns of its CSV.
#pragma once

#include "output/rows.hpp"

namespace fabricmark {

struct SweptColumn {
  std::string key;
  /// This is the key, behind "swept_" if the row has another column of that name.
  std::string name;
};

std::vector<SweptColumn> swept_columns(const RunHeader& header, const Row& others);

/// A number is in bytes or seconds, or is a share of 1. A key that the case does not sweep is null.
Row swept_row(const std::vector<SweptColumn>& columns, const RunHeader& header,
              std::int32_t case_id);

}  // namespace fabricmark
