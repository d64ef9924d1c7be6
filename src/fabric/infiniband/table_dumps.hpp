#pragma once

#include <map>

#include "fabric/infiniband/dump_text.hpp"
#include "fabric/infiniband/subnet_map.hpp"

namespace fabricmark {

/// The linear forwarding tables that ibroute, dump_fts and dump_lfts print.
class TableDumps {
 public:
  /// Returns whether the text has any such table, or one for multicast, which is passed over.
  bool read(const DumpText& dump);
  /// Adds the tables to the switches that the builder has.
  void add_to(SubnetMapBuilder& builder) const;
  /// Throws an InputError if the tables and the map give a port different LIDs.
  void check_lids(const FabricMap& map) const;
  /// The tools leave out a table's last LID if it is a multiple of 64. This takes that LID from its
  /// NIC, so that the routes to it count as unknown and not as broken. It returns a note for each.
  Strings forget_omitted_lids(FabricMap& map) const;

 private:
  struct Table {
    std::string place;
    std::uint64_t node_guid{};
    /// The GUID of the switch's own port, by which iblinkinfo and a list of ports know it.
    std::optional<std::uint64_t> port_guid{};
    int last_lid{};
    /// The port for each LID, from 0 to the last that has an entry.
    std::vector<std::uint8_t> ports{};

    bool has_last_lid() const { return std::ssize(ports) > last_lid; }
  };

  /// Reads the entries below the heading in line `heading`, and returns the table's last line.
  std::size_t read_entries(const DumpText& dump, std::size_t heading, Table& table);

  std::vector<Table> tables_;
  /// Where each pair of a port's GUID and a LID was first read.
  std::map<std::pair<std::uint64_t, int>, std::string> destinations_;
};

}  // namespace fabricmark
