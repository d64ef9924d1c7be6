// This folder holds plain data: settings, endpoints, and a record for each table of the result
// file.
#pragma once

#include <vector>

#include "model/case.hpp"
#include "model/run_settings.hpp"
#include "model/setting_origins.hpp"

namespace fabricmark {

/// All that the user asked for, with each sweep expanded to its cases.
struct Scenario {
  RunSettings run;
  SettingOrigins origins;
  std::vector<Case> cases;
  Strings warnings;
};

}  // namespace fabricmark
