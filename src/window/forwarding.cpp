#include "window/forwarding.hpp"

#include <fmt/core.h>

#include <set>

#include "base/printable.hpp"
#include "cluster/collectives.hpp"
#include "discovery/subnet.hpp"
#include "transport/verbs/driver_calls.hpp"

namespace fabricmark {
namespace {

void note_unread_tables(const FabricMap& now) {
  std::set<std::string_view> read;
  for (const ForwardingRecord& row : now.forwarding) read.insert(row.switch_name);
  const auto unread = std::ranges::count_if(now.switches, [&](const SwitchRecord& each) {
    return each.routing == Routing::by_table && !read.contains(each.name);
  });
  if (unread == 0 && !read.empty()) return;
  print_line(stderr,
             "fabricmark: note: {} forwarding tables could not be read again, so flows that depend "
             "on them accuse and clear no link",
             read.empty() ? "the" : fmt::format("{} of the", unread));
}

}  // namespace

FabricMap reread_forwarding(Messenger& messenger, const Placement& placement) {
  FabricMap subnet{broadcast(messenger, placement.fabric.switches)};
  std::erase_if(subnet.switches, [&](const SwitchRecord& each) {
    return each.subnet != placement.reads_subnet || each.routing != Routing::by_table;
  });
  std::vector<ForwardingRecord> rows;
  agree(messenger, [&] {
    if (!placement.reads_subnet || subnet.is_empty()) return;
    const RdmaPort& port = *placement.nic.port;
    if (!driver_hang(port.device).empty()) return;
    rows = read_forwarding(port.device, port.number, subnet, [&] { messenger.poll(); }).forwarding;
  });
  FabricMap now{placement.fabric.switches, placement.fabric.nics, placement.fabric.cables,
                gather(messenger, std::move(rows))};
  if (messenger.rank() == 0) note_unread_tables(now);
  return now;
}

}  // namespace fabricmark
