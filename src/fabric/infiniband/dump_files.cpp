#include "fabric/infiniband/dump_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "fabric/infiniband/port_listing.hpp"
#include "fabric/infiniband/table_dumps.hpp"

namespace fabricmark {
namespace {

/// Finds the first line that ibswitches, ibhosts or ibnetdiscover --list has printed.
std::optional<std::size_t> find_node_list(const DumpText& dump) {
  for (std::size_t at = 0; at < dump.lines.size(); ++at) {
    FieldScanner fields(dump.lines[at]);
    std::uint64_t guid = 0;
    if ((fields.take("Switch") || fields.take("Ca")) && fields.take(":") && fields.take("0x") &&
        fields.take_guid(guid) && fields.take("ports"))
      return at;
  }
  return std::nullopt;
}

std::optional<std::string> note_on_missing_tables(const FabricMap& map) {
  std::set<std::string> with_table;
  for (const ForwardingRecord& row : map.forwarding) with_table.insert(row.switch_name);
  if (with_table.empty()) return std::nullopt;
  for (const SwitchRecord& each : map.switches) {
    if (with_table.contains(each.name)) continue;
    return fmt::format("switches whose forwarding table no file has: {} of {}, such as {}",
                       map.switches.size() - with_table.size(), map.switches.size(), each.name);
  }
  return std::nullopt;
}

}  // namespace

struct InfinibandDumps::State {
  SubnetMapBuilder builder;
  TableDumps tables;
  /// It is the error if the files have no switch, and is empty until one is added.
  std::string lack_of_switches;
  Strings notes;
};

InfinibandDumps::InfinibandDumps() : state_(std::make_unique<State>()) {}
InfinibandDumps::~InfinibandDumps() = default;

bool InfinibandDumps::add(const std::string& path, const std::string& text) {
  const DumpText dump(path, text);
  bool is_dump = false;
  for (const auto read : {read_ibnetdiscover_blocks, read_ibnetdiscover_ports, read_iblinkinfo}) {
    const PortListing listing = read(dump);
    add_listing(dump, listing, state_->builder);
    state_->notes.insert(state_->notes.end(), listing.notes.begin(), listing.notes.end());
    is_dump = is_dump || !listing.ports.empty();
  }
  is_dump = state_->tables.read(dump) || is_dump;
  if (is_dump) {
    state_->lack_of_switches = path +
                               ": has no cable of an InfiniBand switch; give the output of "
                               "ibnetdiscover for a subnet with switches";
    return true;
  }
  if (std::ranges::any_of(dump.lines, [](auto line) { return line.starts_with("vendid=0x"); })) {
    throw InputError(dump.place(dump.lines.size() - 1) +
                     ": the output of ibnetdiscover ends here without a cable; save it again with "
                     "ibnetdiscover > FILE");
  }
  const auto list = find_node_list(dump);
  if (!list) return false;
  state_->notes.push_back(path + ": passed over, since it lists nodes without their cables");
  state_->lack_of_switches = dump.place(*list) +
                             ": this is a list of InfiniBand nodes without their cables; save the "
                             "output of ibnetdiscover without options";
  return true;
}

FabricMap InfinibandDumps::finish() {
  if (state_->lack_of_switches.empty()) return {};
  state_->tables.add_to(state_->builder);
  FabricMap map = state_->builder.finish();
  if (map.is_empty()) throw InputError(state_->lack_of_switches);
  state_->tables.check_lids(map);
  for (auto& note : state_->builder.notes()) state_->notes.push_back(std::move(note));
  for (auto& note : state_->tables.forget_omitted_lids(map))
    state_->notes.push_back(std::move(note));
  if (auto note = note_on_missing_tables(map)) state_->notes.push_back(std::move(*note));
  return map;
}

const Strings& InfinibandDumps::notes() const { return state_->notes; }

}  // namespace fabricmark
