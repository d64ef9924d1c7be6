#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "fabric/topology/formats.hpp"
#include "fabric/topology/slurm_units.hpp"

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

}  // namespace

std::optional<Wiring> read_slurm_topology(std::span<const FileLine> lines) {
  if (std::ranges::none_of(lines, is_slurm)) return std::nullopt;
  std::vector<SlurmUnit> units;
  for (const FileLine& line : lines) {
    if (auto unit = at_place(line.place, [&] { return slurm_unit_of(line); }))
      units.push_back(std::move(*unit));
  }
  return wire_slurm_units(units);
}

}  // namespace fabricmark
