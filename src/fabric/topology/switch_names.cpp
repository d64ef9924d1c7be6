// One name for each switch, whatever the lines call it.

#include <fmt/core.h>

#include <set>

#include "base/error.hpp"
#include "fabric/topology/names.hpp"
#include "fabric/topology/wiring.hpp"

namespace fabricmark {
namespace {

class SwitchNamer {
 public:
  void add(const CableEnd& end) {
    spellings_.emplace(lower_case(end.name), end.name);
    if (end.id.empty()) return;
    std::string& known = by_id_.emplace(end.id, end.name).first->second;
    if (id_in_name(known) && !id_in_name(end.name)) known = end.name;
    if (lower_case(known) != lower_case(end.name) && !id_in_name(end.name))
      second_names_.insert(end.name);
    ids_by_name_[end.name].insert(end.id);
    ids_by_key_[lower_case(end.name)].insert(end.id);
  }

  void rename(CableEnd& end) {
    if (end.id.empty()) end.id = id_of(end.name);
    if (end.id.empty()) {
      end.name = spellings_.at(lower_case(end.name));
      return;
    }
    end.name = by_id_.at(end.id);
    if (ids_by_name_.at(end.name).size() == 1) return;
    shared_names_.insert(end.name);
    end.name = fmt::format("{} ({})", end.name, end.id);
  }

  void add_notes(Strings& notes, const std::string& source) const {
    const auto note = [&](const char* what, const std::set<std::string>& names) {
      if (names.empty()) return;
      notes.push_back(
          fmt::format("{}: {}: {}", source, what, some_names({names.begin(), names.end()})));
    };
    note("switches that share a name are told apart by their ids", shared_names_);
    note("taken for other names of switches that have the same id", second_names_);
  }

 private:
  std::string id_of(const std::string& name) const {
    const auto alike = ids_by_key_.find(lower_case(name));
    if (alike == ids_by_key_.end()) {
      const auto id = id_in_name(name);
      return id && by_id_.contains(*id) ? *id : "";
    }
    const auto exact = ids_by_name_.find(name);
    const auto& ids = exact != ids_by_name_.end() ? exact->second : alike->second;
    if (ids.size() == 1) return *ids.begin();
    throw InputError(fmt::format("{} may be the switch {} or {}; give each a name of its own", name,
                                 *ids.begin(), *ids.rbegin()));
  }

  /// A name keeps the letter case of its first mention.
  StringMap spellings_;
  StringMap by_id_;
  std::map<std::string, std::set<std::string>> ids_by_name_;
  std::map<std::string, std::set<std::string>> ids_by_key_;
  std::set<std::string> shared_names_;
  std::set<std::string> second_names_;
};

/// Only an id tells a switch from a host of the same name.
void refuse_second_kinds(const Wiring& wiring) {
  std::map<std::string, EndKind> kinds;
  for (const CableEnd& end : wiring.switches) {
    if (end.id.empty()) kinds.emplace(lower_case(end.name), end.kind);
  }
  for (const ListedCable& cable : wiring.cables) {
    for (const CableEnd* end : {&cable.one, &cable.other}) {
      if (end->is_switch() && !end->id.empty()) continue;
      if (kinds.emplace(lower_case(end->name), end->kind).first->second == end->kind) continue;
      throw InputError(
          fmt::format("{}: {} is both a host and a switch; correct its type or one of the names",
                      cable.place, end->name));
    }
  }
}

}  // namespace

void name_switches(Wiring& wiring, const std::string& source) {
  const auto for_each_switch = [&](const auto& visit) {
    for (CableEnd& end : wiring.switches) at_place(source, [&] { visit(end); });
    for (ListedCable& cable : wiring.cables) {
      for (CableEnd* end : {&cable.one, &cable.other}) {
        if (end->is_switch()) at_place(cable.place, [&] { visit(*end); });
      }
    }
  };
  SwitchNamer namer;
  for_each_switch([&](const CableEnd& end) { namer.add(end); });
  for_each_switch([&](CableEnd& end) { namer.rename(end); });
  refuse_second_kinds(wiring);
  namer.add_notes(wiring.notes, source);
}

}  // namespace fabricmark
