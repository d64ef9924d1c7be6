#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "fabric/topology/formats.hpp"

namespace fabricmark {
namespace {

bool is_slurm(const FileLine& line) {
  auto start = lower_case(line.text);
  std::erase_if(start, [](char c) { return c == ' ' || c == '\t' || c == '"'; });
  return start.starts_with("switchname=") || start.starts_with("blockname=") ||
         start.starts_with("blocksizes=") || start.starts_with("ringname=");
}

/// The values of a line by their keys in lower case. Slurm allows a comment anywhere.
StringMap slurm_values(const FileLine& line) {
  static const Strings keys{"switchname", "blockname",  "ringname", "nodes",
                            "switches",   "linkspeed",  "level",    "blocksizes",
                            "blocksize",  "blockindex", "ringsize", "aggregatedblock"};
  StringMap values;
  for (auto word : words_and_assignments(line.text.substr(0, line.text.find('#')))) {
    std::erase(word, '"');
    const auto equals = word.find('=');
    if (equals == std::string::npos || equals + 1 == word.size() || equals != word.rfind('='))
      throw InputError(
          fmt::format("\"{}\" is not NAME=VALUE; write SwitchName=leaf1 Nodes=gpu[01-16]", word));
    const auto key = lower_case(word.substr(0, equals));
    if (std::ranges::count(keys, key) == 0)
      throw InputError(
          fmt::format("unknown key \"{}\"; {}", word.substr(0, equals), suggest(key, keys)));
    // That is how scontrol prints an empty list.
    if (word.ends_with("=(null)")) continue;
    if (!values.emplace(key, word.substr(equals + 1)).second) {
      throw InputError(
          fmt::format("has {} twice; give each switch a line of its own", word.substr(0, equals)));
    }
  }
  return values;
}

std::optional<SlurmUnit> slurm_unit_of(const FileLine& line) {
  StringMap values = slurm_values(line);
  for (const std::string kind : {"switch", "block", "ring"}) {
    if (values.contains(kind + "name"))
      return SlurmUnit{line.place, kind, values[kind + "name"], values["nodes"],
                       values["switches"]};
  }
  // An aggregated block only repeats the nodes of its parts.
  const bool has_switches = values.contains("switches");
  if (values.contains("aggregatedblock") || (!has_switches && !values.contains("nodes"))) return {};
  throw InputError(
      fmt::format("has {} but no SwitchName; add it", has_switches ? "Switches" : "Nodes"));
}

/// `scontrol show topology` also lists the nodes below a spine.
const std::string& names_below(const SlurmUnit& unit) {
  return unit.switches.empty() ? unit.nodes : unit.switches;
}

CableEnd slurm_switch(const std::string& name) { return {name, "", EndKind::fabric_switch}; }

void wire_slurm_unit(const SlurmUnit& unit, const std::set<std::string>& defined, Wiring& wiring) {
  for (const auto& below : expand_names(names_below(unit))) {
    if (unit.switches.empty()) {
      wiring.cables.push_back({{below, "", EndKind::host}, slurm_switch(unit.name), unit.place});
    } else if (defined.contains(below)) {
      wiring.cables.push_back({slurm_switch(unit.name), slurm_switch(below), unit.place});
    } else {
      throw InputError(fmt::format(
          "names the switch {}, which no line defines; define it, or correct the name", below));
    }
  }
}

}  // namespace

Wiring wire_slurm_units(const std::string& path, std::span<const SlurmUnit> units) {
  std::set<std::string> defined;
  NameBudget budget;
  for (const SlurmUnit& unit : units) {
    defined.insert(unit.name);
    if (!names_below(unit).empty())
      at_place(unit.place, [&] { budget.spend(count_names(names_below(unit))); });
  }
  Wiring wiring;
  for (const SlurmUnit& unit : units) {
    if (!names_below(unit).empty())
      at_place(unit.place, [&] { wire_slurm_unit(unit, defined, wiring); });
  }
  const auto other =
      std::ranges::find_if(units, [](const SlurmUnit& unit) { return unit.kind != "switch"; });
  if (other != units.end())
    wiring.notes.push_back(
        fmt::format("{}: each {} is taken for a leaf switch", path, other->kind));
  return wiring;
}

std::optional<Wiring> read_slurm_topology(const std::string& path,
                                          std::span<const FileLine> lines) {
  if (std::ranges::none_of(lines, is_slurm)) return std::nullopt;
  std::vector<SlurmUnit> units;
  for (const FileLine& line : lines) {
    if (auto unit = at_place(line.place, [&] { return slurm_unit_of(line); }))
      units.push_back(std::move(*unit));
  }
  return wire_slurm_units(path, units);
}

}  // namespace fabricmark
