// Latencies as the result file holds them. A pingpong is a whole round trip here.
#pragma once

#include "base/histogram.hpp"
#include "model/choices.hpp"
#include "model/flow_records.hpp"

namespace fabricmark {

/// What a span of time covers: an operation from when it was due, or from its post; or a lock-step
/// iteration.
enum class Timed : std::int8_t { due, post, iteration };
constexpr auto names_of(Timed) {
  return std::to_array<std::string_view>({"due", "post", "iteration"});
}

struct LatencyFigures {
  std::int64_t count{};
  std::int64_t unfinished{};
  std::optional<double> min_us;
  std::optional<double> mean_us;
  std::optional<double> p50_us;
  std::optional<double> p90_us;
  std::optional<double> p99_us;
  std::optional<double> p999_us;
  std::optional<double> p9999_us;
  std::optional<double> max_us;

  Histogram::Moments moments() const;

  static constexpr auto figure_columns() {
    using R = LatencyFigures;
    return std::tuple{
        column("count", &R::count, "", "samples"),
        column("unfinished", &R::unfinished, "",
               "those that never completed, and count with the time that they had waited"),
        column("min_us", &R::min_us, "us", "the shortest"),
        column("mean_us", &R::mean_us, "us", "the mean"),
        column("p50_us", &R::p50_us, "us", "the median; percentiles are null without a histogram"),
        column("p90_us", &R::p90_us, "us", "90th percentile"),
        column("p99_us", &R::p99_us, "us", "99th percentile"),
        column("p999_us", &R::p999_us, "us", "99.9th percentile"),
        column("p9999_us", &R::p9999_us, "us", "99.99th percentile"),
        column("max_us", &R::max_us, "us", "the longest"),
    };
  }
};

LatencyFigures figures_of(const Histogram& histogram);

/// Says which latency samples of a window a row covers.
struct LatencyKey {
  std::int32_t window{};
  std::int32_t workload{};
  std::optional<Rank> rank;
  std::optional<Rank> peer;
  Operation op = Operation::mix;
  std::optional<std::int64_t> size;
  Timed timed{};

  static constexpr auto key_columns() {
    using R = LatencyKey;
    return std::tuple{
        window_column<R>(),
        workload_column<R>(),
        column("rank", &R::rank, "", "the initiator; null for the whole cluster"),
        column("peer", &R::peer, "", "the flow's target; null for all of the initiator's flows"),
        column("op", &R::op, "", "the operation; mix in a row that covers every kind of message"),
        column("size", &R::size, "B", "the message size; null in such a row"),
        column("timed", &R::timed, "",
               "an operation from when it was due or, in an open loop, also from its "
               "post; or a lock-step iteration"),
    };
  }
};

struct LatencyRecord : LatencyKey, LatencyFigures {
  static constexpr const char* table = "latencies";
  static constexpr int since = 2;
  static constexpr auto columns() { return std::tuple_cat(key_columns(), figure_columns()); }
};

/// One bucket of a latency histogram. Empty buckets have no row.
struct HistogramRecord : LatencyKey {
  Nanos from_ns{};
  Nanos below_ns{};
  std::int64_t count{};

  static constexpr const char* table = "histograms";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = HistogramRecord;
    return std::tuple_cat(
        key_columns(),
        std::tuple{
            column("from_ns", &R::from_ns, "ns", "where the bucket starts; empty ones have no row"),
            column("below_ns", &R::below_ns, "ns", "where the next starts"),
            column("count", &R::count, "", "samples in it"),
        });
  }
};

struct LatencySample : LatencyFigures {
  std::int32_t case_id{};
  std::int32_t window{};
  std::int32_t workload{};
  Rank rank{};
  Phase phase{};
  double start_seconds{};
  double seconds{};

  static constexpr const char* table = "latency_samples";
  static constexpr int since = 2;
  static constexpr auto columns() {
    using R = LatencySample;
    return std::tuple_cat(
        std::tuple{
            case_column<R>(),
            window_column<R>(),
            workload_column<R>(),
            column("rank", &R::rank, "", "the initiator"),
            column("phase", &R::phase, "", "of the interval"),
            column("start_seconds", &R::start_seconds, "s", "since the window opened"),
            column("seconds", &R::seconds, "s",
                   "length of the interval; it holds the samples that ended in it"),
        },
        figure_columns());
  }
};

}  // namespace fabricmark
