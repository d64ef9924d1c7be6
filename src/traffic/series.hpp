#pragma once

#include "traffic/team.hpp"

namespace fabricmark {

/// Turns the frames of an engine's workers into the samples of its endpoint.
class Series {
 public:
  struct Track {
    Direction direction{};
    /// Nullopt if there is no series for each flow.
    std::optional<Rank> peer;

    auto operator<=>(const Track&) const = default;
  };

  /// For the next team: takes the track of each meter entry, or nullopt for one that is to have no
  /// series, and returns each entry's column.
  std::vector<std::uint32_t> add_team(const std::vector<std::optional<Track>>& entries);

  /// Takes the intervals that every worker has ended, or all of them once the workers are gone.
  void collect(const std::deque<Team>& teams, Rank rank, Harvest& harvest);

 private:
  /// By team and column.
  std::vector<std::vector<std::optional<Track>>> tracks_;
  std::int64_t taken_ = 0;
  Histogram latencies_;
};

}  // namespace fabricmark
