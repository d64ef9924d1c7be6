#include "verdict/limits.hpp"

#include <algorithm>

#include "base/units.hpp"
#include "model/case.hpp"
#include "results/convergence.hpp"
#include "results/trunk_loads.hpp"
#include "verdict/loss_search.hpp"
#include "verdict/stream_limits.hpp"
#include "verdict/worst_of_job.hpp"

namespace fabricmark {
namespace {

class WorkloadLimits {
 public:
  WorkloadLimits(const CaseTally& tally, const WorkloadTally& workload, const Case& asked,
                 const PathEvidence& evidence, const Conclusions& blame)
      : tally_(tally),
        workload_(workload),
        asked_(asked),
        settings_(asked.workloads.at(workload.record.workload).settings),
        evidence_(evidence),
        blame_(blame),
        checks_(tally, workload) {}

  std::vector<LimitOutcome> check_all(const std::vector<ImpactRecord>& impacts) && {
    using enum Bound;
    using enum Subject;
    const LimitSettings& limits = settings_.limits;
    if (limits.expect != Expect::automatic) return {};
    check_rate_limits(tally_, workload_, asked_, evidence_, blame_, checks_);
    if (checks_.begin(at_least, "min_total_gbps", limits.min_total_gbps, sum, "Gb/s"))
      checks_.check_one(summary().gbps);
    if (checks_.begin(at_least, "min_fairness", limits.min_fairness, fairness, ""))
      checks_.check_one(summary().fairness);
    check_job(limits);
    check_flow_limits(tally_, workload_, asked_, evidence_, blame_, checks_);
    for (const auto& [name, most] : limits.max_counters) {
      if (checks_.begin(at_most, "max_counters", parse_count(most), counter, ""))
        check_counter(name);
    }
    if (checks_.begin(at_most, "max_convergence_us", limits.max_convergence_us, convergence, "us"))
      check_convergence();
    if (checks_.begin(at_least, "min_burst_us", limits.min_burst_us, burst, "us")) check_burst();
    if (checks_.begin(at_most, "max_trunk_share", limits.max_trunk_share, trunk_share, "%"))
      check_trunks(&TrunkWindow::share, &TrunkWindow::busiest_trunk);
    if (checks_.begin(at_most, "max_imbalance", limits.max_imbalance, imbalance, ""))
      check_trunks(&TrunkWindow::imbalance, &TrunkWindow::worst_switch);
    if (checks_.begin(at_most, "max_impact", limits.max_impact, impact, "")) check_impacts(impacts);
    return std::move(checks_).outcomes();
  }

 private:
  const WorkloadSummary& summary() const { return tally_.summary(workload_); }

  /// The rates became fair somewhere in the last unfair step, so a limit inside it is undecided.
  void check_convergence() {
    const JoinRecord* worst = worst_join(tally_.joins(), workload_.record.workload);
    if (worst == nullptr) return checks_.finish(NoFigure::no_join);
    const LimitFigure time = worst->convergence_us;
    if (time && (check_.meets(time) ||
                 *time - worst->resolution_us.value_or(0) >= check_.outcome.row.limit))
      check_.add(time, [] { return ""; });
    checks_.finish(worst->outcome == JoinOutcome::never_fair    ? NoFigure::never_fair
                   : worst->outcome == JoinOutcome::no_series   ? NoFigure::no_flow_series
                   : worst->outcome == JoinOutcome::flow_failed ? NoFigure::no_flow
                                                                : NoFigure::coarse_series);
  }

  /// A burst that is too short counts against the network only if a longer one lost there.
  void check_burst() {
    const SearchResult found = search_of(tally_, workload_);
    const LimitFigure time = found.burst_us();
    if (time && (check_.meets(time) || found.limited_by == SearchLimit::loss))
      check_.add(time, [] { return ""; });
    checks_.finish(time ? NoFigure::burst_not_reached : NoFigure::no_burst);
  }

