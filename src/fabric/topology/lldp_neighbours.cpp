// The output of lldpctl and lldpcli, in the forms json and json0.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "fabric/topology/formats.hpp"
#include "fabric/topology/json_outputs.hpp"
#include "fabric/topology/names.hpp"

namespace fabricmark {
namespace {

using JsonNodes = std::vector<const JsonNode*>;

/// The form json0 puts every member in a list, and json only those that repeat.
JsonNodes lldp_members(const JsonNode& node, std::string_view key) {
  JsonNodes members;
  for (const JsonNode& member : node.children) {
    if (member.key != key) continue;
    if (member.type != JsonNode::Type::list) {
      members.push_back(&member);
    } else {
      for (const JsonNode& entry : member.children) members.push_back(&entry);
    }
  }
  return members;
}

std::string lldp_text(const JsonNode& node, std::string_view key) {
  const JsonNodes members = lldp_members(node, key);
  if (members.empty()) return "";
  if (members[0]->type != JsonNode::Type::scalar) return lldp_text(*members[0], "value");
  return std::string(trim(members[0]->text));
}

/// An interface or a chassis, whose name is its key in json and a member in json0.
struct LldpElement {
  std::string name;
  const JsonNode* body;
};

/// An element without a name has the member `own_key` at its top.
std::vector<LldpElement> lldp_elements(const JsonNode& parent, std::string_view key,
                                       std::string_view own_key) {
  std::vector<LldpElement> elements;
  for (const JsonNode* node : lldp_members(parent, key)) {
    if (!lldp_members(*node, own_key).empty()) {
      elements.push_back({lldp_text(*node, "name"), node});
    } else {
      for (const JsonNode& child : node->children)
        elements.push_back({std::string(trim(child.key)), &child});
    }
  }
  return elements;
}

CableEnd end_of_chassis(const LldpElement& chassis) {
  const auto id = lldp_text(*chassis.body, "id");
  CableEnd end{.name = chassis.name,
               .id = hardware_id(id).value_or(id),
               .description = lldp_text(*chassis.body, "descr")};
  if (end.name.empty()) end.name = end.id;
  for (const JsonNode* capability : lldp_members(*chassis.body, "capability")) {
    const auto type = lldp_text(*capability, "type");
    const auto enabled = lldp_text(*capability, "enabled");
    if (enabled != "true" && enabled != "on") continue;
    if (type == "Bridge" || type == "Router") end.likely_kind = EndKind::fabric_switch;
    if (type == "Station" && end.likely_kind == EndKind::unknown) end.likely_kind = EndKind::host;
  }
  return end;
}

/// Where the id is an address or an index, the port's name is in its description.
void read_lldp_port(const JsonNode& port, CableEnd& end) {
  const auto id = lldp_text(port, "id");
  const auto description = lldp_text(port, "descr");
  const auto ids = lldp_members(port, "id");
  if (!ids.empty() && lldp_text(*ids[0], "type") == "mac") end.mac = hardware_id(id).value_or("");
  const bool is_one_word = !description.empty() && description.find(' ') == std::string::npos;
  const bool is_better =
      !end.mac.empty() || (whole_number(id) && description.find('/') != std::string::npos);
  end.port = is_one_word && is_better ? description : end.mac.empty() ? id : end.mac;
}

/// Takes node1 out of lldp/node1.json, lldpctl-node1.txt or node1/lldp.json.
std::string host_in_path(const std::filesystem::path& path) {
  auto name = path.filename().string();
  const auto remove = [&](const std::string& word) {
    for (const std::string mark : {".", "-", "_"}) {
      if (name.ends_with(mark + word)) name.resize(name.size() - word.size() - 1);
      if (name.starts_with(word + mark)) name.erase(0, word.size() + 1);
    }
    if (name == word) name.clear();
  };
  for (const char* word : {"txt", "log", "out", "json", "json0", "neighbors", "neighbours",
                           "lldpctl", "lldpcli", "lldp"})
    remove(word);
  if (name.empty()) name = path.parent_path().filename().string();
  return name.empty() || name[0] == '.' ? path.filename().string() : name;
}

/// What one host or switch says of its neighbours, and of itself.
struct LldpDump {
  std::string prefix;
  std::string heading;
  const JsonNode* neighbours{};
  const JsonNode* own_chassis{};
};

class LldpReader {
 public:
  explicit LldpReader(const std::string& path) : path_(path) {}

  Wiring read(const std::vector<JsonOutput>& outputs) {
    for (const JsonOutput& output : outputs)
      collect(output.document, output.prefix, output.heading);
    std::erase_if(dumps_, [](const LldpDump& dump) { return dump.neighbours == nullptr; });
    for (const LldpDump& dump : dumps_) read_dump(dump);
    if (!crowded_ports_.empty()) {
      wiring_.notes.push_back(fmt::format("{}: left out the ports that have several neighbours: {}",
                                          path_, some_names(crowded_ports_)));
    }
    if (wiring_.cables.empty()) {
      wiring_.notes.push_back(
          path_ +
          ": has no neighbour; lldpd may not hear the switch where the NIC's firmware takes LLDP");
    }
    return std::move(wiring_);
  }

