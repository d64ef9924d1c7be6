#include "run/replay.hpp"

#include <stdexcept>

namespace fabricmark {
namespace {

template <class... Records>
class WindowFeeder {
 public:
  explicit WindowFeeder(ResultReader& file)
      : format_(file.header().format), cursors_(RowCursor<Records>(file)...) {}

  void feed(const WindowRecord& window, CaseTally& tally) {
    const auto take = [&]<class Record>(Record row) {
      if (row.window != window.window) return false;
      // In format 1 every flow lasted as long as its window.
      if constexpr (std::is_same_v<Record, FlowRecord>) {
        if (format_ == 1) row.seconds = window.seconds;
      }
      tally.add(row);
      return true;
    };
    std::apply([&](auto&... cursor) { (cursor.take_while(take), ...); }, cursors_);
    tally.add(window);
  }

 private:
  std::int64_t format_;
  std::tuple<RowCursor<Records>...> cursors_;
};

void replay_cases(ResultReader& file, Report& report) {
  const RunHeader& header = file.header();
  std::vector<Judgement> judgements(header.cases.size());
  std::vector<Finding> run_findings;
  for (const auto& verdict : file.read<CaseVerdict>())
    judgements.at(verdict.case_id).verdict = verdict;
  for (const auto& finding : file.read<Finding>()) {
    (finding.case_id ? judgements.at(*finding.case_id).findings : run_findings).push_back(finding);
  }
  const auto endings = file.read<RunVerdict>();

  report.begin(header);
  RowCursor<WindowRecord> windows(file);
  WindowFeeder<FlowRecord, FlowError, OperationRecord, LatencyRecord, HistogramRecord, WaitRecord,
               EffectiveRecord, TimingRecord, EventRecord>
      feeder(file);
  for (std::int32_t case_id = 0; case_id < std::ssize(header.cases); ++case_id) {
    CaseTally tally(header, case_id);
    windows.take_while([&](const WindowRecord& window) {
      if (window.case_id == case_id) feeder.feed(window, tally);
      return window.case_id == case_id;
    });
    report.add_case(tally, judgements[case_id]);
  }
  report.end(endings.empty()
                 ? RunVerdict{Verdict::incomplete, "the run is still going, or was killed"}
                 : endings.back(),
             run_findings);
}

}  // namespace

void replay(ResultReader& file, Report& report) {
  try {
    replay_cases(file, report);
  } catch (const std::out_of_range&) {
    throw file.damaged("a row refers to a case, workload or rank that is not there");
  }
}

}  // namespace fabricmark
