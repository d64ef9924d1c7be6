#include "job/generators.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/containers.hpp"
#include "base/error.hpp"
#include "job/job_limits.hpp"

namespace fabricmark {

JobEnds::JobEnds(const EndpointTable& table, const Workload& workload, std::vector<int> groups)
    : input_(table, workload), groups_(std::move(groups)) {}

Ranks JobEnds::senders() const {
  Ranks ranks;
  for (Rank rank = 0; rank < input_.table.size(); ++rank) {
    if (input_.may_initiate[rank] != 0 && group_of(rank) >= 0) ranks.push_back(rank);
  }
  return ranks;
}

std::vector<Ranks> JobEnds::teams() const {
  const auto rail_of = [&](Rank rank) { return input_.table.rail_of(rank); };
  Ranks ranks = senders();
  std::ranges::stable_sort(ranks, {}, rail_of);
  std::map<std::pair<int, int>, Ranks> teams;
  for (const Rank rank : ranks)
    teams[{group_of(rank), input_.cross_rails ? 0 : rail_of(rank)}].push_back(rank);
  std::erase_if(teams, [](const auto& team) { return team.second.size() < 2; });
  return values_of(teams);
}

void require_few_enough(double transfers, const Workload& workload, std::string_view remedy) {
  if (transfers <= most_transfers) return;
  throw InputError(fmt::format("{}: would make {:.0f} transfers, and a job has at most {}; {}",
                               workload.origins.of("job"), transfers, most_transfers, remedy));
}

}  // namespace fabricmark