 private:
  std::string place_of(const JsonNode& node) const {
    return fmt::format("{}:{}", path_, node.line);
  }

  /// A host's two outputs come in either order. An object may also have them under hosts' names.
  void collect(const JsonNode& node, const std::string& prefix, const std::string& heading) {
    bool is_output = false;
    for (const auto& [key, part] : {std::pair("local-chassis", &LldpDump::own_chassis),
                                    std::pair("lldp", &LldpDump::neighbours)}) {
      for (const JsonNode* member : lldp_members(node, key)) {
        if (dumps_.empty() || dumps_.back().prefix != prefix || dumps_.back().heading != heading ||
            dumps_.back().*part != nullptr)
          dumps_.push_back({prefix, heading});
        dumps_.back().*part = member;
        is_output = true;
      }
    }
    if (is_output) return;
    for (const JsonNode& child : node.children)
      collect(child, child.key.empty() ? prefix : child.key, heading);
  }

  CableEnd local_end_of(const LldpDump& dump) {
    if (dump.own_chassis != nullptr) {
      for (const LldpElement& chassis : lldp_elements(*dump.own_chassis, "chassis", "id")) {
        if (CableEnd end = end_of_chassis(chassis); !end.name.empty()) return end;
      }
    }
    // srun's labels are numbers.
    auto name = whole_number(dump.prefix) ? "" : dump.prefix;
    if (dumps_.size() == 1 && name.empty())
      return {.name = host_in_path(path_), .name_source = NameSource::file};
    if (name.empty() && !dump.heading.empty()) name = host_in_path(dump.heading);
    if (name.empty() || !names_.insert(name).second) {
      throw InputError(place_of(*dump.neighbours) +
                       ": nothing says which host these neighbours are of; save `lldpcli -f json "
                       "show chassis` before each host's, or give each host a file with its name");
    }
    return {.name = name, .name_source = NameSource::label};
  }

  /// A port may also hear a NIC's firmware or a virtual machine, or one switch in two protocols.
  static auto credit_of(const JsonNode& entry, const CableEnd& far) {
    return std::tuple(far.likely_kind == EndKind::fabric_switch, lldp_text(entry, "via") == "LLDP",
                      far.name != far.id);
  }

  CableEnd far_end_of(const LldpElement& interface) const {
    const auto chassis = lldp_elements(*interface.body, "chassis", "id");
    const auto ports = lldp_members(*interface.body, "port");
    CableEnd far = chassis.empty() ? CableEnd() : end_of_chassis(chassis[0]);
    if (interface.name.empty() || far.name.empty() || ports.empty()) {
      throw InputError(place_of(*interface.body) +
                       ": a neighbour needs an interface, a chassis and a port; save the whole "
                       "output of `lldpctl -f json`");
    }
    read_lldp_port(*ports[0], far);
    far.port = plain_port(far.port);
    far.is_heard_only = true;
    return far;
  }

  void read_dump(const LldpDump& dump) {
    using Neighbour = std::pair<const JsonNode*, CableEnd>;
    std::map<std::string, std::vector<Neighbour>> by_interface;
    for (const LldpElement& interface : lldp_elements(*dump.neighbours, "interface", "port")) {
      // `lldpcli show interfaces` describes the host's own ports in the same form.
      if (lldp_members(*interface.body, "status").empty())
        by_interface[interface.name].emplace_back(interface.body, far_end_of(interface));
    }
    if (by_interface.empty()) return;
    CableEnd near = local_end_of(dump);
    std::set<Strings> far_ports;
    for (const auto& [interface, neighbours] : by_interface) {
      near.port = plain_port(interface);
      const auto credit = [](const Neighbour& it) { return credit_of(*it.first, it.second); };
      const Neighbour& best = *std::ranges::max_element(neighbours, {}, credit);
      const CableEnd& far = best.second;
      if (std::ranges::any_of(neighbours, [&](const Neighbour& it) {
            return credit(it) == credit(best) && it.second.text() != far.text();
          })) {
        crowded_ports_.push_back(near.text());
        continue;
      }
      // The functions of one NIC hear the same port.
      const bool is_again = !far_ports.insert({far.id, far.name, far.port}).second;
      wiring_.cables.push_back({near, far, place_of(*best.first), {}, is_again});
    }
  }

  const std::string& path_;
  std::vector<LldpDump> dumps_;
  std::set<std::string> names_;
  Strings crowded_ports_;
  Wiring wiring_;
};

/// Whether the text has the key, with an object or a list for its value.
bool has_json_member(std::string_view text, std::string_view key) {
  for (auto at = text.find(key); at != std::string_view::npos; at = text.find(key, at + 1)) {
    const auto value = text.find_first_not_of(" \t\n:", at + key.size());
    if (value != std::string_view::npos && (text[value] == '{' || text[value] == '[')) return true;
  }
  return false;
}

}  // namespace

std::optional<Wiring> read_lldp_neighbours(const std::string& path, const std::string& text) {
  if (!has_json_member(text, "\"lldp\"")) return std::nullopt;
  return LldpReader(path).read(split_json_outputs(path, text));
}

}  // namespace fabricmark
