#include "blame/sharing.hpp"

#include <algorithm>
#include <unordered_map>

namespace fabricmark {
namespace {

void add_window(const Fabric& fabric, std::span<const Observation> window, bool roce,
                std::vector<Sharing>& found) {
  struct Group {
    int members = 0;
    CandidateLinks load;
    bool meets_another = false;
    CandidateLinks back;
    bool faces_another = false;
  };
  // Keys of unknown route may all take the same links between two switches.
  const auto group_of = [&](const KeyedPath& path) {
    const Route& route = fabric.route(path);
    const bool has_its_own =
        route.is_traced || route.is_by_tables() ||
        (fabric.tables().are_worth_reading() && fabric.route({path.to, path.from}).is_by_tables());
    return has_its_own
               ? path
               : KeyedPath{-1 - fabric.switch_of(path.from), -1 - fabric.switch_of(path.to)};
  };
  std::map<KeyedPath, Group> groups;
  std::unordered_map<int, int> on_link;
  std::unordered_map<Rank, int> on_host;
  int between_switches = 0;
  int unbounded = 0;
  for (const Observation& each : window) {
    ++on_host[fabric.host_of(each.path.from)];
    ++on_host[fabric.host_of(each.path.to)];
    Group& group = groups[group_of(each.path)];
    if (group.members++ == 0) {
      group.load = fabric.candidate_links(each.path);
      for (const int link : group.load.links) ++on_link[link];
      if (each.exclusive)
        group.back =
            fabric.candidate_links({each.path.to, each.path.from, each.path.key.reversed(roce)});
    }
    between_switches += group.load.is_empty() ? 0 : 1;
    unbounded += group.load.is_unbounded ? 1 : 0;
  }
  for (auto& [key, group] : groups) {
    const CandidateLinks& own = group.load;
    group.meets_another = (own.is_unbounded && between_switches > 1) ||
                          std::ranges::any_of(own.links, [&, members = group.members](int link) {
                            return members > 1 || on_link[link] > 1;
                          });
    group.faces_another = (group.back.is_unbounded && between_switches > 1) ||
                          std::ranges::any_of(group.back.links, [&](int link) {
                            const auto entry = on_link.find(link);
                            return entry != on_link.end() &&
                                   (entry->second > 1 || std::ranges::count(own.links, link) == 0);
                          });
  }
  for (const Observation& each : window) {
    const Group& group = groups[group_of(each.path)];
    const int on_its_hosts =
        on_host[fabric.host_of(each.path.from)] + on_host[fabric.host_of(each.path.to)];
    found.push_back({group.meets_another,
                     !group.load.is_empty() && unbounded > (group.load.is_unbounded ? 1 : 0),
                     group.faces_another, on_its_hosts > 2});
  }
}

}  // namespace

std::vector<Sharing> find_sharing(const Fabric& fabric, std::span<const Observation> observations,
                                  bool roce) {
  std::vector<Sharing> found;
  while (!observations.empty()) {
    const auto end = std::ranges::find_if(observations, [&](const Observation& each) {
      return each.window != observations[0].window;
    });
    add_window(fabric, {observations.begin(), end}, roce, found);
    observations = {end, observations.end()};
  }
  return found;
}

}  // namespace fabricmark
