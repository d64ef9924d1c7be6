#include "fabric/infiniband/table_dumps.hpp"

#include <fmt/core.h>

#include "fabric/infiniband/port_listing.hpp"

namespace fabricmark {
namespace {

constexpr std::string_view table_heading = "Unicast lids [";

/// Finds a GUID behind `label`, such as "guid 0x".
std::optional<std::uint64_t> guid_behind(std::string_view label, std::string_view text) {
  const auto at = text.find(label);
  std::uint64_t guid = 0;
  if (at == std::string_view::npos || !FieldScanner(text.substr(at + label.size())).take_guid(guid))
    return std::nullopt;
  return guid;
}

[[noreturn]] void refuse_table(const std::string& place, const std::string& cause) {
  throw InputError(
      fmt::format("{}: {}; save the whole output of ibroute or dump_fts", place, cause));
}

}  // namespace

bool TableDumps::read(const DumpText& dump) {
  bool has_table = false;
  for (std::size_t at = 0; at < dump.lines.size(); ++at) {
    FieldScanner fields(dump.lines[at]);
    if (fields.take("Multicast mlids [")) has_table = true;
    if (!fields.take(table_heading)) continue;
    has_table = true;
    Table table{dump.place(at)};
    const auto guid = guid_behind(" guid 0x", fields.rest());
    int first_lid = 0;
    if (!guid || !dump.lines[at].ends_with("):") || !fields.take("0x") ||
        !fields.take_number(first_lid, 16) || !fields.take("-0x") ||
        !fields.take_number(table.last_lid, 16))
      dump.refuse_line(at, "ibroute");
    if (first_lid > 1) refuse_table(table.place, "this table has only a range of its LIDs");
    table.node_guid = *guid;
    if (int lid = 0; fields.take("] of switch Lid") && fields.take_number(lid))
      destinations_.try_emplace({*guid, lid}, table.place);
    at = read_entries(dump, at, table);
    tables_.push_back(std::move(table));
  }
  return has_table;
}

std::size_t TableDumps::read_entries(const DumpText& dump, std::size_t heading, Table& table) {
  int entries = 0;
  std::size_t last_entry = heading;
  for (auto at = heading + 1; at < dump.lines.size() && !dump.lines[at].starts_with(table_heading);
       ++at) {
    FieldScanner fields(dump.lines[at]);
    if (!fields.take("0x")) {
      int count = 0;
      if (!fields.take_number(count) ||
          !(fields.take("valid lids dumped") || fields.take("lids dumped")))
        continue;
      if (count == entries) return at;
      refuse_table(dump.place(at), fmt::format("this line counts {}, but the table has {}",
                                               counted(count, "LID"), entries));
    }
    int lid = 0;
    const bool has_lid = fields.take_number(lid, 16);
    const auto digits = fields.take_word();
    const auto port = whole_number(digits);
    if (!has_lid || !port || digits.size() != 3 || *port > no_route)
      dump.refuse_line(at, "ibroute");
    if (lid < std::ssize(table.ports) || lid > table.last_lid)
      refuse_table(dump.place(at), fmt::format("LID {:#06x} is out of order in its table", lid));
    const bool is_illegal = fields.rest().ends_with("illegal port)");
    table.ports.resize(lid, no_route);
    table.ports.push_back(is_illegal ? no_route : static_cast<std::uint8_t>(*port));
    ++entries;
    last_entry = at;

    // With an LMC, the LIDs above a port's first are called paths.
    if (!fields.rest().ends_with("')") || fields.take(": (path #")) continue;
    if (const auto guid = guid_behind("portguid 0x", fields.rest())) {
      if (*port == 0) table.port_guid = guid;
      if (!destinations_.contains({*guid, lid})) destinations_[{*guid, lid}] = dump.place(at);
    }
  }
  // Old versions of ibroute fail behind the last entry, before they print the count.
  if (!table.has_last_lid()) {
    refuse_table(dump.place(last_entry),
                 fmt::format("the table that begins in line {} is cut short here, before its last "
                             "LID, {:#06x}",
                             heading + 1, table.last_lid));
  }
  return last_entry;
}

void TableDumps::add_to(SubnetMapBuilder& builder) const {
  for (const Table& table : tables_) {
    const auto guid = builder.has_switch(table.node_guid)
                          ? table.node_guid
                          : table.port_guid.value_or(table.node_guid);
    if (!builder.has_switch(guid)) {
      throw InputError(
          fmt::format("{}: this is the forwarding table of switch {}, whose cables no file has; "
                      "give the output of ibnetdiscover for its subnet too",
                      table.place, guid_text(table.node_guid)));
    }
    add_from_line(table.place, [&] { builder.add_forwarding(guid, 0, table.ports); });
  }
}

void TableDumps::check_lids(const FabricMap& map) const {
  std::map<std::string, std::optional<std::int32_t>> lids;
  for (const SwitchRecord& each : map.switches) lids[each.id] = each.lid;
  for (const NicPortRecord& each : map.nics) lids[each.id] = each.lid;
  for (const auto& [destination, place] : destinations_) {
    const auto id = guid_text(destination.first);
    const int lid = destination.second;
    const auto mapped = lids[id];
    if (!mapped || *mapped == lid) continue;
    add_from_line(place, [&] {
      throw InputError(fmt::format("{} has LID {} here, but LID {} where its cable is listed", id,
                                   lid, *mapped));
    });
  }
}

Strings TableDumps::forget_omitted_lids(FabricMap& map) const {
  constexpr int lids_in_block = 64;
  std::map<std::string, int> omitted_by_id;
  for (const Table& table : tables_) {
    if (table.last_lid % lids_in_block != 0 || table.has_last_lid()) continue;
    omitted_by_id[guid_text(table.node_guid)] = table.last_lid;
    if (table.port_guid) omitted_by_id[guid_text(*table.port_guid)] = table.last_lid;
  }
  std::map<std::string, int> omitted_by_name;
  for (const SwitchRecord& each : map.switches) omitted_by_name[each.name] = omitted_by_id[each.id];
  Strings notes;
  for (NicPortRecord& nic : map.nics) {
    if (nic.lid != omitted_by_name.at(nic.switch_name)) continue;
    notes.push_back(
        fmt::format("the routes to port {} of {} are not known, since ibroute and dump_fts leave "
                    "out a last LID such as {}",
                    nic.switch_port, nic.switch_name, *nic.lid));
    nic.lid.reset();
  }
  return notes;
}

}  // namespace fabricmark
