#pragma once

// The preflight's checks of one NIC.

#include "model/settings_fwd.hpp"
#include "verdict/dossier.hpp"

namespace fabricmark {

struct CheckResult {
  Verdict outcome{};
  std::string found;
  std::string fix{};
};

/// What a NIC is compared with.
struct CheckTerms {
  const RunSettings& run;
  const Dossier& dossier;
  // The commonest on its rail.
  std::string usual_gid_kind{};
  std::optional<std::int32_t> usual_partition{};
};

struct NicCheck {
  const char* name;
  /// Of the finding, if it does not pass.
  FindingKind kind;
  /// Nullopt where it has no meaning, as a GID on a plain Ethernet port.
  std::optional<CheckResult> (*run)(const Endpoint&, const CheckTerms&);
  /// Whether the user has stated what it must find, so that it runs without a preflight too.
  bool (*is_stated)(const RunSettings&) = nullptr;
};

const std::vector<NicCheck>& nic_checks();

}  // namespace fabricmark
