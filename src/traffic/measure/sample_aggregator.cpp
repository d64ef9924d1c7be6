#include "traffic/measure/sample_aggregator.hpp"

#include <map>
#include "base/arithmetic.hpp"

namespace fabricmark {

namespace {

std::int64_t intervals_ready(const WorkerLanes& worker) {
  const auto frames = worker.context->meter.frames_ready();
  return worker.stats && worker.stats->series
             ? std::min(frames, worker.stats->series->intervals_ready())
             : frames;
}

}  // namespace

SampleAggregator::SampleAggregator(const EngineSetup& setup)
    : setup_(setup), worst_gbps_(setup.ends.size()) {
  constexpr std::int64_t most_counts = 128 * mebibyte / sizeof(Counts);
  follows_flows_ = setup.flow_series ||
                   std::ssize(setup.ends) *
                           Meter::capacity_for(Intervals(setup.window), 2 * setup.rank_timeout) <=
                       most_counts;
}

void SampleAggregator::note_worst(const Intervals& intervals) {
  const Nanos length = intervals.begin(taken_ + 1) - intervals.begin(taken_);
  const bool is_whole = length == intervals.step() || taken_ == intervals.first_in_window();
  if (intervals.phase(taken_) != Phase::window || intervals.is_open_ended() || !is_whole) return;
  std::vector<std::optional<std::int64_t>> bytes(worst_gbps_.size());
  for (const auto& [track, counts] : counted_) {
    if (track.end) add_to(bytes[*track.end], counts.bytes);
  }
  for (std::size_t end = 0; end < bytes.size(); ++end) {
    if (!bytes[end]) continue;
    const double gbps = gigabits_per_second(static_cast<double>(*bytes[end]), to_seconds(length));
    worst_gbps_[end] = std::min(worst_gbps_[end].value_or(gbps), gbps);
  }
}

void SampleAggregator::add_samples(const Intervals& intervals, SampleBatch& batch) {
  std::map<std::pair<Direction, std::optional<Rank>>, Counts> sums;
  for (const auto& [track, counts] : counted_) {
    sums[{track.direction, std::nullopt}] += counts;
    if (setup_.flow_series) sums[{track.direction, setup_.ends[*track.end].peer}] += counts;
  }
  const Phase phase = intervals.phase(taken_);
  const double start = to_seconds(intervals.begin(taken_));
  const double seconds = to_seconds(intervals.begin(taken_ + 1) - intervals.begin(taken_));
  for (const auto& [key, counts] : sums) {
    batch.samples.push_back({.rank = setup_.rank,
                             .direction = key.first,
                             .peer = key.second,
                             .phase = phase,
                             .start_seconds = start,
                             .seconds = seconds,
                             .bytes = counts.bytes,
                             .ops = counts.ops});
  }
  if (timed_)
    batch.latency_samples.push_back(
        {figures_of(latencies_), 0, 0, 0, setup_.rank, phase, start, seconds});
}

std::vector<std::uint32_t> SampleAggregator::add_worker(
    const std::vector<std::optional<Track>>& entries) {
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

void SampleAggregator::collect(const std::deque<WorkerLanes>& workers, SampleBatch& batch) {
  if (tracks_.empty()) return;
  std::int64_t ready = INT64_MAX;
  std::int64_t most = 0;
  for (std::size_t index = 0; index < tracks_.size(); ++index) {
    // Workers of an open-ended window may end in different intervals.
    if (!workers[index].thread->finished())
      ready = std::min(ready, intervals_ready(workers[index]));
    most = std::max(most, intervals_ready(workers[index]));
  }

  const Intervals& intervals = workers[0].context->timeline.intervals;
  for (; taken_ < std::min(ready, most); ++taken_) {
    counted_.clear();
    latencies_.clear();
    for (std::size_t index = 0; index < tracks_.size(); ++index) {
      const WorkerLanes& worker = workers[index];
      if (taken_ >= intervals_ready(worker)) continue;
      const auto frame = worker.context->meter.frame(taken_);
      for (std::size_t column = 0; column < frame.size(); ++column) {
        if (const auto& track = tracks_[index][column])
          counted_.emplace_back(*track, frame[column]);
      }
      worker.context->meter.release_frames(taken_ + 1);
      if (!worker.stats || !worker.stats->series) continue;
      worker.stats->series->take(latencies_);
      timed_ = true;
    }
    note_worst(intervals);
    add_samples(intervals, batch);
  }
}

}  // namespace fabricmark
