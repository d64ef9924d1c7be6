// The jobs that repeat a step: a pattern, a collective, or a mixture-of-experts layer.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "job/expert_shares.hpp"
#include "job/generators.hpp"
#include "job/job_limits.hpp"
#include "patterns/flow_map.hpp"

namespace fabricmark {
namespace {

/// Builds a job in phases. Each rank's transfers wait for something of the phases before.
class Phases {
 public:
  /// What a rank waits for: all of its arrivals, those and its own transfers, or every transfer.
  enum class Wait : std::int8_t { arrivals, both_ways, everyone };

  Phases(const JobInput& input, Wait wait)
      : input_(input), wait_(wait), awaited_(input.table.size()), open_(input.table.size()) {}

  /// Throws if the steps would have too many transfers.
  void expect(double per_step) {
    const double all = per_step * static_cast<double>(input_.workload.settings.job.steps);
    require_few_enough(all, input_.workload, "lower steps, or use fewer endpoints");
    job_.transfers.reserve(static_cast<std::size_t>(all));
  }

  void add(Rank src, Rank dst, std::int64_t bytes, Nanos gap, std::int64_t step) {
    if (bytes == 0) return;
    const Gate& before = awaited_[gate_of(src)];
    job_.transfers.push_back({.src = src,
                              .dst = dst,
                              .bytes = bytes,
                              .start = gap,
                              .waits_for = before.trigger,
                              .signals = before.signals,
                              .on_sent = wait_ != Wait::arrivals ? signal(src) : no_trigger,
                              .on_received = wait_ != Wait::everyone ? signal(dst) : no_trigger,
                              .origin = static_cast<std::int32_t>(step),
                              .id = static_cast<TransferId>(job_.transfers.size())});
  }

  void end_phase() {
    for (const Rank rank : std::exchange(signalled_, {}))
      awaited_[rank] = std::exchange(open_[rank], {});
    input_.keep_alive();
  }

  Job finish() && { return std::move(job_); }

 private:
  struct Gate {
    TriggerId trigger = no_trigger;
    std::int32_t signals = 0;
  };

  Rank gate_of(Rank rank) const { return wait_ == Wait::everyone ? 0 : rank; }

  TriggerId signal(Rank rank) {
    Gate& gate = open_[gate_of(rank)];
    if (gate.signals++ == 0) {
      gate.trigger = job_.triggers++;
      signalled_.push_back(gate_of(rank));
    }
    return gate.trigger;
  }

