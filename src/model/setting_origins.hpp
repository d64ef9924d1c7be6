#pragma once

#include <string>

#include "base/text.hpp"

namespace fabricmark {

/// Knows where the user gave each setting: "ring.json:4: tests[0].size", or "--size".
class SettingOrigins {
 public:
  void note(const std::string& setting, const std::string& place) { origins_[setting] = place; }
  bool given(const std::string& setting) const { return origins_.contains(setting); }
  std::string of(const std::string& setting) const {
    return given(setting) ? origins_.at(setting) : setting;
  }

 private:
  StringMap origins_;
};

}  // namespace fabricmark
