// A Graphviz graph as a cabling plan: a node is a host or a switch, and an edge is a cable.

#include <algorithm>

#include "base/error.hpp"
#include "fabric/topology/cable_details.hpp"
#include "fabric/topology/dot_graph.hpp"
#include "fabric/topology/formats.hpp"

namespace fabricmark {
namespace {

/// An edge has the details of its ends behind from_ and to_, or left_ and right_.
StringMap graphviz_keys() {
  StringMap keys{{"host", "host"},
                 {"tailport", "from_port"},
                 {"headport", "to_port"},
                 {"taillabel", "from_label"},
                 {"headlabel", "to_label"}};
  for (const Strings& names : keys_of_cables()) {
    for (const auto& name : names) keys[name] = names[0];
  }
  for (const Strings& names : keys_of_ends()) {
    for (const auto& name : names) keys[name] = names[0];
    keys["from_" + names[0]] = keys["left_" + names[0]] = "from_" + names[0];
    keys["to_" + names[0]] = keys["right_" + names[0]] = "to_" + names[0];
  }
  return keys;
}

/// Some plans have "leaf1:swp1" for "leaf1":"swp1".
bool has_ports_in_names(const DotGraph& graph) {
  return std::ranges::all_of(graph.edges, [&](const DotEdge& edge) {
    return std::ranges::all_of(std::vector{edge.tail, edge.head}, [&](const DotEnd& end) {
      const DotNode& node = graph.nodes[end.node];
      return end.port.empty() && node.attributes.empty() && std::ranges::count(node.name, ':') == 1;
    });
  });
}

}  // namespace

std::optional<Wiring> read_graphviz_plan(const std::string& path, const std::string& text) {
  if (!is_dot(text)) return std::nullopt;
  const DotGraph graph = parse_dot(path, text, graphviz_keys());
  const bool splits_names = has_ports_in_names(graph);
  Wiring wiring;
  DetailReader reader;
  std::vector<bool> is_cabled(graph.nodes.size());
  for (const DotEdge& edge : graph.edges) {
    const auto end_of = [&](const DotEnd& end, const std::string& side) {
      const DotNode& node = graph.nodes[end.node];
      is_cabled[end.node] = true;
      StringMap details = node.attributes;
      for (const auto& [key, value] : edge.attributes) {
        if (key.starts_with(side)) details[key.substr(side.size())] = value;
      }
      auto name = details.contains("host") ? details["host"] : node.name;
      auto port = end.port;
      if (splits_names) {
        port = name.substr(name.find(':') + 1);
        name.resize(name.find(':'));
      }
      for (const char* key : {"port", "label"}) {
        if (port.empty()) port = details[key];
      }
      CableEnd read =
          reader.read_end(std::string(trim(name)), std::string(trim(port)), details, edge.place);
      if (read.name.empty() && !read.is_host()) throw InputError("an end has no name; give it one");
      return read;
    };
    wiring.cables.push_back(at_place(edge.place, [&] {
      return reader.read_cable(end_of(edge.tail, "from_"), end_of(edge.head, "to_"),
                               edge.attributes, edge.place);
    }));
  }
  for (std::size_t at = 0; at < graph.nodes.size(); ++at) {
    const DotNode& node = graph.nodes[at];
    const CableEnd end = at_place(
        node.place, [&] { return reader.read_end(node.name, "", node.attributes, node.place); });
    if (trim(node.name).empty()) throw InputError(node.place + ": a node has no name; give it one");
    if (end.is_switch() && !is_cabled[at]) wiring.switches.push_back(end);
  }
  reader.add_notes(wiring.notes);
  return wiring;
}

}  // namespace fabricmark
