#include "retest/partner_choice.hpp"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "base/host_names.hpp"
#include "blame/part.hpp"
#include "retest/switch_distances.hpp"

namespace fabricmark {
namespace {

/// Two hosts on a switch clear each other without its uplinks. With two leaves beyond a link, what
/// follows the link differs from what follows a leaf.
constexpr std::size_t pair_of = 2;

/// An open place, by its numbers in the fabric.
struct LocatedPlace {
  const OpenPlace* open{};
  int at{};
  std::optional<int> peer{};
  std::optional<int> link{};
};

/// Hosts go by their positions in the first run's order.
class PartnerChooser {
 public:
  PartnerChooser(const Fabric& fabric, const PartnerRequest& request)
      : fabric_(fabric), request_(request), leaves_of_(request.order.size()) {
    for (int at = 0; at < fabric.switch_count(); ++at) {
      if (fabric.is_known(at)) switches_.emplace(fabric.switch_name(at), at);
    }
    HostNames names;
    for (const auto& host : request.order) {
      names.add(host);
      const auto position = static_cast<int>(positions_.size());
      positions_.emplace(host, position);
      if (request.cleared.contains(host)) cleared_.insert(position);
    }
    for (const auto& host : request.hosts) retested_.insert(positions_.at(host));
    for (Rank rank = 0; rank < fabric.size(); ++rank)
      hosts_of_ranks_.push_back(positions_.at(names.own_name(fabric.endpoint(rank).host)));
    find_leaves();
  }

  PartnerChoice run() && {
    for (const int host : retested_) take_beside(host);
    const std::vector<LocatedPlace> places = locate_places();
    std::vector<std::pair<int, int>> cables;
    for (const LocatedPlace& each : places) {
      if (each.peer && each.open->part.part == PartKind::link)
        cables.emplace_back(each.at, *each.peer);
    }
    SwitchDistances distances(fabric_, cables);
    for (const LocatedPlace& each : places) take_around(each, distances);
    for (const int host : retested_) take_away_from(host);
    for (const int host : cleared_) {
      if (taken_.size() < retested_.size()) take(host);
    }
    for (const int host : taken_) choice_.partners.push_back(request_.order[host]);
    return std::move(choice_);
  }

 private:
  struct Leaf {
    /// These are its cleared hosts.
    std::vector<int> hosts;
    std::set<int> rails;
    std::size_t taken = 0;
    bool has_retested = false;
  };

  int host_of(Rank rank) const { return hosts_of_ranks_[rank]; }

  void find_leaves() {
    for (Rank rank = 0; rank < fabric_.size(); ++rank) {
      const int leaf = fabric_.switch_of(rank);
      if (!fabric_.is_known(leaf)) continue;
      leaves_of_[host_of(rank)].insert(leaf);
      leaves_[leaf].rails.insert(fabric_.rail_of(rank));
    }
    for (const NicPortRecord& nic : request_.nics) {
      const auto host = positions_.find(nic.host);
      const auto leaf = switches_.find(nic.switch_name);
      if (host != positions_.end() && leaf != switches_.end() && retested_.contains(host->second))
        leaves_of_[host->second].insert(leaf->second);
    }
    for (const int host : cleared_) {
      for (const int leaf : leaves_of_[host]) leaves_[leaf].hosts.push_back(host);
    }
    for (const int host : retested_) {
      for (const int leaf : leaves_of_[host]) leaves_[leaf].has_retested = true;
    }
    std::erase_if(leaves_, [](const auto& each) {
      return each.second.hosts.empty() && !each.second.has_retested;
    });
  }

  void take(int host) {
    if (!cleared_.contains(host) || !taken_.insert(host).second) return;
    for (const int leaf : leaves_of_[host]) ++leaves_.at(leaf).taken;
  }

  void take_on(int leaf, std::size_t count) {
    const Leaf& its = leaves_.at(leaf);
    for (const int host : its.hosts) {
      if (its.taken < count) take(host);
    }
  }

