#pragma once

#include <map>
#include <vector>

#include "blame/observation.hpp"
#include "model/run_record.hpp"

namespace fabricmark {

/// Joins the rows of each window into observations: a flow's keys and figures, with what its ports
/// counted and how its workers ran meanwhile.
class ObservationLog {
 public:
  /// `endpoints` must outlive it. Unless it `keeps` observations, it only sums the windows up.
  ObservationLog(const std::vector<Endpoint>& endpoints, bool keeps)
      : endpoints_(&endpoints), keeps_(keeps), ranks_(endpoints.size()) {}

  void add(const FlowRecord& flow, const WorkloadRecord& workload);
  void add(const PathRecord& path);
  void add(const LatencyRecord& latency);
  void add(const CeilingRecord& ceiling);
  void add(const CounterRecord& counter);
  void add(const PortTraffic& traffic);
  void add(const TimingRecord& timing);
  void add(const WorkerRecord& worker);
  void close_window(const WindowRecord& window);
  /// Takes the observations of a retest that was added up by itself.
  void add_retest(const ObservationLog& retest, RetestTraffic traffic);

  /// Of a NIC with many flows in a window, it keeps only some that worked and some that failed.
  const std::vector<Observation>& observations() const { return observations_; }
  /// In some window, two flows had the same initiator or the same target.
  bool contended() const { return contended_; }
  /// Returns how often each rank's port counted its link going down.
  const std::map<Rank, std::int64_t>& link_downs() const { return link_downs_; }

 private:
  struct RankInWindow {
    int initiated = 0;
    int targeted = 0;
    /// This counts the flows kept, by whether it was their target and then whether they failed.
    std::array<std::array<int, 2>, 2> kept{};
    std::int64_t sequence_errors = 0;
    bool has_resent = false;
    std::int64_t link_downs = 0;
    double paused_seconds = 0;
    bool out_of_cpu = false;
    /// These two have the transmitting side first.
    std::array<std::optional<PortTraffic>, 2> port{};
    std::array<float, 2> ceiling{NAN, NAN};
  };
  struct FlowInWindow {
    FlowRecord record;
    const WorkloadRecord* workload;
    std::optional<double> latency_us{};
    std::vector<PathRecord> paths{};
  };

  Observation observe(const FlowInWindow& flow, bool retest) const;
  void count_losses(const FlowInWindow& flow, Observation& observed) const;
  void add_paths(const FlowInWindow& flow, Observation whole);

  const std::vector<Endpoint>* endpoints_;
  bool keeps_;
  std::vector<RankInWindow> ranks_;
  /// The key is the workload, the initiator and the target.
  std::map<std::tuple<std::int32_t, Rank, Rank>, FlowInWindow> flows_;
  std::vector<Observation> observations_;
  std::map<Rank, std::int64_t> link_downs_;
  bool contended_ = false;
};

}  // namespace fabricmark