  const JobInput& input_;
  Wait wait_;
  Job job_;
  // Each rank has one gate that it waits at, and one that the present phase signals.
  std::vector<Gate> awaited_;
  std::vector<Gate> open_;
  Ranks signalled_;
};

double ordered_pairs(const std::vector<Ranks>& teams) {
  double pairs = 0;
  for (const Ranks& team : teams)
    pairs += static_cast<double>(team.size()) * static_cast<double>(team.size() - 1);
  return pairs;
}

/// Cuts `size` into `count` pieces that differ by at most a byte.
std::int64_t piece_of(std::int64_t size, std::int64_t count, std::int64_t piece) {
  return size / count + (piece % count < size % count ? 1 : 0);
}

/// Calls `visit` with the positions of each two members that use the network. Each begins with the
/// member after it, so that they do not all begin with the same one.
void for_each_pair(const JobEnds& ends, const Ranks& team, const auto& visit) {
  for (std::size_t from = 0; from < team.size(); ++from) {
    for (std::size_t ahead = 1; ahead < team.size(); ++ahead) {
      const std::size_t to = (from + ahead) % team.size();
      if (ends.permits(team[from], team[to])) visit(from, to);
    }
  }
}

Job ring_job(const JobInput& input, const std::vector<Ranks>& teams) {
  const WorkloadSettings& settings = input.workload.settings;
  Phases phases(input, Phases::Wait::both_ways);
  phases.expect(2 * ordered_pairs(teams));
  for (const Ranks& team : teams) {
    const auto count = std::ssize(team);
    for (std::int64_t step = 0; step < settings.job.steps; ++step) {
      // Each piece goes around once to be reduced, and once more to be spread.
      for (std::int64_t turn = 0; turn < 2 * (count - 1); ++turn) {
        for (std::int64_t at = 0; at < count; ++at)
          phases.add(team[at], team[(at + 1) % count],
                     piece_of(settings.size, count, at + 2 * count - turn),
                     turn == 0 ? settings.job.compute : 0, step);
        phases.end_phase();
      }
    }
  }
  return std::move(phases).finish();
}

/// Returns how many copies of its tokens a sender has for each endpoint. The roundings cancel out.
std::vector<std::int64_t> tokens_by_endpoint(const std::vector<double>& shares, std::int64_t tokens,
                                             Random& random) {
  std::vector<std::int64_t> counts;
  counts.reserve(shares.size());
  double sum = random.fraction();
  for (const double share : shares) {
    const double before = std::floor(std::exchange(sum, sum + share * static_cast<double>(tokens)));
    counts.push_back(static_cast<std::int64_t>(std::floor(sum) - before));
  }
  return counts;
}

}  // namespace

Job pattern_job(const JobInput& input) {
  const WorkloadSettings& settings = input.workload.settings;
  const FlowMap flows(input.table, input.workload, input.round, input.groups);
  Phases phases(input, Phases::Wait::everyone);
  std::vector<Ranks> targets(input.table.size());
  double count = 0;
  for (Rank src = 0; src < input.table.size(); ++src)
    count += static_cast<double>((targets[src] = flows.targets(src)).size());
  phases.expect(count);
  for (std::int64_t step = 0; step < settings.job.steps; ++step) {
    for (Rank src = 0; src < input.table.size(); ++src) {
      for (const Rank dst : targets[src])
        phases.add(src, dst, settings.size, settings.job.compute, step);
    }
    phases.end_phase();
  }
  return std::move(phases).finish();
}

Job training_job(const JobInput& input) {
  const WorkloadSettings& settings = input.workload.settings;
  const JobEnds ends(input.table, input.workload, input.groups);
  const std::vector<Ranks> teams = ends.teams();
  for (const Ranks& team : teams) {
    if (settings.size >= std::ssize(team)) continue;
    throw InputError(fmt::format("{}: leaves no byte for some of {} endpoints; raise it",
                                 input.workload.origins.of("size"), team.size()));
  }
  if (settings.job.collective == Collective::ring) return ring_job(input, teams);
  Phases phases(input, Phases::Wait::both_ways);
  phases.expect(ordered_pairs(teams));
  for (std::int64_t step = 0; step < settings.job.steps; ++step) {
    for (const Ranks& team : teams) {
      for_each_pair(ends, team, [&](std::size_t from, std::size_t to) {
        phases.add(team[from], team[to],
                   piece_of(settings.size, std::ssize(team), static_cast<std::int64_t>(to)),
                   settings.job.compute, step);
      });
    }
    phases.end_phase();
  }
  return std::move(phases).finish();
}

Job moe_job(const JobInput& input) {
  const JobSettings& settings = input.workload.settings.job;
  const MoeSettings& moe = settings.moe;
  const JobEnds ends(input.table, input.workload, input.groups);
  const std::vector<Ranks> teams = ends.teams();
  Phases phases(input, Phases::Wait::arrivals);
  phases.expect(2 * ordered_pairs(teams));
  Random random(seed_of({input.workload.settings.pattern.seed}));
  bool ignores_skew = false;
  for (const Ranks& team : teams) {
    ignores_skew = ignores_skew || (moe.skew > 0 && experts_of(moe, std::ssize(team)) == moe.top_k);
    const auto shares = expert_shares(moe, std::ssize(team), random);
    std::vector<std::vector<std::int64_t>> tokens(team.size());
    for (std::int64_t step = 0; step < settings.steps; ++step) {
      for (auto& counts : tokens) counts = tokens_by_endpoint(shares, moe.tokens, random);
      for_each_pair(ends, team, [&](std::size_t from, std::size_t to) {
        phases.add(team[from], team[to], tokens[from][to] * moe.hidden_size * moe.dispatch_bytes, 0,
                   step);
      });
      phases.end_phase();
      for_each_pair(ends, team, [&](std::size_t from, std::size_t to) {
        phases.add(team[from], team[to], tokens[to][from] * moe.hidden_size * moe.combine_bytes,
                   settings.compute, step);
      });
      phases.end_phase();
    }
  }
  Job job = std::move(phases).finish();
  if (std::ranges::any_of(job.transfers,
                          [](const Transfer& each) { return each.bytes > largest_transfer; }))
    throw InputError(
        fmt::format("{}: would make a transfer of over {}; lower tokens or hidden_size",
                    input.workload.origins.of("job"), format_bytes(largest_transfer)));
  if (ignores_skew)
    job.notes.push_back(input.workload.origins.of("skew") +
                        " has no effect, since each token goes to every expert; raise experts");
  return job;
}

}  // namespace fabricmark