  /// Takes the cleared hosts before and after a position.
  void take_neighbours(int position) {
    if (cleared_.empty()) return;
    const auto after = cleared_.lower_bound(position);
    take(after == cleared_.end() ? *cleared_.begin() : *after);
    take(after == cleared_.begin() ? *cleared_.rbegin() : *std::prev(after));
  }

  /// Where its switch is not known, its neighbours in the list are likeliest to share it.
  void take_beside(int host) {
    if (leaves_of_[host].empty()) take_neighbours(host);
    for (const int leaf : leaves_of_[host]) take_on(leaf, pair_of);
  }

  void take_away_from(int host) {
    const auto hosts = static_cast<int>(request_.order.size());
    if (leaves_of_[host].empty() && taken_.size() < 2 * pair_of)
      take_neighbours((host + hosts / 2) % hosts);
    for (const int own : leaves_of_[host]) {
      for (const auto& [other, leaf] : leaves_) {
        if (taken_.size() >= leaves_.at(own).taken + pair_of) break;
        if (other != own && share_a_rail(own, other)) take_on(other, pair_of);
      }
    }
  }

  /// A leaf whose NICs all lacked a rank has no rail that is known.
  bool share_a_rail(int one, int other) const {
    const std::set<int>& ours = leaves_.at(one).rails;
    const std::set<int>& theirs = leaves_.at(other).rails;
    return ours.empty() || theirs.empty() || std::ranges::find_first_of(ours, theirs) != ours.end();
  }

  std::vector<LocatedPlace> locate_places() {
    const auto key_of = [](const Finding& each) {
      return Strings{each.switch_name, each.port, each.peer_switch, each.peer_port};
    };
    std::map<Strings, int> links;
    std::map<std::string, int> by_address;
    for (int link = 0; link < std::ssize(fabric_.links()); ++link) {
      links.emplace(key_of(finding_about(fabric_, {PartKind::link, link})), link);
      if (const auto& address = fabric_.links()[link].to_address; !address.empty())
        by_address.emplace(address, link);
    }
    std::vector<LocatedPlace> places;
    for (const OpenPlace& open : request_.places) {
      const Finding& part = open.part;
      // Runs may call a switch that only traces show by different addresses of it.
      const int link = links.contains(key_of(part))          ? links[key_of(part)]
                       : by_address.contains(part.peer_port) ? by_address[part.peer_port]
                                                             : -1;
      if (link >= 0) {
        places.push_back({&open, fabric_.links()[link].from, fabric_.links()[link].to, link});
      } else if (switches_.contains(part.switch_name)) {
        LocatedPlace& place = places.emplace_back(LocatedPlace{&open, switches_[part.switch_name]});
        if (switches_.contains(part.peer_switch)) place.peer = switches_[part.peer_switch];
      } else {
        give_up(open);
      }
    }
    return places;
  }

  void give_up(const OpenPlace& open) {
    if (open.is_in_doubt) choice_.out_of_reach.push_back(part_name(open.part));
  }

  /// Returns the leaves nearest to a switch, among those that are nearer to it than to `far_end`,
  /// if that is another. Those on a rail of `like` come first, and then those that have partners
  /// already.
  std::vector<int> leaves_near(int at, int far_end, std::optional<int> like, std::size_t count,
                               SwitchDistances& distances) const {
    const std::vector<int>& near = distances.from(at);
    const std::vector<int>& far = distances.from(far_end);
    std::vector<std::tuple<bool, int, bool, bool, int>> ranking;
    for (const auto& [leaf, its] : leaves_) {
      if (far_end != at && near[leaf] >= far[leaf]) continue;
      ranking.emplace_back(like && !share_a_rail(*like, leaf), near[leaf],
                           its.hosts.size() < pair_of, its.taken == 0, leaf);
    }
    const auto end =
        ranking.begin() + std::min(std::ssize(ranking), static_cast<std::ptrdiff_t>(count));
    std::ranges::partial_sort(ranking, end);
    std::vector<int> nearest;
    for (auto each = ranking.begin(); each != end; ++each) nearest.push_back(std::get<4>(*each));
    return nearest;
  }

