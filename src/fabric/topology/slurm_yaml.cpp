#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "fabric/topology/formats.hpp"

namespace fabricmark {
namespace {

/// The keys of one type of topology, as in `tree: {switches: [{switch: NAME}]}`.
struct YamlKeys {
  const char* type;
  const char* list;
  const char* unit;
};

constexpr std::array<YamlKeys, 3> yaml_types{
    {{"tree", "switches", "switch"}, {"block", "blocks", "block"}, {"ring", "rings", "ring"}}};

struct NamedTopology {
  std::string name;
  bool is_default{};
  std::vector<SlurmUnit> units{};
};

class SlurmYaml {
 public:
  explicit SlurmYaml(const std::string& path) : path_(path) {}

  /// Reads the topologies that have switches, blocks or rings.
  std::vector<NamedTopology> read(const std::string& text) {
    std::vector<NamedTopology> topologies;
    for (const auto& item : list_of(YAML::Load(text), "the file")) {
      require_map(item, "topology");
      const YAML::Node is_default = item["cluster_default"];
      NamedTopology topology{text_of(item, "topology"), is_default && is_default.as<bool>(false)};
      for (const YamlKeys& keys : yaml_types) {
        const YAML::Node body = item[keys.type];
        if (!body) continue;
        require_map(body, keys.list);
        for (const auto& unit : list_of(body[keys.list], keys.list))
          topology.units.push_back(unit_of(unit, keys.unit));
      }
      if (!topology.units.empty()) topologies.push_back(std::move(topology));
    }
    return topologies;
  }

  std::string place(const YAML::Mark& mark) const {
    return mark.is_null() ? path_ : fmt::format("{}:{}", path_, mark.line + 1);
  }

 private:
  [[noreturn]] void refuse(const YAML::Node& node, const std::string& cause) const {
    throw InputError(fmt::format("{}: {}", place(node.Mark()), cause));
  }

  void require_map(const YAML::Node& node, const char* key) const {
    if (!node.IsMap() || !node[key] || node[key].IsNull())
      refuse(node, fmt::format("has no \"{}:\"; add it, or correct the indentation", key));
  }

  YAML::Node list_of(const YAML::Node& node, const char* what) const {
    if (!node.IsSequence())
      refuse(node, fmt::format("{} must be a list; begin each item with \"- \"", what));
    return node;
  }

  std::string text_of(const YAML::Node& map, const char* key) const {
    const YAML::Node value = map[key];
    if (!value || value.IsNull()) return "";
    if (!value.IsScalar())
      refuse(value, fmt::format("{} must be one text; write it like gpu[01-16],login", key));
    return value.Scalar();
  }

  SlurmUnit unit_of(const YAML::Node& node, const char* kind) {
    require_map(node, kind);
    const Strings known{kind, "nodes", "children"};
    std::set<std::string> given;
    for (const auto& member : node) {
      const auto& key = member.first.Scalar();
      if (std::ranges::count(known, key) == 0)
        refuse(member.first, fmt::format("unknown key \"{}\"; {}", key, suggest(key, known)));
      if (!given.insert(key).second)
        refuse(member.first, fmt::format("has {} twice; begin each {} with \"- \"", key, kind));
    }
    SlurmUnit unit{place(node.Mark()), kind, text_of(node, kind), text_of(node, "nodes"),
                   text_of(node, "children")};
    // An alias can repeat a list in every topology.
    at_place(unit.place, [&] {
      budget_.spend(unit.nodes.empty() ? 1 : count_names(unit.nodes));
      if (!unit.switches.empty()) budget_.spend(count_names(unit.switches));
    });
    return unit;
  }

  const std::string& path_;
  NameBudget budget_;
};

/// Partitions may have topologies of their own, so the run's hosts come first. Only a tree has
/// real switches.
auto score_of(const NamedTopology& topology, std::set<std::string> hosts, const HostNames& names) {
  std::size_t known = 0;
  for (const SlurmUnit& unit : topology.units) {
    if (unit.nodes.empty()) continue;
    for (const auto& node : expand_names(unit.nodes)) known += hosts.erase(names.own_name(node));
  }
  return std::tuple(known, topology.units[0].kind == "switch", topology.is_default);
}

}  // namespace

/// Slurm's file is a list whose items each have the key "topology".
bool is_slurm_yaml(std::span<const FileLine> lines) {
  if (lines.empty() || trim(lines[0].text).find_first_of("-%[") != 0) return false;
  return std::ranges::any_of(lines, [](FileLine line) {
    std::erase_if(line.text, [](char c) { return c == ' ' || c == '"' || c == '\''; });
    return line.text.find("topology:") != std::string::npos;
  });
}

Wiring read_slurm_yaml(const std::string& path, const std::string& text, const RunHosts& run) {
  SlurmYaml file(path);
  std::vector<NamedTopology> topologies;
  try {
    topologies = file.read(text);
  } catch (const YAML::Exception& error) {
    throw InputError(fmt::format("{}: not valid YAML: {}; check the indentation and the quotes",
                                 file.place(error.mark), error.msg));
  }
  if (topologies.empty()) {
    throw InputError(path +
                     ": has no tree, blocks or rings, and a flat topology or a torus names no "
                     "switch; give a CSV of cables, or leave the topology out");
  }
  std::set<std::string> hosts;
  for (const RunNic& nic : run.nics) hosts.insert(nic.host);
  const NamedTopology& best = *std::ranges::max_element(
      topologies, {}, [&](const NamedTopology& each) { return score_of(each, hosts, run.names); });
  Wiring wiring = wire_slurm_units(path, best.units);
  if (topologies.size() > 1)
    wiring.notes.push_back(fmt::format("{}: of its topologies, \"{}\" is used", path, best.name));
  return wiring;
}

}  // namespace fabricmark
