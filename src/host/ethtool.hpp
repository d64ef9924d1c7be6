#pragma once

// What an interface's driver tells, without privileges. Whatever it does not is left out.

#include <utility>

#include "base/text.hpp"

namespace fabricmark {

std::vector<std::pair<std::string, std::uint64_t>> ethtool_statistics(const std::string& interface);

/// Reads the facts driver, driver_version, firmware, pause, rings and fec.
StringMap ethtool_settings(const std::string& interface);

}  // namespace fabricmark
