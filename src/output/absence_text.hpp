#pragma once

// These functions write the evidence and next step of findings about hosts and NICs that are
// missing from a run. The other columns are filled in already.

#include "model/host_loss.hpp"
#include "model/run_record.hpp"

namespace fabricmark {

/// Describes a host or NIC that had no rank. `cause` is the launcher's, the driver's or the user's.
void describe_absence(Finding& finding, const std::string& cause);

void describe_down_port(Finding& finding, std::int64_t hosts_up, std::int64_t hosts_down,
                        const std::string& state);

void describe_loss(Finding& finding, const HostLoss& loss);

/// An unplanned end of a launch.
struct Break {
  bool in_a_soak{};
  /// This many windows had finished.
  std::int64_t windows{};
  bool lost_a_host{};
  /// The launch stored no ending if its ranks were killed.
  std::optional<RunVerdict> ending;
};
void describe_break(Finding& finding, const Break& its);

}  // namespace fabricmark
