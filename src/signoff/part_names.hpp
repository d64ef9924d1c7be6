#pragma once

#include "signoff/stored_run.hpp"

namespace fabricmark {

/// Knows a part again when a later run has another name for it: a host with or without its domain
/// or by an alias, a NIC by its interface or its RDMA device, a link by its address or its ports.
class PartNames {
 public:
  /// Learns the names of the next run.
  void add(const StoredRun& run);
  /// Takes a part as the latest run names it, and returns it under the first name that it had.
  PartRecord known_as(PartRecord part) const;

 private:
  void add_hosts(const StoredRun& run);
  void add_nics(const StoredRun& run);
  void add_links(const StoredRun& run);
  std::string host_known_as(const std::string& host) const;

  StringMap hosts_;
  /// The hosts are listed under their names without any domain.
  std::map<std::string, Strings> by_short_name_;
  /// These map NICs and links to their first names.
  std::map<PartRecord, PartRecord> parts_;
  /// An address that several links have had tells none of them.
  std::map<std::string, std::optional<PartRecord>> links_by_address_;
};

}  // namespace fabricmark
