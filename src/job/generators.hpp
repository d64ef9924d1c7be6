#pragma once

// The jobs that are generated from a workload's settings and seed.

#include "job/make_job.hpp"
#include "patterns/pattern.hpp"

namespace fabricmark {

Job pattern_job(const JobInput& input);
Job training_job(const JobInput& input);
Job moe_job(const JobInput& input);
Job drawn_job(const JobInput& input);

/// The endpoints that a job may use.
class JobEnds {
 public:
  JobEnds(const EndpointTable& table, const Workload& workload, std::vector<int> groups);

  /// These are in rising order.
  Ranks senders() const;
  /// Returns the senders that can reach each other: all of them, or those of each rail. In each
  /// list the ranks of one rail come together, so that neighbours are on different hosts.
  std::vector<Ranks> teams() const;
  /// Two endpoints of one host would not use the network.
  bool permits(Rank src, Rank dst) const {
    return input_.permits(src, dst) && group_of(src) >= 0 && group_of(src) == group_of(dst);
  }

 private:
  int group_of(Rank rank) const { return groups_.empty() ? 0 : groups_[rank]; }

  PatternInput input_;
  std::vector<int> groups_;
};

/// Throws an InputError if a generated job would have more than the most transfers.
void require_few_enough(double transfers, const Workload& workload, std::string_view remedy);

}  // namespace fabricmark
