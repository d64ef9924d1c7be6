#pragma once

#include <map>

#include "base/text.hpp"
#include "model/endpoint.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Which switch each NIC is cabled to.
class Topology {
 public:
  struct Cable {
    std::string switch_name;
    std::string port;
  };

  /// Knows no switch.
  Topology() = default;
  /// Reads Slurm's topology.conf, or a CSV of host, device, switch and port. Throws an InputError
  /// with the path and line.
  Topology(const std::string& path, const std::string& text);

  /// The cable of a seat, by either name of its device. Null if the file has none.
  const Cable* find(const Seat& seat) const;

 private:
  void read_slurm_line(std::string_view line);
  void read_csv_line(const Strings& fields, const std::vector<int>& columns);
  void add(const std::string& host, const std::string& device, const Cable& cable);

  /// By the host without its domain, in lower case, and the device, which is empty for all.
  std::map<std::pair<std::string, std::string>, Cable> cables_;
};

/// The scenario's; empty if it names none.
Topology read_topology(const Scenario& scenario);

/// Gives each seat its switch. Returns a note on those that have none, if any, and throws an
/// InputError if all have none.
Strings cable_seats(const Topology& topology, const Scenario& scenario, std::vector<Seat>& seats);

}  // namespace fabricmark
