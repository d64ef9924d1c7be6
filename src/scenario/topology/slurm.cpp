#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "scenario/topology/formats.hpp"

namespace fabricmark {
namespace {

bool is_slurm(const FileLine& line) {
  const auto start = lower_case(trim(line.text));
  return start.starts_with("switchname=") || start.starts_with("blockname=") ||
         start.starts_with("blocksizes=");
}

/// By the key in lower case.
StringMap slurm_values(const FileLine& line) {
  std::istringstream words{line.text};
  StringMap values;
  for (std::string word; words >> word;) {
    std::erase(word, '"');
    const auto equals = word.find('=');
    if (equals == std::string::npos || equals + 1 == word.size() || equals != word.rfind('='))
      throw InputError(
          fmt::format("\"{}\" is not KEY=VALUE; write SwitchName=leaf1 Nodes=gpu[01-16]", word));
    const auto key = lower_case(word.substr(0, equals));
    static const Strings keys{"switchname", "blockname", "nodes",      "switches",
                              "linkspeed",  "level",     "blocksizes", "blockindex"};
    if (std::ranges::count(keys, key) == 0)
      throw InputError(
          fmt::format("unknown key \"{}\"; {}", word.substr(0, equals), suggest(key, keys)));
    values[key] = word.substr(equals + 1);
  }
  return values;
}

void add_slurm_switch(StringMap values, const std::set<std::string>& defined, Wiring& wiring) {
  const bool has_switches = values.contains("switches");
  if (!has_switches && !values.contains("nodes")) return;
  const auto name = values.contains("switchname") ? values["switchname"] : values["blockname"];
  if (name.empty()) {
    throw InputError(
        fmt::format("has {} but no SwitchName; add it", has_switches ? "Switches" : "Nodes"));
  }
  // `scontrol show topology` also lists the nodes below a spine.
  for (const auto& below : expand_names(values[has_switches ? "switches" : "nodes"])) {
    if (!has_switches) {
      wiring.attachments.add({below}, {name});
    } else if (defined.contains(below)) {
      wiring.cables.add({name}, {below});
    } else {
      throw InputError(fmt::format(
          "names the switch {0}, which no line defines; add SwitchName={0}, or correct the name",
          below));
    }
  }
}

}  // namespace

std::optional<Wiring> read_slurm_topology(std::span<const FileLine> lines) {
  if (std::ranges::none_of(lines, is_slurm)) return std::nullopt;
  std::set<std::string> defined;
  for (const FileLine& line : lines)
    defined.insert(at_place(line.place, [&] { return slurm_values(line); })["switchname"]);
  Wiring wiring;
  for (const FileLine& line : lines)
    at_place(line.place, [&] { add_slurm_switch(slurm_values(line), defined, wiring); });
  return wiring;
}

}  // namespace fabricmark
