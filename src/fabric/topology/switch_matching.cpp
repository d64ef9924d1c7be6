// Which switch of a plan is which of those that were found.

#include <algorithm>
#include <set>
#include <utility>

#include "fabric/topology/map_merge.hpp"
#include "fabric/topology/names.hpp"
#include "fabric/topology/nic_matching.hpp"

namespace fabricmark {
namespace {

class SwitchMatcher {
 public:
  SwitchMatcher(const FabricMap& found, const FabricMap& plan) : found_(found), plan_(plan) {}

  StringMap match() {
    pair_by([](const SwitchRecord& it) {
      return it.id.empty() ? id_in_name(it.name).value_or("") : it.id;
    });
    pair_by([](const SwitchRecord& it) { return it.name; });
    pair_by([](const SwitchRecord& it) { return lower_case(it.name); });
    pair_by([](const SwitchRecord& it) { return switch_key(it.name); });
    vote_by_nics();
    count_votes();
    follow_trunks();
    return std::move(names_);
  }

 private:
  using Votes = std::map<std::string, std::map<std::string, std::int64_t>>;

  void pair(const std::string& planned, const std::string& seen) {
    if (names_.contains(planned) || !taken_.insert(seen).second) return;
    names_[planned] = seen;
    newly_paired_.push_back(planned);
  }

  /// Pairs the switches that are alone with their key, in both maps.
  void pair_by(const auto& key_of) {
    std::map<std::string, std::pair<Strings, Strings>> sides;
    for (const SwitchRecord& it : plan_.switches) sides[key_of(it)].first.push_back(it.name);
    for (const SwitchRecord& it : found_.switches) sides[key_of(it)].second.push_back(it.name);
    for (const auto& [key, both] : sides) {
      if (!key.empty() && both.first.size() == 1 && both.second.size() == 1)
        pair(both.first[0], both.second[0]);
    }
  }

  void vote(const std::string& planned, const std::string& seen) {
    ++of_planned_[planned][seen];
    ++of_seen_[seen][planned];
    newly_voted_.insert(planned);
  }

  void vote_by_nics() {
    const NicRows rows = pair_nics(found_, plan_);
    HostNames hosts;
    std::map<std::string, std::set<std::string>> leaves;
    for (const NicPortRecord& nic : found_.nics) {
      if (nic.host.empty()) continue;
      hosts.add(nic.host);
      leaves[nic.host].insert(nic.switch_name);
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const NicPortRecord& nic = plan_.nics[row];
      if (rows[row]) {
        vote(nic.switch_name, found_.nics[*rows[row]].switch_name);
      } else if (const auto own = leaves.find(hosts.own_name(nic.host));
                 !nic.rank && own != leaves.end() && own->second.size() == 1) {
        vote(nic.switch_name, *own->second.begin());
      }
    }
  }

  /// The name that has more than half of the votes, or else an empty one.
  static std::string majority_of(const std::map<std::string, std::int64_t>& votes) {
    std::int64_t all = 0;
    for (const auto& [name, count] : votes) all += count;
    const auto most = std::ranges::max_element(votes, {}, [](auto& each) { return each.second; });
    return 2 * most->second > all ? most->first : "";
  }

  void count_votes() {
    for (const auto& planned : std::exchange(newly_voted_, {})) {
      if (names_.contains(planned)) continue;
      const auto seen = majority_of(of_planned_[planned]);
      if (!seen.empty() && !taken_.contains(seen) && majority_of(of_seen_[seen]) == planned)
        pair(planned, seen);
    }
  }

  /// The same port of two paired switches leads to the same switch, tier after tier.
  void follow_trunks() {
    std::map<std::string, std::vector<const CableRecord*>> planned_trunks;
    for (const CableRecord& cable : plan_.cables) {
      if (!cable.port.empty()) planned_trunks[cable.from].push_back(&cable);
    }
    std::map<std::pair<std::string, std::string>, std::string> far_ends;
    for (const CableRecord& cable : found_.cables)
      far_ends[{cable.from, port_key(cable.port)}] = cable.to;
    while (!newly_paired_.empty()) {
      for (const auto& planned : std::exchange(newly_paired_, {})) {
        for (const CableRecord* cable : planned_trunks[planned]) {
          const auto far = far_ends.find({names_[planned], port_key(cable->port)});
          if (far != far_ends.end()) vote(cable->to, far->second);
        }
      }
      count_votes();
    }
  }

  const FabricMap& found_;
  const FabricMap& plan_;
  StringMap names_;
  std::set<std::string> taken_;
  Strings newly_paired_;
  std::set<std::string> newly_voted_;
  Votes of_planned_;
  Votes of_seen_;
};

}  // namespace

StringMap match_switches(const FabricMap& found, const FabricMap& plan) {
  return SwitchMatcher(found, plan).match();
}

}  // namespace fabricmark
