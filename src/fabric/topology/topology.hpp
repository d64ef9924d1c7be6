#pragma once

#include "fabric/topology/wiring.hpp"
#include "model/paths.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Which switch each NIC is cabled to, and the cables between the switches.
class Topology {
 public:
  /// An empty topology knows no switch.
  Topology() = default;
  /// Reads any of the formats. `nics` and `idle_hosts`, which have no rank, tell the hosts in a
  /// list of cables from the switches. The file may call a host by any of its `names`. Throws an
  /// InputError with the path and line.
  Topology(const std::string& path, const std::string& text, const std::vector<RunNic>& nics,
           const Strings& idle_hosts = {}, HostNames names = {});

  /// The switch port of a NIC. Null if the file has none.
  const CableEnd* find(const RunNic& nic) const { return attachments_.find(nic); }
  /// The cables between switches, with a row for each direction.
  const std::vector<CableRecord>& cables() const { return cables_; }
  /// What the user should know about how it was read.
  const Strings& notes() const { return notes_; }

 private:
  Attachments attachments_;
  std::vector<CableRecord> cables_;
  Strings notes_;
};

/// The scenario's topology for these NICs; empty if it names none. Throws an InputError if it has
/// none of them.
Topology read_topology(const Scenario& scenario, const std::vector<RunNic>& nics,
                       const HostNames& names = {});

}  // namespace fabricmark
