#include "replay/replay.hpp"

#include <stdexcept>

#include "output/standing_text.hpp"

namespace fabricmark {
namespace {

/// A table whose rows belong to a window, and which a tally takes before the window's own row.
template <class Record>
concept TalliedByWindow =
    !std::is_same_v<Record, WindowRecord> && !std::is_same_v<Record, TraceRecord> &&
    !std::is_same_v<Record, RerouteRecord> && requires(CaseTally & tally, const Record& row) {
  tally.add(row);
  row.window;
};

using Tallies = std::vector<CaseTally*>;
/// Gives the rows that one table has for a window to each tally. Windows must come in order.
using TableFeeder = std::function<void(const WindowRecord&, const Tallies&)>;

/// Of a trial, the tallies get only its outcome.
template <class Record>
TableFeeder feeder_of(ResultReader& file) {
  return [cursor = RowCursor<Record>(file)](const WindowRecord& window,
                                            const Tallies& tallies) mutable {
    cursor.take_while([&](const Record& row) {
      if (row.window != window.window) return false;
      for (CaseTally* tally : tallies) {
        if (!window.trial || std::is_same_v<Record, TrialRecord>) tally->add(row);
      }
      return true;
    });
  };
}

/// Returns a judgement for each case, and last one that holds the findings about the run as a
/// whole.
std::vector<Judgement> stored_judgements(ResultReader& file, const RunHeader& header) {
  std::vector<Judgement> judgements(header.cases.size() + 1);
  for (std::int32_t id = 0; id < std::ssize(header.cases); ++id)
    judgements[id].verdict.case_id = id;
  for (const auto& verdict : file.read<CaseVerdict>())
    judgements.at(verdict.case_id).verdict = verdict;
  const auto share_out = [&]<class Record>(std::vector<Record> Judgement::*rows) {
    for (auto& row : file.read<Record>())
      (judgements.at(row.case_id).*rows).push_back(std::move(row));
  };
  share_out(&Judgement::criteria);
  share_out(&Judgement::retests);
  share_out(&Judgement::impacts);
  share_out(&Judgement::clearances);
  for (const auto& link : file.read<LinkVerdict>())
    judgements.at(link.case_id.value_or(header.cases.size())).links.push_back(link);
  for (const auto& finding : file.read<Finding>())
    judgements.at(finding.case_id.value_or(header.cases.size())).findings.push_back(finding);
  const auto attach = [&]<class Record>(std::vector<Record> Finding::*rows) {
    for (auto& row : file.read<Record>())
      (judgements.at(row.case_id).findings.at(row.finding).*rows).push_back(std::move(row));
  };
  attach(&Finding::alternative_rows);
  attach(&Finding::observations);
  return judgements;
}

/// Adds up the stored windows of each case, with its traces and retests if they are wanted.
class CaseFeeder {
 public:
  CaseFeeder(ResultReader& file, const RunHeader& header, Report& report)
      : header_(header), report_(report), traces_(file), reroutes_(file) {
    Tables::for_each([&]<class Record>(std::type_identity<Record>) {
      if constexpr (TalliedByWindow<Record>) tables_.push_back(feeder_of<Record>(file));
    });
    if (!report.judges()) return;
    for (const auto& row : file.read<WindowVerdict>()) soaks_.insert(row.case_id);
    for (const auto& row : file.read<RetestRecord>())
      traffic_[row.window] = legacy::traffic_of(row);
  }

