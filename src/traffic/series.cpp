#include "traffic/series.hpp"

#include <map>

namespace fabricmark {

namespace {

std::int64_t intervals_ready(const Team& team) {
  const auto frames = team.duty->meter.frames_ready();
  return team.ledger && team.ledger->series
             ? std::min(frames, team.ledger->series->intervals_ready())
             : frames;
}

}  // namespace

std::vector<std::uint32_t> Series::add_team(const std::vector<std::optional<Track>>& entries) {
  auto& tracks = tracks_.emplace_back();
  std::map<std::optional<Track>, std::uint32_t> numbers;
  std::vector<std::uint32_t> columns;
  for (const auto& track : entries) {
    const auto [entry, is_new] = numbers.emplace(track, tracks.size());
    if (is_new) tracks.push_back(track);
    columns.push_back(entry->second);
  }
  return columns;
}

void Series::collect(const std::deque<Team>& teams, Rank rank, Harvest& harvest) {
  if (tracks_.empty()) return;
  std::int64_t ready = INT64_MAX;
  std::int64_t most = 0;
  for (std::size_t index = 0; index < tracks_.size(); ++index) {
    // Workers of an open-ended window may end in different intervals.
    if (!teams[index].worker->finished()) ready = std::min(ready, intervals_ready(teams[index]));
    most = std::max(most, intervals_ready(teams[index]));
  }

  const Intervals& intervals = teams[0].duty->timeline.intervals;
  for (; taken_ < std::min(ready, most); ++taken_) {
    std::map<Track, Counts> sums;
    bool timed = false;
    latencies_.clear();
    for (std::size_t index = 0; index < tracks_.size(); ++index) {
      const Team& team = teams[index];
      if (taken_ >= intervals_ready(team)) continue;
      const auto frame = team.duty->meter.frame(taken_);
      for (std::size_t column = 0; column < frame.size(); ++column) {
        const auto& track = tracks_[index][column];
        if (!track) continue;
        sums[{track->direction, std::nullopt}] += frame[column];
        if (track->peer) sums[*track] += frame[column];
      }
      team.duty->meter.release_frames(taken_ + 1);
      if (!team.ledger || !team.ledger->series) continue;
      team.ledger->series->take(latencies_);
      timed = true;
    }

    const Phase phase = intervals.phase(taken_);
    const double start = to_seconds(intervals.begin(taken_));
    const double seconds = to_seconds(intervals.begin(taken_ + 1) - intervals.begin(taken_));
    for (const auto& [track, counts] : sums) {
      harvest.samples.push_back({.rank = rank,
                                 .direction = track.direction,
                                 .peer = track.peer,
                                 .phase = phase,
                                 .start_seconds = start,
                                 .seconds = seconds,
                                 .bytes = counts.bytes,
                                 .ops = counts.ops});
    }
    if (timed)
      harvest.latency_samples.push_back(
          {figures_of(latencies_), 0, 0, 0, rank, phase, start, seconds});
  }
}

}  // namespace fabricmark
