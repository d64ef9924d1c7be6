#include "fabric/topology/slurm_units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/ranges.hpp"

namespace fabricmark {
namespace {

/// `scontrol show topology` also lists the nodes below a spine.
const std::string& names_below(const SlurmUnit& unit) {
  return unit.switches.empty() ? unit.nodes : unit.switches;
}

void wire_slurm_unit(const SlurmUnit& unit, const std::set<std::string>& defined, Wiring& wiring) {
  for (const auto& below : expand_names(names_below(unit))) {
    if (unit.switches.empty()) {
      wiring.attachments.add({below}, {unit.name}, unit.place);
    } else if (defined.contains(below)) {
      wiring.cables.add({unit.name}, {below});
    } else {
      throw InputError(fmt::format(
          "names the switch {}, which no line defines; define it, or correct the name", below));
    }
  }
}

}  // namespace

Wiring wire_slurm_units(std::span<const SlurmUnit> units) {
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
    wiring.notes.push_back(fmt::format("each {} is taken for a leaf switch", other->kind));
  return wiring;
}

}  // namespace fabricmark
