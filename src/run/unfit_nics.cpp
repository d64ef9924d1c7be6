#include "run/unfit_nics.hpp"

#include "placement/unable_ranks.hpp"
#include "placement/unfit_nics.hpp"
#include "transport/verbs/driver_calls.hpp"

namespace fabricmark {

void HangWatch::look(RankSession& session, std::vector<Case>& cases, std::size_t next) {
  Messenger& messenger = session.messenger;
  const ChosenNic& nic = session.placement.nic;
  const std::string hang = nic.port && nic.problem.empty() ? driver_hang(nic.port->device) : "";
  std::vector<UnfitRank> hung;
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
  std::vector<UnfitRank> later;
  for (UnfitRank each : hung) {
    for (each.case_id = next; each.case_id < cases.size(); ++each.case_id) {
      if (!cases[each.case_id].skipped()) later.push_back(each);
    }
  }
  decide_on_root(messenger, cases, [&] { leave_out_unfit(messenger, table, later, cases); });
}

}  // namespace fabricmark
