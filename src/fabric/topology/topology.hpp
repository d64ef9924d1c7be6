#pragma once

// This folder reads topology files into a FabricMap, finds a run's NICs in a map, joins two maps,
// and writes one out.

#include "fabric/topology/nic_matching.hpp"
#include "model/fabric_map.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// What topology files say.
struct TopologyReading {
  FabricMap map{};
  /// What the user should know about how they were read.
  Strings notes{};
  /// For each of the run's NICs, its row of `map.nics`, as `match_nics` gives it.
  NicRows rows{};
  /// Some of them were not found, and came without the ids by which the files may know them.
  bool awaits_ids{};
};

struct TopologyFile {
  std::string path;
  /// The text is as `plain_text` gives it.
  std::string text;
  /// A file in a folder is passed over, with a note, if it is of no known format.
  bool is_in_folder{};
};

/// Reads files of any of the formats into one map, and matches the run's NICs, if there are any.
/// Throws an InputError with the path and line.
TopologyReading parse_topology(const std::vector<TopologyFile>& files, const RunHosts& run = {});

/// Does as `parse_topology` for these files, and for all files in and below these folders.
TopologyReading read_topology_files(const Strings& paths, const RunHosts& run = {});

/// Reads the scenario's topology, which is empty if it names none, and notes the NICs that it
/// lacks. Throws an InputError if it has none of them, unless they may be there under ids that
/// `nics` lack.
TopologyReading read_run_topology(const Scenario& scenario, const std::vector<RunNic>& nics,
                                  const HostNames& names = {});

}  // namespace fabricmark
