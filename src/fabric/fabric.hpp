#pragma once

// This folder knows the fabric: its hosts, NICs, switches and links, the route that a path key
// takes across them, and where that route is unknown.

#include "fabric/table_routes.hpp"

namespace fabricmark {

/// A piece of a route, between two switches, whose links are not known.
struct RouteGap {
  int from{};
  int to{};
};

/// What a key is known to cross, in order, and the stretches in between.
struct Route {
  std::vector<int> switches;
  std::vector<int> links;
  std::vector<RouteGap> stretches;
  bool is_traced{};
  /// A hop of its trace was silent.
  bool has_silence{};
  /// The routers on it, if its trace is complete.
  int counted_hops{};
  TableStanding tables{};
  /// Tables that are unconfirmed lead it across these links.
  std::vector<int> unconfirmed_links{};

  bool is_by_tables() const { return tables == TableStanding::exact; }
  bool stays_in_switch() const { return switches.size() == 1; }
};

/// The links between switches that a flow may put its traffic on.
struct CandidateLinks {
  /// Numbers from `links().size()` on stand for links that no trace has shown.
  std::vector<int> links;
  /// Its route is so little known that it may meet any flow between switches.
  bool is_unbounded{};

  bool is_empty() const { return links.empty() && !is_unbounded; }
};

/// The endpoints, switches and routes of a run. On a single host, each endpoint counts as a host on
/// one rail.
class Fabric {
 public:
  /// `endpoints` must outlive it. The traces are of one transport. They stand in for the cables if
  /// those have none of their addresses.
  Fabric(const std::vector<Endpoint>& endpoints, const FabricMap& map,
         const std::vector<TraceRecord>& traces, const TableReadings& readings = {});

  /// Adds traces, or returns false and adds none if the graph must be made anew with them. That is
  /// so unless earlier ones have agreed with the cables, and when a key is traced again.
  bool add_traces(const std::vector<TraceRecord>& traces);

  const Endpoint& endpoint(Rank rank) const { return (*endpoints_)[rank]; }
  Rank size() const { return static_cast<Rank>(hosts_.size()); }
  /// A host goes by its lowest rank.
  Rank host_of(Rank rank) const { return hosts_[rank]; }
  int rail_of(Rank rank) const { return one_host_ ? 0 : endpoint(rank).rail; }
  int switch_of(Rank rank) const { return graph_.leaves[rank]; }
  /// Whether two endpoints are on one rail of two hosts.
  bool are_peers(Rank one, Rank other) const {
    return rail_of(one) == rail_of(other) && host_of(one) != host_of(other);
  }

  int switch_count() const { return static_cast<int>(graph_.names.size()); }
  /// A switch's name, which is empty for the unknown switch of one NIC.
  const std::string& switch_name(int number) const { return graph_.names[number]; }
  bool is_known(int number) const { return !switch_name(number).empty(); }
  const std::vector<Rank>& ranks_on(int number) const { return ranks_on_[number]; }
  const std::vector<SwitchLink>& links() const { return graph_.links; }
  /// Whether `links` are all that there are.
  bool is_whole() const { return graph_.is_whole; }

  /// How many traces were of a key that had been traced before.
  int repeated_traces() const { return repeated_traces_; }
  /// Whether repeated traces took other routes, so that the switches route adaptively or spray
  /// packets. A trace then shows only the sender's own switch.
  bool is_adaptive() const { return is_adaptive_; }

  /// The paths that were traced.
  const std::map<KeyedPath, Route>& traces() const { return traces_; }
  const TableRoutes& tables() const { return *tables_; }
  const Route& route(const KeyedPath& path) const;

  /// For each hop of the shortest ways through a stretch, the links that it may take. Only a
  /// cabling plan tells them.
  const std::vector<std::vector<int>>& links_in(const RouteGap& stretch) const;
  CandidateLinks candidate_links(const KeyedPath& path) const;

  /// Writes a route as in "leaf1 > spine2 > ? > leaf3".
  std::string describe(const Route& route) const;

 private:
  struct PathHash {
    std::size_t operator()(const KeyedPath& path) const;
  };

  void compare_repeated(const std::vector<TraceRecord>& traces);
  void lay_out(const std::vector<CableRecord>& cables, const std::vector<TraceRecord>& traces);
  const Route& untraced_route(const KeyedPath& path) const;
  void follow_traces(const std::vector<TraceRecord>& traces);
  Route follow(const KeyedPath& path, const Strings& hops) const;
  void go_to(int target, Route& route) const;
  void cross(int link, Route& route) const;

  const std::vector<Endpoint>* endpoints_;
  bool one_host_;
  std::vector<Rank> hosts_;
  SwitchGraph graph_;
  bool traces_fit_cables_ = false;
  int repeated_traces_ = 0;
  bool is_adaptive_ = false;
  /// It has links, and each of them ends at a switch with NICs.
  bool has_two_tiers_ = false;
  std::map<KeyedPath, Route> traces_;
  std::optional<TableRoutes> tables_;
  // These three are indexed by switch.
  std::vector<std::vector<Rank>> ranks_on_;
  std::vector<std::vector<int>> leaving_;
  std::vector<std::vector<int>> entering_;

  /// The routes of keys that were not traced, by their first and last switch and what the tables
  /// say of them.
  mutable std::map<std::tuple<int, int, TableStanding, std::vector<int>>, Route> untraced_;
  mutable std::unordered_map<KeyedPath, const Route*, PathHash> routes_;
  mutable std::map<std::pair<int, int>, std::vector<std::vector<int>>> ways_;
};

}  // namespace fabricmark
