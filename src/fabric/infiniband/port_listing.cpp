#include "fabric/infiniband/port_listing.hpp"

#include <fmt/core.h>

#include <map>
#include <set>

#include "fabric/infiniband/node_names.hpp"

namespace fabricmark {
namespace {

std::string listed_end_text(const ListedEnd& end) {
  const auto guid = end.guid != 0 ? guid_text(end.guid) : fmt::format("LID {}", end.lid);
  return fmt::format("port {} of \"{}\" ({})", end.port, end.description, guid);
}

/// Descriptions may differ, since ibnetdiscover maps the name of a peer but not an adapter's own.
bool is_same_end(const std::optional<ListedEnd>& one, const std::optional<ListedEnd>& other) {
  if (!one || !other) return one.has_value() == other.has_value();
  return std::tie(one->type, one->guid, one->port, one->lid) ==
         std::tie(other->type, other->guid, other->port, other->lid);
}

[[noreturn]] void refuse_two_lines(const DumpText& dump, const PortListing& listing,
                                   const ListedPort& one, const ListedPort& other) {
  const auto cable = [](const ListedPort& port) {
    const auto end = [](const ListedEnd& it) {
      return fmt::format("{} with LID {}", listed_end_text(it), it.lid);
    };
    return fmt::format("{} leads to {}", end(port.near), port.far ? end(*port.far) : "nothing");
  };
  throw InputError(
      fmt::format("{}: {}, but in line {}, {}; save the output of {} again, and leave it unchanged",
                  dump.place(one.line), cable(one), other.line + 1, cable(other), listing.tool));
}

/// `reverse` is the line of the cable's other end, if the dump has one.
void add_listed_port(const ListedPort& port, const ListedPort* reverse, SubnetMapBuilder& builder) {
  const ListedEnd& near = port.near;
  if (near.type == NodeType::switch_node)
    builder.add_switch({near.guid, near.description, near.lid, port.switch_ports});
  if (!port.far) return;
  const ListedEnd& far = *port.far;
  if (near.type != NodeType::switch_node) {
    if (near.type == NodeType::adapter && far.type != NodeType::switch_node)
      builder.add_adapter_without_switch(near.guid);
    return;
  }
  const SubnetSwitchPort at{near.guid, near.port};
  switch (far.type) {
    case NodeType::switch_node: return builder.add_trunk(at, {far.guid, far.port}, port.rate);
    case NodeType::router: return builder.add_router(at);
    case NodeType::adapter: break;
  }
  SubnetAdapterPort adapter{far.guid, far.port, far.lid, far.description};
  // A node-name map must not turn an aggregation node into a NIC.
  if (reverse != nullptr && is_aggregation_node(reverse->near.description))
    adapter.description = reverse->near.description;
  builder.add_adapter(at, adapter, port.rate);
  if (reverse != nullptr) builder.add_adapter(at, adapter, reverse->rate);
}

}  // namespace

void refuse_lone_end(const DumpText& dump, const PortListing& listing, const ListedPort& port) {
  throw InputError(fmt::format(
      "{}: the cable leads to {}, which has no line of its own, so the file is cut short or shows "
      "only a part of the subnet; save the whole output of {}",
      dump.place(port.line), listed_end_text(*port.far), listing.tool));
}

void add_listing(const DumpText& dump, const PortListing& listing, SubnetMapBuilder& builder) {
  std::map<std::pair<std::uint64_t, int>, const ListedPort*> lines;
  std::set<std::uint64_t> cabled;
  for (const ListedPort& port : listing.ports) {
    const ListedPort& first =
        *lines.try_emplace({port.near.guid, port.near.port}, &port).first->second;
    if (!is_same_end(first.near, port.near) || !is_same_end(first.far, port.far))
      refuse_two_lines(dump, listing, port, first);
    if (port.far) cabled.insert(port.near.guid);
  }
  for (const ListedPort& port : listing.ports) {
    const ListedPort* reverse = nullptr;
    if (port.far && !port.is_listed_once) {
      const auto found = lines.find({port.far->guid, port.far->port});
      if (found == lines.end()) refuse_lone_end(dump, listing, port);
      reverse = found->second;
      if (!is_same_end(reverse->near, port.far) || !is_same_end(reverse->far, port.near))
        refuse_two_lines(dump, listing, port, *reverse);
    }
    add_from_line(dump.place(port.line), [&] { add_listed_port(port, reverse, builder); });
  }
  // The tools reach each node by a cable.
  for (const ListedPort& port : listing.ports) {
    if (cabled.contains(port.near.guid) ||
        (port.near.type != NodeType::switch_node && !cabled.empty()))
      continue;
    throw InputError(fmt::format(
        "{}: \"{}\" has no cable, so the file is cut short or shows only a part of the subnet; "
        "save the whole output of {}",
        dump.place(port.line), port.near.description, listing.tool));
  }
}

}  // namespace fabricmark
