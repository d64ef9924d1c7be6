// The two forms of ibnetdiscover's output: a block for each node, and a line for each port.

#include <fmt/core.h>

#include <algorithm>

#include "fabric/infiniband/port_listing.hpp"

namespace fabricmark {
namespace {

/// What stands for a switch, an adapter and a router in some field.
struct NodeTypeWords {
  std::string_view switch_node;
  std::string_view adapter;
  std::string_view router;
};

bool take_node_type(FieldScanner& fields, const NodeTypeWords& words, NodeType& type) {
  if (fields.take(words.switch_node)) {
    type = NodeType::switch_node;
  } else if (fields.take(words.adapter)) {
    type = NodeType::adapter;
  } else if (fields.take(words.router)) {
    type = NodeType::router;
  } else {
    return false;
  }
  return true;
}

/// Takes 4xHDR or 4x HDR. A width or speed that is newer than the tool is written in question
/// marks.
bool take_width_and_speed(FieldScanner& fields, LinkRate& rate) {
  int lanes = 0;
  if (!fields.take("??") && !(fields.take_number(lanes) && fields.take("x"))) return false;
  const std::string word(fields.take_word());
  const auto speed = word == "???" ? "" : word;
  rate = lanes > 0 ? infiniband_rate(lanes, speed) : LinkRate{.speed = speed};
  return word.size() >= 3;
}

/// Takes "S-0002c90200417670" with its quotes.
bool take_node_name(FieldScanner& fields, ListedEnd& end) {
  return take_node_type(fields, {"\"S-", "\"H-", "\"R-"}, end.type) && fields.take_guid(end.guid) &&
         fields.take("\"");
}

bool take_port_number(FieldScanner& fields, ListedEnd& end) {
  return fields.take("[") && fields.take_number(end.port) && fields.take("]");
}

/// Takes the number on a chassis's panel, which grouping adds, and the GUID of an adapter's port.
bool take_port_details(FieldScanner& fields, ListedEnd& end) {
  int on_panel = 0;
  if (fields.take("[ext") && !(fields.take_number(on_panel) && fields.take("]"))) return false;
  return end.type == NodeType::switch_node ||
         (fields.take("(") && fields.take_guid(end.guid) && fields.take(")"));
}

bool take_lid(FieldScanner& fields, ListedEnd& end) {
  return fields.take("lid") && fields.take_number(end.lid);
}

bool take_lid_and_lmc(FieldScanner& fields, ListedEnd& end) {
  int lmc = 0;
  return take_lid(fields, end) && fields.take("lmc") && fields.take_number(lmc);
}

/// Takes all that follows the number of ports in the first line of a block.
bool take_block_heading(FieldScanner& fields, ListedEnd& node) {
  if (!take_node_name(fields, node) || !fields.take("#") || !fields.take_quoted(node.description))
    return false;
  return node.type != NodeType::switch_node ||
         ((fields.take("enhanced") || fields.take("base")) && fields.take("port") &&
          fields.take("0") && take_lid_and_lmc(fields, node));
}

/// Takes all that follows the port's number in a line of a block.
bool take_block_cable(FieldScanner& fields, ListedPort& port) {
  ListedEnd& far = port.far.emplace();
  return take_port_details(fields, port.near) && take_node_name(fields, far) &&
         take_port_number(fields, far) && take_port_details(fields, far) && fields.take("#") &&
         (port.near.type == NodeType::switch_node || take_lid_and_lmc(fields, port.near)) &&
         fields.take_quoted(far.description) && take_lid(fields, far) &&
         take_width_and_speed(fields, port.rate);
}

bool take_listed_end(FieldScanner& fields, ListedEnd& end) {
  return take_node_type(fields, {"SW", "CA", "RT"}, end.type) && fields.take_number(end.lid) &&
         fields.take_number(end.port) && fields.take("0x") && fields.take_guid(end.guid);
}

/// Takes all that follows the near end in a line of the list of ports.
bool take_listed_cable(FieldScanner& fields, ListedPort& port) {
  if (!take_width_and_speed(fields, port.rate)) return false;
  if (!fields.take("-")) return fields.take_quoted(port.near.description, '\'');
  ListedEnd& far = port.far.emplace();
  std::string both;
  if (!take_listed_end(fields, far) || !fields.take("(") || !fields.take_quoted(both, '\'') ||
      !fields.take(")"))
    return false;
  constexpr std::string_view between = "' - '";
  const auto at = both.find(between);
  if (at == std::string::npos) return false;
  port.near.description = trim(both.substr(0, at));
  far.description = trim(both.substr(at + between.size()));
  return true;
}

}  // namespace

PortListing read_ibnetdiscover_blocks(const DumpText& dump) {
  PortListing listing{"ibnetdiscover"};
  std::optional<ListedEnd> node;
  int ports = 0;
  for (std::size_t at = 0; at < dump.lines.size(); ++at) {
    FieldScanner fields(dump.lines[at]);
    ListedPort port{at};
    if (take_node_type(fields, {"Switch", "Ca", "Rt"}, port.near.type)) {
      FieldScanner name = fields;
      if (!name.take_number(port.switch_ports)) continue;
      fields = name;
      if (!take_node_name(name, port.near)) continue;
      if (!take_block_heading(fields, port.near)) dump.refuse_line(at, listing.tool);
      node = port.near;
      ports = port.switch_ports;
      if (node->type == NodeType::switch_node) listing.ports.push_back(port);
    } else if (node && fields.rest().starts_with('[')) {
      port.near = *node;
      if (!take_port_number(fields, port.near) || fields.rest().find_first_of("\"([") != 0)
        continue;
      if (!take_block_cable(fields, port)) dump.refuse_line(at, listing.tool);
      if (port.near.port == 0 || port.near.port > ports) {
        throw InputError(
            fmt::format("{}: \"{}\" has {}, and no port {}; save the output of {} again, and leave "
                        "it unchanged",
                        dump.place(at), node->description, counted(ports, "port"), port.near.port,
                        listing.tool));
      }
      listing.ports.push_back(std::move(port));
    }
  }
  return listing;
}

PortListing read_ibnetdiscover_ports(const DumpText& dump) {
  PortListing listing{"ibnetdiscover --ports"};
  for (std::size_t at = 0; at < dump.lines.size(); ++at) {
    FieldScanner fields(dump.lines[at]);
    ListedPort port{at};
    if (!take_listed_end(fields, port.near)) continue;
    if (!take_listed_cable(fields, port)) dump.refuse_line(at, listing.tool);
    port.switch_ports = port.near.port;
    listing.ports.push_back(std::move(port));
  }
  if (listing.ports.empty()) return listing;
  // A switch's ports are listed down to the first. A cut there may take both lines of a cable.
  const ListedPort& last = listing.ports.back();
  const auto is_first_port = [&](const ListedPort& port) {
    return port.near.guid == last.near.guid && port.near.port == 1;
  };
  if (last.near.type == NodeType::switch_node &&
      std::ranges::none_of(listing.ports, is_first_port)) {
    throw InputError(
        fmt::format("{}: the list ends before port 1 of \"{}\", so the file is cut short; save the "
                    "whole output of {}",
                    dump.place(last.line), last.near.description, listing.tool));
  }
  return listing;
}

}  // namespace fabricmark
