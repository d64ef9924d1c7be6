#pragma once

// What an interface's driver tells, without privileges. Whatever it does not is left out.

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/owned.hpp"
#include "base/text.hpp"

namespace fabricmark {

class Ethtool {
 public:
  explicit Ethtool(std::string interface);

  std::vector<std::pair<std::string, std::uint64_t>> statistics() const;
  /// Reads the facts driver, driver_version, firmware, pause, rings and fec.
  StringMap settings() const;

 private:
  bool ask(void* command) const;
  std::uint32_t statistics_count() const;

  std::string interface_;
  Descriptor socket_;
};

}  // namespace fabricmark
