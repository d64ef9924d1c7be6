#include "verdict/link_rates.hpp"

#include <algorithm>
#include <map>

#include "blame/part.hpp"

namespace fabricmark {

std::vector<LinkRateRecord> link_rates(std::int32_t case_id, const PathEvidence& evidence) {
  const BlameParameters& parameters = evidence.parameters();
  if (!parameters.surveys_links || parameters.timed || !parameters.judges_speed) return {};
  const Fabric& fabric = evidence.fabric();
  std::map<int, double> fastest;
  for (const Assessment& each : evidence.assessments().all) {
    const Observation& observed = *each.observed;
    // A stream that recovers from loss delivers in bursts, which a short window overrates.
    const bool is_steady = each.symptom == FindingKind::none || each.symptom == FindingKind::slow;
    if (!each.could_fill_links() || !is_steady || observed.traffic != RetestTraffic::same ||
        !(observed.figure > 0))
      continue;
    for (const int link : fabric.route(observed.path).links)
      fastest[link] = std::max(fastest[link], observed.figure);
  }
  std::vector<LinkRateRecord> rows;
  rows.reserve(fastest.size());
  for (const auto& [link, gbps] : fastest) {
    const Finding place = finding_about(fabric, {PartKind::link, link});
    rows.push_back(
        {case_id, place.switch_name, place.port, place.peer_switch, place.peer_port, gbps});
  }
  return rows;
}

}  // namespace fabricmark
