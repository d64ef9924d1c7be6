#pragma once

// What the cables between switches carried in one window, from each lane's bytes and its route.

#include <map>

#include "fabric/fabric.hpp"
#include "model/settings_fwd.hpp"
#include "model/trunk_records.hpp"

namespace fabricmark {

/// Says whether the windows of a case are to have trunk loads.
bool wants_trunk_loads(const Case& asked);

/// The bytes that one lane moved one way, or a flow that has no rows for its lanes.
struct LaneLoad {
  std::int32_t workload{};
  KeyedPath path;
  std::int64_t bytes{};
  /// It stands for several lanes, whose keys are not known.
  bool is_whole_flow{};
};

/// Collects the loads from a window's rows.
class LaneLoads {
 public:
  explicit LaneLoads(const Case& running) : running_(running) {}

  /// The flows come before their lanes.
  void add(const std::vector<FlowRecord>& flows);
  void add(const std::vector<PathRecord>& lanes);

  std::vector<LaneLoad> all() const;
  /// Some bytes were lost on the way, or went another way than the rows say.
  bool has_uncounted() const { return has_uncounted_; }

 private:
  /// The data of a read comes from its target.
  KeyedPath data_path(std::int32_t workload, const KeyedPath& initiated) const;

  const Case& running_;
  std::map<std::tuple<std::int32_t, Rank, Rank>, LaneLoad> flows_;
  std::vector<LaneLoad> lanes_;
  bool has_uncounted_ = false;
};

struct TrunkInput {
  const Fabric& fabric;
  const FabricMap& map;
  const std::vector<LaneLoad>& lanes;
  bool has_uncounted{};
  /// The share of a link's rate that is left for payload.
  double efficiency = 1;
};

WindowTrunks trunk_loads_of(const TrunkInput& input, const WindowRecord& window);

/// Says whether the true imbalance and loads can only be higher than those with this doubt.
constexpr bool gives_lower_bounds(TrunkDoubt doubt) { return doubt == TrunkDoubt::no_plan; }

/// The windows of a case together. Its figures are the means of theirs.
struct TrunkSummary {
  std::optional<double> imbalance;
  std::optional<double> lane_imbalance;
  std::optional<double> fairness;
  std::optional<double> share;
  /// This is the worst of any window, and is null if there is none.
  std::optional<TrunkDoubt> doubt;
};
TrunkSummary summarise_trunks(const std::vector<TrunkWindow>& windows);

}  // namespace fabricmark
