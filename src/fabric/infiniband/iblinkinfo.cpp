// The output of iblinkinfo. Its blocks do not give a peer's GUID, and the lines of --line do not
// say what kind of node they are of. Both follow from the line of the cable's other end.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "fabric/infiniband/port_listing.hpp"

namespace fabricmark {
namespace {

/// Takes a heading such as "Switch: 0x0002c90200417670 NAME:" or "CA: NAME:".
std::optional<ListedEnd> link_info_heading(std::string_view line) {
  if (!line.ends_with(':')) return std::nullopt;
  FieldScanner fields(line.substr(0, line.size() - 1));
  ListedEnd node;
  if (fields.take("CA:")) {
    node.type = NodeType::adapter;
  } else if (fields.take("Router:")) {
    node.type = NodeType::router;
  } else if (!(fields.take("Switch:") || fields.take("Switch")) || !fields.take("0x") ||
             !fields.take_guid(node.guid)) {
    return std::nullopt;
  }
  node.description = trim(fields.rest());
  return node;
}

/// Takes "12 3[  ]". The brackets hold the number on a chassis's panel, if there is one.
bool take_lid_and_port(FieldScanner& fields, ListedEnd& end) {
  if (!fields.take_number(end.lid) || !fields.take_number(end.port) || !fields.take("["))
    return false;
  int on_panel = 0;
  fields.take_number(on_panel);
  return fields.take("]");
}

/// Reads "4X 53.125 Gbps Active/ LinkUp". The speed is the signalling rate of one lane.
LinkRate link_info_rate(std::string_view state) {
  static const std::map<int, std::string> speeds{{2, "SDR"},   {5, "DDR"},  {10, "QDR"},
                                                 {14, "FDR"},  {25, "EDR"}, {53, "HDR"},
                                                 {106, "NDR"}, {212, "XDR"}};
  FieldScanner fields(state);
  int lanes = 0;
  int whole_gbps = 0;
  if (!fields.take_number(lanes) || !fields.take("X") || lanes == 0) return {};
  fields.take_number(whole_gbps);
  const auto speed = speeds.find(whole_gbps);
  if (state.find("FDR10") != std::string_view::npos) return infiniband_rate(lanes, "FDR10");
  return infiniband_rate(lanes, speed != speeds.end() ? speed->second : "");
}

/// Takes all that follows the arrow, for a port with a peer. What the link "could be" is passed
/// over, since it is what the ports support, and not what is enabled or what the cable allows.
bool take_link_info_peer(FieldScanner& fields, ListedEnd& far, bool has_guid) {
  return (!has_guid || (fields.take("0x") && fields.take_guid(far.guid))) &&
         take_lid_and_port(fields, far) && fields.take_quoted(far.description) &&
         fields.take("(") && fields.rest().ends_with(')');
}

/// In the form of --line, only a switch has one GUID for several ports.
void tell_switches_by_their_ports(std::vector<ListedPort>& ports) {
  std::map<std::uint64_t, std::set<int>> numbers;
  for (const ListedPort& port : ports) numbers[port.near.guid].insert(port.near.port);
  const auto set_type = [&](ListedEnd& end) {
    end.type = numbers[end.guid].size() > 1 ? NodeType::switch_node : NodeType::adapter;
  };
  for (ListedPort& port : ports) {
    set_type(port.near);
    if (port.far) set_type(*port.far);
  }
}

/// In the block form, a cable is known by the LID, port and description of both its ends.
void find_peers_by_lid(const DumpText& dump, std::vector<ListedPort>& ports) {
  const auto key = [](const ListedEnd& one, const ListedEnd& other) {
    return std::tuple(one.lid, one.port, one.description, other.lid, other.port, other.description);
  };
  std::map<decltype(key({}, {})), const ListedEnd*> near_ends;
  for (const ListedPort& port : ports) {
    if (!port.far) continue;
    if (near_ends.try_emplace(key(port.near, *port.far), &port.near).first->second->guid !=
        port.near.guid) {
      throw InputError(dump.place(port.line) +
                       ": another cable has the same LIDs, ports and names, so its peer cannot be "
                       "told; save the output of iblinkinfo --line, which has the peers' GUIDs");
    }
  }
  for (ListedPort& port : ports) {
    if (!port.far) continue;
    const auto peer = near_ends.find(key(*port.far, port.near));
    port.far->type = peer != near_ends.end() ? peer->second->type : NodeType::adapter;
    if (peer != near_ends.end()) port.far->guid = peer->second->guid;
  }
}

/// With --switches-only, a peer that has no line is an adapter, unless it shows itself as a switch.
void accept_unlisted_adapters(const DumpText& dump, PortListing& listing) {
  constexpr int most_adapter_ports = 2;
  std::map<int, int> port_of_lid;
  for (ListedPort& port : listing.ports) {
    if (!port.far || port.far->type == NodeType::switch_node) continue;
    const ListedEnd& far = *port.far;
    if (far.port > most_adapter_ports || far.description.starts_with("MF0;") ||
        (is_unicast_lid(far.lid) &&
         port_of_lid.try_emplace(far.lid, far.port).first->second != far.port))
      refuse_lone_end(dump, listing, port);
    port.is_listed_once = true;
  }
  listing.notes.push_back(dump.path +
                          ": has lines only for switches, so every other peer is taken for a NIC");
}

}  // namespace

PortListing read_iblinkinfo(const DumpText& dump) {
  PortListing listing{"iblinkinfo"};
  std::optional<ListedEnd> node;
  bool is_line_form = false;
  std::vector<std::size_t> silent_peers;
  for (std::size_t at = 0; at < dump.lines.size(); ++at) {
    const auto line = dump.lines[at];
    if (auto heading = link_info_heading(line)) node = std::move(heading);
    const auto open = line.find("==(");
    if (open == std::string_view::npos) continue;

    FieldScanner left(line.substr(0, open));
    ListedPort port{at, node.value_or(ListedEnd{})};
    const bool has_guid = left.take("0x") && left.take_guid(port.near.guid);
    const bool has_name = has_guid && left.take_quoted(port.near.description);
    if (!take_lid_and_port(left, port.near)) continue;
    const auto close = line.find(")==>", open);
    if (listing.ports.empty()) is_line_form = has_name;
    const bool fits_heading = node && has_guid == (node->type != NodeType::switch_node);
    if (close == std::string_view::npos || has_name != is_line_form || !(has_name || fits_heading))
      dump.refuse_line(at, listing.tool);

    FieldScanner right(line.substr(close + 4));
    if (right.take("\"Port not available\"")) {
      silent_peers.push_back(at);
    } else if (!right.take("[") && !take_link_info_peer(right, port.far.emplace(), has_name)) {
      dump.refuse_line(at, listing.tool);
    }
    port.rate = link_info_rate(line.substr(open + 3, close - open - 3));
    port.switch_ports = port.near.port;
    listing.ports.push_back(std::move(port));
  }
  if (listing.ports.empty()) return listing;

  if (is_line_form) {
    tell_switches_by_their_ports(listing.ports);
  } else {
    find_peers_by_lid(dump, listing.ports);
  }
  const auto is_of_switch = [](const ListedPort& port) {
    return port.near.type == NodeType::switch_node;
  };
  if (std::ranges::all_of(listing.ports, is_of_switch)) {
    accept_unlisted_adapters(dump, listing);
  } else if (is_of_switch(listing.ports.back())) {
    // The node that the tool ran on comes last. A cut before it may take both lines of a cable.
    listing.notes.push_back(
        dump.place(listing.ports.back().line) +
        ": ends with a switch, so it may be cut short unless iblinkinfo ran on that switch");
  }
  if (!silent_peers.empty()) {
    listing.notes.push_back(
        fmt::format("ports that are up, but whose peer did not answer: {}, first at {}",
                    silent_peers.size(), dump.place(silent_peers[0])));
  }
  return listing;
}

}  // namespace fabricmark
