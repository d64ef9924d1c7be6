#pragma once

// The light and temperature that a pluggable module measures, by SFF-8472, SFF-8636 and CMIS.

#include <functional>
#include <vector>

#include "model/link_health.hpp"

namespace fabricmark {

/// Bytes of a module's memory. They lie on one side of offset 128, and below it `page` is 0.
struct ModuleRange {
  int page{};
  int offset{};
  int length{};
  /// This is the address on the two-wire bus.
  int address = 0x50;
};

struct ModuleBytes {
  std::string bytes{};
  /// Why there are none.
  std::string refusal{};
};

struct ModuleFigures {
  /// The caller fills in each row's rank and port.
  std::vector<ModuleRecord> rows{};
  /// Why there are none.
  std::string refusal{};
};

/// It never asks for a module's latched flags, which reading would clear.
ModuleFigures read_module(const std::function<ModuleBytes(const ModuleRange&)>& memory);

}  // namespace fabricmark
