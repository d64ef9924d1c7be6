#pragma once

#include "traffic/worker/worker_lanes.hpp"

namespace fabricmark {

/// Turns the frames of an engine's workers into the samples of its endpoint.
class SampleAggregator {
 public:
  struct Track {
    Direction direction{};
    /// A track that sums several flows has no end.
    std::optional<std::size_t> end;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the ordering's 0 for a pointer
    auto operator<=>(const Track&) const = default;
  };

  explicit SampleAggregator(const EngineSetup& setup);

  /// Says whether each flow can have a column within the memory that the meters may take.
  bool follows_flows() const { return follows_flows_; }
  /// Returns a flow's lowest rate in the whole intervals inside the window.
  std::optional<double> worst_gbps(std::size_t end) const { return worst_gbps_[end]; }

  /// Takes the track of each entry in the next worker's meter, or nullopt for one that is to have
  /// no series, and returns each entry's column.
  std::vector<std::uint32_t> add_worker(const std::vector<std::optional<Track>>& entries);

  /// Takes another window from the same workers.
  void restart() {
    taken_ = 0;
    std::ranges::fill(worst_gbps_, std::nullopt);
  }

  /// Takes the intervals that every worker has ended, or all of them once the workers are gone.
  void collect(const std::deque<WorkerLanes>& workers, SampleBatch& batch);

 private:
  void add_samples(const Intervals& intervals, SampleBatch& batch);
  void note_worst(const Intervals& intervals);

  const EngineSetup& setup_;
  bool follows_flows_;
  /// The tracks are by worker and column.
  std::vector<std::vector<std::optional<Track>>> tracks_;
  std::int64_t taken_ = 0;
  // These belong to the interval that is being taken.
  Histogram latencies_;
  bool timed_ = false;
  std::vector<std::pair<Track, Counts>> counted_;
  /// Each end has one.
  std::vector<std::optional<double>> worst_gbps_;
};

}  // namespace fabricmark
