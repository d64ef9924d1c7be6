#pragma once

// The preflight's checks of one NIC.

#include "preflight/check_result.hpp"

namespace fabricmark {

struct NicCheck {
  const char* name;
  /// Of the finding, if it does not pass.
  FindingKind kind;
  /// Nullopt where it has no meaning, as a GID on a plain Ethernet port.
  std::optional<CheckResult> (*run)(const Endpoint&, const CheckContext&);
  /// Whether the user has stated what it must find, so that it runs without a preflight too.
  bool (*is_stated)(const RunSettings&) = nullptr;
};

const std::vector<NicCheck>& nic_checks();

}  // namespace fabricmark
