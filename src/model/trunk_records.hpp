#pragma once

// What the cables between switches carried in a window. Each record is a table of the result file.

#include "model/paths.hpp"

namespace fabricmark {

/// Why a window's trunk loads are not exact.
enum class TrunkDoubt : std::int8_t {
  none,
  // The routes of some bytes are unknown.
  untraced,
  silent_hops,
  ambiguous,
  adaptive,
  rerouted,
  no_route,
  too_many_lanes,
  /// Some traffic was lost on the way, or nobody counted it.
  uncounted,
  /// The forwarding tables come from a file, or were not read again.
  unconfirmed_tables,
  /// Only traces show the trunks, so there may be idle or parallel ones that they miss.
  no_plan
};
constexpr auto names_of(TrunkDoubt) {
  return std::to_array<std::string_view>({"none", "untraced", "silent_hops", "ambiguous",
                                          "adaptive", "rerouted", "no_route", "too_many_lanes",
                                          "uncounted", "unconfirmed_tables", "no_plan"});
}

template <class R>
constexpr auto trunk_doubt_column() {
  return column("doubt", &R::doubt, "",
                "`none` if the window's figures are exact, or else the main reason why not");
}

/// One direction of a trunk in one window, with all workloads together.
struct TrunkLoad {
  std::int32_t case_id{};
  std::int32_t window{};
  std::string switch_name{};
  std::string port{};
  std::string peer_switch{};
  std::string peer_port{};
  bool uplink{};
  std::int64_t bytes{};
  std::optional<std::int64_t> lanes{};
  std::optional<double> gbps{};
  std::optional<double> share{};
  TrunkDoubt doubt{};

  static constexpr const char* table = "trunk_loads";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = TrunkLoad;
    return std::tuple{
        case_column<R>(),
        window_column<R>(),
        column("switch", &R::switch_name, "", "the sending end; an idle trunk has a row too"),
        column("port", &R::port, "", "its port, if a topology names it"),
        column("peer_switch", &R::peer_switch, "", "the receiving end"),
        column("peer_port", &R::peer_port, "", "its port, or else the address that answered"),
        column("uplink", &R::uplink, "",
               "it leads to a higher tier, and some lane could have taken it"),
        column("bytes", &R::bytes, "B", "the payload that is known to have crossed it"),
        column("lanes", &R::lanes, "",
               "the queue pairs or sockets that sent it; null beyond `flow_paths`"),
        column("gbps", &R::gbps, "Gb/s", "bytes over the window's length"),
        column("share", &R::share, "",
               "that over the goodput that the trunk allows; null if its rate is unknown"),
        trunk_doubt_column<R>()};
  }
};

/// How evenly one switch spread what it sent over its uplinks, in one window.
struct UplinkBalance {
  std::int32_t case_id{};
  std::int32_t window{};
  std::string switch_name{};
  std::int32_t uplinks{};
  std::int32_t idle_uplinks{};
  std::int64_t bytes{};
  double imbalance{};
  std::optional<double> lane_imbalance{};
  double fairness{};
  TrunkDoubt doubt{};

  static constexpr const char* table = "uplink_balance";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = UplinkBalance;
    return std::tuple{
        case_column<R>(),
        window_column<R>(),
        column("switch", &R::switch_name, "", "a switch that sent something to a higher tier"),
        column("uplinks", &R::uplinks, "", "its trunks to that tier"),
        column("idle_uplinks", &R::idle_uplinks, "", "those that carried nothing"),
        column("bytes", &R::bytes, "B", "the payload on all of them"),
        column("imbalance", &R::imbalance, "", "the most bytes on one over their mean; 1 is even"),
        column("lane_imbalance", &R::lane_imbalance, "",
               "the same for their numbers of lanes, which the BMWG draft calls MMR"),
        column("fairness", &R::fairness, "", "Jain's index of their bytes; 1 is even"),
        trunk_doubt_column<R>()};
  }
};

/// The worst of one window's trunks and switches, and how much of its traffic they account for.
struct TrunkWindow {
  std::int32_t case_id{};
  std::int32_t window{};
  std::int64_t bytes{};
  std::int64_t unknown_bytes{};
  std::optional<double> imbalance{};
  std::string worst_switch{};
  std::optional<double> lane_imbalance{};
  std::optional<double> fairness{};
  std::string busiest_trunk{};
  std::optional<double> gbps{};
  std::optional<double> share{};
  TrunkDoubt doubt{};

  static constexpr const char* table = "trunk_windows";
  static constexpr int since = 4;
  static constexpr bool is_sparse = true;
  static constexpr auto columns() {
    using R = TrunkWindow;
    return std::tuple{
        case_column<R>(),
        window_column<R>(),
        column("bytes", &R::bytes, "B", "the payload of all flows, also of those within a switch"),
        column("unknown_bytes", &R::unknown_bytes, "B", "the part whose route is not wholly known"),
        column(
            "imbalance", &R::imbalance, "",
            "the highest in `uplink_balance`; null if no uplink had a load, or a route is unknown"),
        column("worst_switch", &R::worst_switch, "", "the switch that had it"),
        column("lane_imbalance", &R::lane_imbalance, "", "the highest of any switch"),
        column("fairness", &R::fairness, "", "the lowest of any switch"),
        column("busiest_trunk", &R::busiest_trunk, "",
               "the one with the highest share, or without shares the highest rate"),
        column("gbps", &R::gbps, "Gb/s", "its rate"),
        column("share", &R::share, "", "its share; null if any loaded trunk has none"),
        trunk_doubt_column<R>()};
  }
};

/// A trace that was taken for the trunks' loads. Blame does not read these.
struct LaneTrace : TraceRecord {
  static constexpr const char* table = "lane_traces";
  static constexpr bool is_sparse = true;
};

/// All of one window's rows.
struct WindowTrunks {
  TrunkWindow whole;
  std::vector<UplinkBalance> switches{};
  std::vector<TrunkLoad> loads{};
};

}  // namespace fabricmark
