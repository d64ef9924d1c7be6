#include "verdict/retest_driver.hpp"

#include <algorithm>
#include <utility>

#include "blame/part.hpp"
#include "model/case.hpp"
#include "transport/transport_info.hpp"
#include "verdict/blame_parameters.hpp"
#include "verdict/gpu_blame.hpp"

namespace fabricmark {

RetestDriver::RetestDriver(const CaseJudge& case_judge, CaseTally& tally, const Case& asked)
    : case_judge_(case_judge),
      tally_(tally),
      asked_(asked),
      locator_(case_judge.locate_faults(tally, asked, is_retested(asked))) {
  plan_next();
}

void RetestDriver::plan_next() {
  plan_ = {.duration = asked_.window.duration, .warmup = asked_.window.warmup};
  if (!is_retested(asked_)) return;
  const Fabric& fabric = locator_->evidence().fabric();
  if (!has_flows(asked_.workloads[0].settings.transport)) {
    if (windows_ < asked_.window.retests) plan_.gpu_groups = next_gpu_groups(tally_, fabric);
    return;
  }
  Experiment experiment = locator_->next_experiment();
  plan_.traces = std::move(experiment.traces);
  plan_.traffic = experiment.traffic;
  for (const auto& [path, part] : experiment.retests) {
    plan_.flows.push_back(path);
    purposes_[{path.from, path.to}] = part_name(finding_about(fabric, part));
  }
  if (!experiment.retests.empty()) choose_window(experiment.retests);
  const PathEvidence& evidence = locator_->evidence();
  // Where no route has mattered, the case is judged without them.
  plan_.reads_tables =
      plan_.is_empty() && relies_on_unread_tables() &&
      (evidence.parameters().surveys_links || windows_ > 0 ||
       std::ranges::any_of(evidence.assessments().all, &Assessment::shows_a_fault));
}

bool RetestDriver::relies_on_unread_tables() const {
  return is_retested(asked_) && locator_->evidence().fabric().tables().are_worth_reading() &&
         !tally_.ends_with_a_reading();
}

/// A retest lasts as long as a healthy flow needs to show its rate and loss.
void RetestDriver::choose_window(const std::vector<Retest>& retests) {
  const PathEvidence& evidence = locator_->evidence();
  double fastest = 0;
  for (const Assessment& each : evidence.assessments().all)
    fastest = std::fmax(fastest, each.observed->figure);
  if (evidence.parameters().timed) fastest = 0;
  double slowest = INFINITY;
  bool has_stalled = false;
  for (const auto& [path, part] : retests) {
    for (const PathHistory& each : evidence.between(path.from, path.to)) {
      has_stalled = has_stalled || each.symptom == FindingKind::intermittent;
      if (each.path != path) continue;
      // A window in which nothing completed gives no rate to pace by.
      const auto last =
          std::find_if(each.assessments.rbegin(), each.assessments.rend(),
                       [](const Assessment* one) { return one->observed->figure > 0; });
      if (last != each.assessments.rend()) slowest = std::min(slowest, (*last)->observed->figure);
    }
  }
  if (plan_.traffic == RetestTraffic::paced) plan_.gbps = fastest = std::min(slowest, fastest) / 2;
  const Endpoint& sender = evidence.fabric().endpoint(retests[0].path.from);
  const auto mtu = evidence.parameters().verbs ? sender.mtu : sender.interface_mtu;
  const WindowSettings window = retest_window(asked_, fastest, mtu.value_or(smallest_mtu));
  const auto shows_a_stall = static_cast<Nanos>(2 * threshold::stall_seconds) * second;
  plan_.duration =
      std::max(window.duration, has_stalled ? std::min(asked_.window.duration, shows_a_stall) : 0);
  plan_.warmup = window.warmup;
}

void RetestDriver::add_traces(const std::vector<TraceRecord>& traces) {
  for (const TraceRecord& each : traces) tally_.add(each);
  locator_->add_traces(traces);
  plan_next();
}

std::vector<RerouteRecord> RetestDriver::add_tables(const FabricMap& now, std::int32_t window) {
  auto rows = locator_->add_tables(now, window);
  for (const RerouteRecord& each : rows) tally_.add(each);
  plan_next();
  return rows;
}

void RetestDriver::add_window(const CaseTally& window) {
  const auto known = std::ssize(tally_.log().observations());
  tally_.add_retest(window, plan_.traffic);
  const auto& all = tally_.log().observations();
  tested_[window.windows().front().window] = std::exchange(purposes_, {});
  locator_->add_retests({all.begin() + known, all.end()}, link_downs_in(tally_));
  ++windows_;
  plan_next();
}

Judgement RetestDriver::judge() const {
  Judgement judgement = relies_on_unread_tables() ? case_judge_.judge(tally_, asked_)
                                                  : case_judge_.judge(tally_, asked_, *locator_);
  const PathEvidence& evidence = locator_->evidence();
  for (const Assessment& each : evidence.assessments().all) {
    const Observation& observed = *each.observed;
    if (!observed.retest) continue;
    RetestRecord& row = judgement.retests.emplace_back(
        RetestRecord{tally_.record().case_id, observed.window, observed.path.from, observed.path.to,
                     tested_.at(observed.window).at({observed.path.from, observed.path.to}),
                     observed.traffic, each.symptom, std::nullopt, std::nullopt,
                     observed.path.key.src_port, observed.path.key.dst_port});
    if (observed.traffic != RetestTraffic::tiny && !std::isnan(observed.figure))
      (evidence.parameters().timed ? row.p50_us : row.gbps) = observed.figure;
  }
  for (const auto& window : tally_.retested_collectives()) {
    for (const CollectiveRecord& member : window) {
      judgement.retests.push_back(
          {tally_.record().case_id, member.window, member.rank, member.group,
           evidence.fabric().endpoint(member.rank).host, RetestTraffic::same,
           is_failure(member.status) ? FindingKind::failed : FindingKind::none, member.bus_gbps});
    }
  }
  return judgement;
}

}  // namespace fabricmark
