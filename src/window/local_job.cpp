#include "window/local_job.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "job/job_parts.hpp"

namespace fabricmark {
namespace {

/// Divides the transfers that stay inside a group, and adds the others to `left_out`.
std::vector<JobPart> divide_within(const std::vector<int>& groups, const Job& job, Rank ranks,
                                   std::vector<Transfer>& left_out) {
  const auto can_run = [&](const Transfer& each) {
    return groups.empty() || (groups[each.src] >= 0 && groups[each.src] == groups[each.dst]);
  };
  if (std::ranges::all_of(job.transfers, can_run)) return divide_job(job, ranks);
  Job rest{.triggers = job.triggers};
  std::ranges::partition_copy(job.transfers, std::back_inserter(rest.transfers),
                              std::back_inserter(left_out), can_run);
  return divide_job(rest, ranks);
}

}  // namespace

LocalJob scatter_job(RankSession& session, const Case& current, WindowKey key, std::size_t workload,
                     const std::vector<int>& groups) {
  Messenger& messenger = session.messenger;
  LocalJob local;
  std::vector<JobPart> parts;
  agree_with_root(messenger, [&] {
    const auto job =
        session.jobs->job_of(*session.placement.table, current, workload, key.round, groups);
    session.sink->expect_job(static_cast<std::int32_t>(workload), *job);
    messenger.poll();
    parts = divide_within(groups, *job, messenger.size(), local.left_out);
  });
  local.part = std::make_shared<JobPart>(unpack<JobPart>(scatter_bytes_in_pieces(
      messenger, [&](Rank rank) { return pack(std::exchange(parts[rank], {})); })));
  return local;
}

std::vector<FlowEnd> ends_in(const JobPart& part) {
  std::vector<FlowEnd> ends;
  const auto add = [&](const std::vector<Rank>& peers, bool initiator, bool for_notices) {
    for (const Rank peer : peers)
      ends.push_back({.peer = peer, .initiator = initiator, .for_notices = for_notices});
  };
  add(part.targets, true, false);
  add(part.sources, false, false);
  add(part.notice_targets, true, true);
  add(part.notice_sources, false, true);
  return ends;
}

void complete_transfer_rows(const LocalJob& job, Nanos start_delay,
                            std::vector<TransferRecord>& rows) {
  for (TransferRecord& row : rows) {
    if (row.due_seconds) *row.due_seconds += to_seconds(start_delay);
  }
  // An engine gives all of its rows, or none if its device failed.
  if (rows.empty())
    std::ranges::transform(job.part->outgoing, std::back_inserter(rows), unstarted_row);
  std::ranges::transform(job.left_out, std::back_inserter(rows), unstarted_row);
}

double last_end_of(const std::vector<TransferRecord>& rows, double cut_off_seconds) {
  double last = 0;
  for (const TransferRecord& row : rows) {
    last = std::max({last, row.due_seconds.value_or(0) + row.completion_us.value_or(0) / 1e6,
                     row.status == TransferStatus::finished ? 0 : cut_off_seconds});
  }
  return last;
}

}  // namespace fabricmark
