#include "run/unfit_nics.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

#include "base/units.hpp"
#include "model/scenario.hpp"
#include "output/unfit_text.hpp"
#include "placement/unable_ranks.hpp"
#include "transport/transports.hpp"
#include "transport/unfit_nic.hpp"

namespace fabricmark {
namespace {

struct Unfitness {
  Rank rank{};
  std::size_t case_id{};
  FindingKind kind{};
  std::string cause;

  static auto members(auto& self) {
    return std::tie(self.rank, self.case_id, self.kind, self.cause);
  }
};

/// What becomes of a case.
struct Attendance {
  Ranks unable;
  std::string skip_reason;

  static auto members(auto& self) { return std::tie(self.unable, self.skip_reason); }
};

std::vector<Unfitness> own_unfitness(Messenger& messenger, const ChosenNic& nic,
                                     const Scenario& scenario) {
  const DriverWait wait{scenario.run.rank_timeout, [&] { messenger.poll(); }};
  std::vector<Unfitness> found;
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

/// Where most of its rail is no better, the settings or the fabric are the likelier cause.
std::vector<Finding> findings_of_unfit(const std::vector<Unfitness>& all,
                                       const EndpointTable& table, const std::vector<Case>& cases) {
  std::map<int, std::int64_t> on_rail;
  for (Rank rank = 0; rank < table.size(); ++rank) ++on_rail[table.rail_of(rank)];
  std::map<std::pair<std::size_t, int>, std::int64_t> unfit_on_rail;
  for (const Unfitness& each : all) ++unfit_on_rail[{each.case_id, table.rail_of(each.rank)}];

  std::vector<Finding> findings;
  std::map<std::tuple<std::string, std::string, FindingKind>, std::size_t> origins;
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
        origins.try_emplace({info.host, info.device, kind}, findings.size());
    if (is_new) findings.push_back(finding);
    if (finding.accuses() && !findings[place->second].accuses()) findings[place->second] = finding;
  }
  return findings;
}

/// `all` is whole only on rank 0. A case that is left without traffic is skipped.
void rest_in_cases(Messenger& messenger, const EndpointTable& table,
                   const std::vector<Unfitness>& all, std::vector<Case>& cases) {
  std::vector<Attendance> attendances;
  agree_with_root(messenger, [&] {
    std::map<std::size_t, const Unfitness*> first_of_case;
    for (const Unfitness& each : all) {
      Ranks& unable = cases[each.case_id].unable;
      if (std::ranges::count(unable, each.rank) == 0) unable.push_back(each.rank);
      first_of_case.emplace(each.case_id, &each);
    }
    for (const Case& each : cases) attendances.push_back({each.unable, ""});
    for (const auto& [case_id, first] : first_of_case) {
      if (!has_traffic(table, cases[case_id], without_unable({}, cases[case_id], table))) {
        attendances[case_id].skip_reason =
            "no traffic is left without " + messenger.name(first->rank) + ": " + first->cause;
      }
      messenger.poll();
    }
  });
  attendances = broadcast(messenger, attendances);
  for (std::size_t index = 0; index < cases.size(); ++index) {
    cases[index].unable = attendances[index].unable;
    if (attendances[index].skip_reason.empty()) continue;
    cases[index].skip_reason = attendances[index].skip_reason;
    cases[index].unsupported = true;
  }
}

}  // namespace

void rest_unfit_nics(Messenger& messenger, Placement& placement, Scenario& scenario) {
  std::vector<Unfitness> all;
  agree(messenger, [&] { all = own_unfitness(messenger, placement.nic, scenario); });
  all = gather(messenger, std::move(all));
  std::map<std::size_t, Rank> unfit_in_case;
  for (const Unfitness& each : all) ++unfit_in_case[each.case_id];
  std::erase_if(
      all, [&](const Unfitness& each) { return unfit_in_case[each.case_id] == messenger.size(); });
  if (messenger.rank() == 0) {
    std::ranges::move(findings_of_unfit(all, *placement.table, scenario.cases),
                      std::back_inserter(placement.findings));
  }
  rest_in_cases(messenger, *placement.table, all, scenario.cases);
}

void HangWatch::look(RankSession& session, std::vector<Case>& cases, std::size_t next) {
  Messenger& messenger = session.messenger;
  const ChosenNic& nic = session.placement.nic;
  const std::string hang = nic.port && nic.problem.empty() ? driver_hang(nic.port->device) : "";
  std::vector<Unfitness> hung;
  if (!hang.empty() && !std::exchange(has_told_, true))
    hung.push_back({messenger.rank(), next - 1, FindingKind::port_down, hang});
  if (!any_rank(messenger, !hung.empty())) return;
  hung = gather(messenger, std::move(hung));
  const EndpointTable& table = *session.placement.table;
  agree_with_root(messenger, [&] {
    auto findings = findings_of_unfit(hung, table, cases);
    // It may have hung before the run began, too.
    std::erase_if(findings, [&](const Finding& each) {
      return std::ranges::any_of(session.placement.findings, [&](const Finding& known) {
        return std::tie(known.kind, known.host, known.device) ==
               std::tie(each.kind, each.host, each.device);
      });
    });
    session.recorder->add_findings(findings);
  });
  std::vector<Unfitness> later;
  for (Unfitness each : hung) {
    for (each.case_id = next; each.case_id < cases.size(); ++each.case_id) {
      if (!cases[each.case_id].skipped()) later.push_back(each);
    }
  }
  rest_in_cases(messenger, table, later, cases);
}

}  // namespace fabricmark
