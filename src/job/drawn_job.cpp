// Transfers whose sizes follow a distribution, and which arrive at random at a stated load.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "job/generators.hpp"
#include "job/size_distribution.hpp"

namespace fabricmark {
namespace {

constexpr double load_tolerance = 0.02;

struct Sender {
  Rank rank{};
  /// The rates of its link and of those before it, together.
  double gbps_so_far{};
};

std::vector<Sender> senders_of(const JobInput& input, const JobEnds& ends) {
  std::vector<Sender> senders;
  double sum = 0;
  for (const Rank rank : ends.senders()) {
    Rank dst = 0;
    while (dst < input.table.size() && !ends.permits(rank, dst)) ++dst;
    if (dst == input.table.size()) continue;
    const auto gbps = input.link_gbps.at(rank);
    if (!gbps)
      throw InputError(fmt::format(
          "{}: load is a share of each link, and the rate of {}:{} is unknown; set link_rate",
          input.workload.origins.of("job"), input.table.info(rank).host,
          input.table.info(rank).device));
    senders.push_back({rank, sum += *gbps});
  }
  return senders;
}

/// Each size stands for an equal slice of the distribution. Independent draws from a heavy tail
/// would miss the load by far.
std::vector<std::int64_t> sizes_of(const SizeDistribution& distribution, std::int64_t count) {
  std::vector<std::int64_t> sizes(count);
  const auto share_at = [&](std::int64_t at) {
    return static_cast<double>(at) / static_cast<double>(count);
  };
  for (std::int64_t at = 0; at < count; ++at)
    sizes[at] =
        std::max(1LL, std::llround(distribution.mean_between(share_at(at), share_at(at + 1))));
  return sizes;
}

}  // namespace

Job drawn_job(const JobInput& input) {
  const WorkloadSettings& settings = input.workload.settings;
  const SizeDistribution distribution({settings.job.flow_sizes, input.text});
  const JobEnds ends(input.table, input.workload, input.groups);
  const std::vector<Sender> senders = senders_of(input, ends);
  Job job;
  if (senders.empty()) return job;
  const double all_gbps = senders.back().gbps_so_far;
  const double capacity = all_gbps * 1e9 / 8 * to_seconds(input.duration);
  const double wanted = settings.job.load * capacity / distribution.mean();
  require_few_enough(wanted, input.workload, "lower duration or load");

  Random random(seed_of({settings.pattern.seed}));
  auto sizes = sizes_of(distribution, std::max(1LL, std::llround(wanted)));
  random.shuffle(sizes);
  // Given their number, the arrivals of a Poisson process are spread evenly at random.
  std::vector<Nanos> starts(sizes.size());
  for (Nanos& start : starts)
    start = static_cast<Nanos>(random.fraction() * static_cast<double>(input.duration));
  std::ranges::sort(starts);
  double bytes = 0;
  job.transfers.reserve(sizes.size());
  for (TransferId id = 0; id < std::ssize(sizes); ++id) {
    const Rank src =
        std::ranges::lower_bound(senders, random.fraction() * all_gbps, {}, &Sender::gbps_so_far)
            ->rank;
    Rank dst = src;
    while (!ends.permits(src, dst)) dst = static_cast<Rank>(random.below(input.table.size()));
    job.transfers.push_back(
        {.src = src, .dst = dst, .bytes = sizes[id], .start = starts[id], .id = id});
    bytes += static_cast<double>(sizes[id]);
    if (id % UINT16_MAX == 0) input.keep_alive();
  }
  job.offered_load = bytes / capacity;
  if (std::abs(*job.offered_load / settings.job.load - 1) > load_tolerance)
    job.notes.push_back(
        fmt::format("{}: with only {}, the load is {:.3g}% in place of {:.3g}%; raise duration",
                    settings.job.flow_sizes, counted(std::ssize(sizes), "transfer"),
                    100 * *job.offered_load, 100 * settings.job.load));
  return job;
}

}  // namespace fabricmark