  /// Returns nothing unless there are leaves on both sides.
  std::vector<int> leaves_around(const LocatedPlace& place, SwitchDistances& distances) const {
    const bool is_link = place.peer && place.open->part.part == PartKind::link;
    const int far_end = is_link ? *place.peer : place.at;
    const std::vector<int> first = leaves_near(place.at, far_end, {}, 1, distances);
    if (first.empty()) return {};
    if (!is_link) {
      std::vector<int> leaves = leaves_near(place.at, place.at, first[0], pair_of + 1, distances);
      if (place.peer && leaves_.contains(*place.peer)) leaves.push_back(*place.peer);
      return leaves.size() < pair_of ? std::vector<int>() : leaves;
    }
    const std::vector<int> second = leaves_near(*place.peer, place.at, {}, 1, distances);
    if (second.empty()) return {};
    // The end in the lower tier has fewer rails to choose from.
    const bool is_lower =
        distances.from(place.at)[first[0]] <= distances.from(*place.peer)[second[0]];
    const int like = is_lower ? first[0] : second[0];
    std::vector<int> leaves = leaves_near(*place.peer, place.at, like, pair_of, distances);
    std::ranges::copy(leaves_near(place.at, far_end, like, pair_of, distances),
                      std::back_inserter(leaves));
    return leaves;
  }

  /// A forwarding table sends only the packets for some NICs across a link. Takes two of those and
  /// the leaves that send so, and returns whether there are any.
  bool take_by_tables(int link) {
    std::vector<Rank> ends = fabric_.tables().destinations_behind(link);
    std::stable_partition(ends.begin(), ends.end(),
                          [&](Rank rank) { return taken_.contains(host_of(rank)); });
    std::size_t found = 0;
    for (const Rank to : ends) {
      if (found == pair_of) break;
      if (!cleared_.contains(host_of(to)) && !retested_.contains(host_of(to))) continue;
      std::vector<int> senders;
      fabric_.tables().for_each_switch_before(link, to, [&](int at) {
        if (leaves_.contains(at) && leaves_.at(at).rails.contains(fabric_.rail_of(to)))
          senders.push_back(at);
        return true;
      });
      if (senders.empty()) continue;
      std::stable_partition(senders.begin(), senders.end(),
                            [&](int at) { return leaves_.at(at).taken > 0; });
      senders.resize(std::min(senders.size(), pair_of));
      take(host_of(to));
      senders.push_back(fabric_.switch_of(to));
      for (const int leaf : senders) take_on(leaf, pair_of);
      ++found;
    }
    return found > 0;
  }

  void take_around(const LocatedPlace& place, SwitchDistances& distances) {
    const bool has_tables = fabric_.tables().are_worth_reading();
    const bool is_routed = has_tables && place.link && take_by_tables(*place.link);
    // No traffic can clear a link that no route uses.
    if (has_tables && !place.open->is_in_doubt) return;
    if (is_routed && !request_.doubts_tables) return;
    const std::vector<int> leaves = leaves_around(place, distances);
    if (leaves.empty()) give_up(*place.open);
    for (const int leaf : leaves) take_on(leaf, has_tables ? SIZE_MAX : pair_of);
  }

  const Fabric& fabric_;
  const PartnerRequest& request_;
  std::map<std::string, int> switches_;
  std::map<std::string, int> positions_;
  std::vector<int> hosts_of_ranks_;
  std::vector<std::set<int>> leaves_of_;
  /// These are the leaves that have a host which can run.
  std::map<int, Leaf> leaves_;
  std::set<int> cleared_;
  std::set<int> retested_;
  std::set<int> taken_;
  PartnerChoice choice_;
};

}  // namespace

PartnerChoice choose_partners(const Fabric& fabric, const PartnerRequest& request) {
  return PartnerChooser(fabric, request).run();
}

}  // namespace fabricmark
