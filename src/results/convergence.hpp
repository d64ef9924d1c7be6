#pragma once

// The time until rates are fair after a workload with a start delay has joined.

#include <map>
#include <tuple>
#include <vector>

#include "model/flow_records.hpp"
#include "model/join_record.hpp"
#include "model/paths.hpp"
#include "model/settings_fwd.hpp"

namespace fabricmark {

/// Follows one window's flows from each join to the next, or to the window's end.
class JoinWatch {
 public:
  /// `running` and `endpoints` must outlive it.
  JoinWatch(const Case& running, const std::vector<Endpoint>& endpoints);

  /// Each flow's samples must come in order, and before its record.
  void add(const std::vector<Sample>& samples);
  void add(const std::vector<FlowRecord>& flows);
  /// Returns a row for each workload that joined and has a steady rate.
  std::vector<JoinRecord> records(std::int32_t window) const;

 private:
  /// A workload, a transmitter, a receiver, and the direction at the end that counted.
  using SeriesKey = std::tuple<std::int32_t, Rank, Rank, Direction>;

  struct Series {
    /// These are the rates of the first samples of the stage.
    std::vector<float> gbps;
    std::int64_t samples = 0;
    /// These cover the last quarter of the stage.
    double settled_bytes = 0;
    double settled_seconds = 0;
  };

  /// The time from one join to the next, or to the window's end.
  struct Stage {
    Nanos begin{};
    Nanos end{};
    std::map<SeriesKey, Series> series{};

    Nanos settled_from() const { return end - (end - begin) / 4; }
  };

  struct Flow {
    std::int32_t workload{};
    KeyedPath path;
    bool has_failed{};
    /// This is infinite unless the flow is paced.
    double demand_gbps{};
    double rounding_bytes{};
  };

  struct Competitor {
    const Flow* flow;
    const Series* series;
    double settled_gbps{};
    double fair_gbps{};
  };

  Nanos delay_of(std::int32_t workload) const;
  std::int64_t kept_samples(const Stage& stage) const;
  const Series* series_of(const Stage& stage, const Flow& flow) const;
  std::vector<std::vector<Competitor>> joined_groups(const Stage& stage) const;
  JoinRecord judge(const Stage& stage) const;
  void time_convergence(const Stage& stage, const std::vector<Competitor>& competitors,
                        JoinRecord& join) const;

  const Case& running_;
  const std::vector<Endpoint>& endpoints_;
  // These three are by workload.
  std::vector<bool> is_steady_;
  std::vector<bool> has_series_;
  std::vector<bool> has_unfollowed_flows_;
  std::vector<Stage> stages_;
  std::vector<Flow> flows_;
};

/// Returns the join of this workload that fared worst over all windows, or null if it has none.
const JoinRecord* worst_join(const std::vector<JoinRecord>& joins, std::int32_t workload);

}  // namespace fabricmark