  void add(const WindowRecord& window) {
    if (window.retest) {
      CaseTally retest(header_, window.case_id);
      feed(window, {&retest});
      // A retest that was cut short has no row that says what it was.
      if (traffic_.contains(window.window))
        examined(window.case_id).add_retest(retest, traffic_[window.window]);
    } else if (soaks_.contains(window.case_id)) {
      close_soak_window();
      feed(window, {&tally_of(window.case_id), &soak_window_.emplace(header_, window.case_id)});
    } else {
      feed(window, {&tally_of(window.case_id)});
    }
    if (!report_.judges()) return;
    traces_.take_while([&](const TraceRecord& trace) {
      if (std::max(trace.src, trace.dst) >= std::ssize(header_.endpoints))
        throw std::out_of_range("a trace's rank");
      if (trace.window <= window.window) examined(window.case_id).add(trace);
      return trace.window <= window.window;
    });
    reroutes_.take_while([&](const RerouteRecord& reroute) {
      if (reroute.window <= window.window) examined(window.case_id).add(reroute);
      return reroute.window <= window.window;
    });
  }

  CaseTally take(std::int32_t case_id) {
    close_soak_window();
    tally_of(case_id);
    return std::move(open_.extract(case_id).mapped());
  }

 private:
  void feed(const WindowRecord& window, const Tallies& tallies) {
    for (TableFeeder& table : tables_) table(window, tallies);
    for (CaseTally* tally : tallies) {
      if (!window.trial) tally->add(window);
    }
  }

  CaseTally& tally_of(std::int32_t id) {
    return open_.try_emplace(id, header_, id, report_.judges() && !soaks_.contains(id))
        .first->second;
  }
  CaseTally& examined(std::int32_t id) { return soak_window_ ? *soak_window_ : tally_of(id); }

  void close_soak_window() {
    if (soak_window_) report_.add_soak_window(*soak_window_);
    soak_window_.reset();
  }

  const RunHeader& header_;
  Report& report_;
  std::vector<TableFeeder> tables_;
  RowCursor<TraceRecord> traces_;
  RowCursor<RerouteRecord> reroutes_;
  std::set<std::int32_t> soaks_;
  /// Each retest has its kind of traffic here, under its window.
  std::map<std::int32_t, RetestTraffic> traffic_;
  /// Several cases can be open, since those of a comparison take turns.
  std::map<std::int32_t, CaseTally> open_;
  std::optional<CaseTally> soak_window_;
};

void replay_cases(ResultReader& file, const RunHeader& header, Report& report,
                  const std::function<void()>& keep_alive) {
  const std::vector<Judgement> judgements = stored_judgements(file, header);
  const auto endings = file.read<RunVerdict>();
  report.begin(header);
  report.add_set_up(judgements.back().findings);
  RowCursor<WindowRecord> windows(file);
  CaseFeeder cases(file, header, report);
  HostClassifier classifier(header);
  for (std::int32_t case_id = 0; case_id < std::ssize(header.cases); ++case_id) {
    const auto comparison = header.cases[case_id].comparison;
    windows.take_while([&](const WindowRecord& window) {
      const bool belongs = window.case_id == case_id ||
                           (comparison && header.cases.at(window.case_id).comparison == comparison);
      if (belongs) cases.add(window);
      keep_alive();
      return belongs;
    });
    const CaseTally tally = cases.take(case_id);
    classifier.add_case(tally, judgements[case_id]);
    report.add_case(tally, judgements[case_id]);
  }
  RunJudgement run = describe_run(classifier.with_verdict(
      endings.empty() ? RunVerdict{Verdict::incomplete, "the run is still going, or was killed"}
                      : endings.back(),
      judgements.back().findings));
  // The standings that a run stored hold, whatever the rules were then.
  if (auto hosts = file.read<HostVerdict>(); !hosts.empty()) run.hosts = std::move(hosts);
  run.links = judgements.back().links;
  for (const auto& ports : file.read<PortCoverage>()) run.ports = ports;
  report.end(run);
}

}  // namespace

void replay(ResultReader& file, Report& report) {
  replay(file, file.header(), report, [] {});
}

void replay(ResultReader& file, const RunHeader& header, Report& report,
            const std::function<void()>& keep_alive) {
  try {
    replay_cases(file, header, report, keep_alive);
  } catch (const std::out_of_range&) {
    throw file.damaged("a row refers to a case, workload or rank that is not there");
  }
}

}  // namespace fabricmark
