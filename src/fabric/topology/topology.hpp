#pragma once

#include "fabric/topology/nic_matching.hpp"
#include "fabric/topology/wiring.hpp"
#include "model/fabric_map.hpp"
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

  /// Finds a NIC's switch port by either name of the device, or else by its address, or else by its
  /// host; null if none fits. Throws an InputError if the file has the NIC on two switches, which
  /// is harmless outside the run.
  const CableEnd* find(const RunNic& nic) const;
  /// The cables between switches, with a row for each direction.
  const std::vector<CableRecord>& cables() const { return cables_; }
  /// What the user should know about how it was read.
  const Strings& notes() const { return notes_; }

 private:
  using HostAnd = std::pair<std::string, std::string>;

  std::string host_key(const std::string& host) const { return lower_case(names_.own_name(host)); }
  void attach(const Attachment& attachment);

  HostNames names_;
  std::map<HostAnd, CableEnd> by_device_;
  std::map<HostAnd, CableEnd> by_address_;
  /// The complaint about each entry of `by_device_` that a later line contradicts.
  std::map<HostAnd, std::string> conflicts_;
  std::vector<CableRecord> cables_;
  Strings notes_;
};

/// The scenario's topology for these NICs; empty if it names none. Throws an InputError if it has
/// none of them.
Topology read_topology(const Scenario& scenario, const std::vector<RunNic>& nics,
                       const HostNames& names = {});

/// What topology files say.
struct TopologyReading {
  FabricMap map{};
  /// What the user should know about how they were read.
  Strings notes{};
  /// For each of the run's NICs, its row of `map.nics`, as `match_nics` gives it.
  NicRows rows{};
};

struct TopologyFile {
  std::string path;
  /// The text is as `plain_text` gives it.
  std::string text;
};

/// Reads files of any of the formats into one map, and matches the run's NICs, if there are any.
/// Throws an InputError with the path and line.
TopologyReading parse_topology(const std::vector<TopologyFile>& files, const RunHosts& run = {});

/// Does as `parse_topology` for these files, and for all files in and below these folders.
TopologyReading read_topology_files(const Strings& paths, const RunHosts& run = {});

/// Reads the scenario's topology, which is empty if it names none, and notes the NICs that it
/// lacks. Throws an InputError if it has none of them.
TopologyReading read_run_topology(const Scenario& scenario, const std::vector<RunNic>& nics,
                                  const HostNames& names = {});

}  // namespace fabricmark