  /// A window whose traffic stayed inside the leaves has no figure, and no miss.
  void check_trunks(LimitFigure TrunkWindow::*figure, std::string TrunkWindow::*place) {
    NoFigure why_none =
        tally_.trunks().empty() ? NoFigure::no_trunk_loads : NoFigure::no_trunk_crossed;
    for (const TrunkWindow& each : tally_.trunks()) {
      const bool is_exact = each.doubt == TrunkDoubt::none;
      if (is_exact && each.busiest_trunk.empty()) continue;
      const LimitFigure value = check_.is_share() ? percent_of(each.*figure, 1) : each.*figure;
      if (value && (is_exact || (gives_lower_bounds(each.doubt) && !check_.meets(value)))) {
        check_.outcome.is_lower_bound = check_.outcome.is_lower_bound || !is_exact;
        check_.add(value, [&] { return each.*place; });
        continue;
      }
      why_none = is_exact ? NoFigure::no_trunk_rate : NoFigure::inexact_trunk_loads;
      check_.add(std::nullopt, [] { return "the trunks"; });
    }
    checks_.finish(why_none);
  }

  /// A counter that no port has cannot pass.
  void check_counter(const std::string& name) {
    const auto is_meant = [wanted = lower_case(name)](const auto& counter) {
      return lower_case(counter.name) == wanted || name_of(counter.meaning) == wanted;
    };
    check_.outcome.counter = name;
    const auto& counters = tally_.evidence().counters;
    for (const auto& entry : counters) {
      if (const CounterTotal& its = entry.second; is_meant(its))
        check_.add(its.change, [&] { return checks_.name_at(its.rank) + " " + its.name; },
                   {its.rank});
    }
    const bool moved = check_.outcome.row.judged > 0;
    if (!moved && !counters.empty() && std::ranges::any_of(tally_.header().counter_names, is_meant))
      check_.add(0, [] { return ""; });
    checks_.finish(moved ? NoFigure::counter_unusable : NoFigure::counter_unread);
  }

  void check_impacts(const std::vector<ImpactRecord>& impacts) {
    NoFigure why_none = NoFigure::no_victim_figure;
    for (const ImpactRecord& each : impacts) {
      if (each.workload != workload_.record.workload) continue;
      if (each.is_lower_bound && each.impact) {
        check_.add_lower_bound(each.impact, [&] { return each.figure; });
        why_none = NoFigure::bounded_impact;
      } else {
        check_.add(each.impact, [&] { return each.figure; });
      }
    }
    checks_.finish(why_none);
  }

  /// A job's transfers hold each other up by design, so a miss casts doubt on no rank.
  void check_job(const LimitSettings& limits) {
    const auto check = [&](const char* name, LimitFigure most, Subject subject, const char* unit) {
      if (!checks_.begin(Bound::at_most, name, most, subject, unit)) return;
      const WorstOfJob worst = worst_of_job(tally_, workload_.job, subject);
      const auto place = [&] { return worst.place; };
      if (worst.doubt) {
        check_.add_lower_bound(worst.figure, place);
      } else {
        check_.add(worst.figure, place);
      }
      checks_.finish(worst.doubt.value_or(NoFigure::no_flow));
    };
    check("max_completion_us", limits.max_completion_us, Subject::completion, "us");
    check("max_completion_ratio", limits.max_completion_ratio, Subject::completion_ratio, "");
    check("max_transfer_us", limits.max_transfer_us, Subject::transfer_time, "us");
    check("max_slowdown", limits.max_slowdown, Subject::slowdown, "");
  }

  const CaseTally& tally_;
  const WorkloadTally& workload_;
  const Case& asked_;
  const WorkloadSettings& settings_;
  const PathEvidence& evidence_;
  const Conclusions& blame_;
  LimitChecks checks_;
  LimitCheck& check_ = checks_.current();
};

}  // namespace

std::vector<LimitOutcome> check_limits(const CaseTally& tally, const Case& asked,
                                       const std::vector<ImpactRecord>& impacts,
                                       const PathEvidence& evidence, const Conclusions& blame) {
  std::vector<LimitOutcome> all;
  for (const WorkloadTally& workload : tally.workloads()) {
    std::ranges::move(WorkloadLimits(tally, workload, asked, evidence, blame).check_all(impacts),
                      std::back_inserter(all));
  }
  return all;
}

}  // namespace fabricmark
