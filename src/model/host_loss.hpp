#pragma once

// What is known of a host when a run loses its ranks.

#include <string>
#include <tuple>

namespace fabricmark {

struct HostLoss {
  /// How the loss showed itself.
  enum class Sign {
    /// `peer` stopped hearing it, which may be the fault of either.
    silent,
    /// `peer` stopped hearing it, and was still in touch with others.
    unheard,
    /// The launcher lost its daemon there.
    dropped,
    /// Afterwards nothing could be started on it, but it may be alive.
    refused,
    /// Afterwards it gave no sign of life, while other hosts answered.
    dead
  };

  Sign sign{};
  std::string host;
  std::string peer{};

  bool operator==(const HostLoss&) const = default;
  static auto members(auto& self) { return std::tie(self.sign, self.host, self.peer); }
};

}  // namespace fabricmark
