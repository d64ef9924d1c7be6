#pragma once

#include "base/text.hpp"

namespace fabricmark {

/// Why a workload is illegal. The first of `settings` that the user gave is the place.
struct SettingConflict {
  Strings settings;
  std::string reason;
};

}  // namespace fabricmark
