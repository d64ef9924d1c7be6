#include "placement/unfit_nics.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

#include "base/units.hpp"
#include "cluster/collectives.hpp"
#include "model/scenario.hpp"
#include "output/unfit_text.hpp"
#include "placement/unable_ranks.hpp"
#include "transport/transports.hpp"
#include "transport/unfit_nic.hpp"

namespace fabricmark {
namespace {

std::vector<UnfitRank> find_own_unfit(Messenger& messenger, const ChosenNic& nic,
                                      const Scenario& scenario) {
  const DriverWait wait{scenario.run.rank_timeout, [&] { messenger.poll(); }};
  std::vector<UnfitRank> found;
  for (std::size_t index = 0; index < scenario.cases.size(); ++index) {
    const Case& each = scenario.cases[index];
    if (each.skipped()) continue;
    try {
      for (const Workload& workload : each.workloads)
        check_workload(each.window, workload, nic, wait);
    } catch (const UnfitNic& unfit) {
      found.push_back({messenger.rank(), index, unfit.kind(), unfit.cause()});
    } catch (const Unsupported&) {
      // skip_unsupported meets it again.
    }
    messenger.poll();
  }
  return found;
}

}  // namespace

/// Where most of its rail is no better, the settings or the fabric are the likelier cause.
std::vector<Finding> findings_of_unfit(const std::vector<UnfitRank>& all,
                                       const EndpointTable& table, const std::vector<Case>& cases) {
  std::map<int, std::int64_t> on_rail;
  for (Rank rank = 0; rank < table.size(); ++rank) ++on_rail[table.rail_of(rank)];
  std::map<std::pair<std::size_t, int>, std::int64_t> unfit_on_rail;
  for (const UnfitRank& each : all) ++unfit_on_rail[{each.case_id, table.rail_of(each.rank)}];

  std::vector<Finding> findings;
  std::map<std::tuple<std::string, std::string, FindingKind>, std::size_t> positions;
  for (const auto& [rank, case_id, kind, cause] : all) {
    const EndpointInfo& info = table.info(rank);
    const auto unfit = unfit_on_rail[{case_id, table.rail_of(rank)}];
    const auto peers = on_rail[table.rail_of(rank)];
    const bool is_needed = !cases[case_id].window.optional || kind == FindingKind::port_down;
    Finding finding{.kind = kind,
                    .host = info.host,
                    .device = info.device,
                    .direction = Direction::both,
                    .severity = is_needed ? Verdict::fail : Verdict::warn,
                    .part = PartKind::nic,
                    .rail = info.rail,
                    .found_utc = format_utc(wall_now()),
                    .proof = is_needed && 2 * unfit <= peers ? Proof::direct : Proof::none};
    describe_unfit_nic(finding, cause, unfit, peers);
    const auto [place, is_new] =
        positions.try_emplace({info.host, info.device, kind}, findings.size());
    if (is_new) findings.push_back(finding);
    if (finding.accuses() && !findings[place->second].accuses()) findings[place->second] = finding;
  }
  return findings;
}

void leave_out_unfit(Messenger& messenger, const EndpointTable& table,
                     const std::vector<UnfitRank>& all, std::vector<Case>& cases) {
  std::map<std::size_t, const UnfitRank*> first_of_case;
  for (const UnfitRank& each : all) {
    Ranks& unable = cases[each.case_id].unable;
    if (std::ranges::count(unable, each.rank) == 0) unable.push_back(each.rank);
    first_of_case.emplace(each.case_id, &each);
  }
  for (const auto& [case_id, first] : first_of_case) {
    Case& each = cases[case_id];
    if (!has_traffic(table, each, without_unable({}, each, table))) {
      each.skip_reason =
          "no traffic is left without " + messenger.name(first->rank) + ": " + first->cause;
      each.unsupported = true;
    }
    messenger.poll();
  }
}

void rest_unfit_nics(Messenger& messenger, Placement& placement, Scenario& scenario) {
  std::vector<UnfitRank> all;
  agree(messenger, [&] { all = find_own_unfit(messenger, placement.nic, scenario); });
  all = gather(messenger, std::move(all));
  std::map<std::size_t, Rank> unfit_in_case;
  for (const UnfitRank& each : all) ++unfit_in_case[each.case_id];
  std::erase_if(
      all, [&](const UnfitRank& each) { return unfit_in_case[each.case_id] == messenger.size(); });
  decide_on_root(messenger, scenario.cases, [&] {
    std::ranges::move(findings_of_unfit(all, *placement.table, scenario.cases),
                      std::back_inserter(placement.findings));
    leave_out_unfit(messenger, *placement.table, all, scenario.cases);
  });
}

}  // namespace fabricmark
