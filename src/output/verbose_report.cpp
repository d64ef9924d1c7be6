#include <fmt/core.h>

#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "base/units.hpp"
#include "output/case_columns.hpp"
#include "output/evidence_text.hpp"
#include "output/figures.hpp"
#include "output/gpu_text.hpp"
#include "output/loss_text.hpp"
#include "output/placement_table.hpp"
#include "output/report.hpp"
#include "output/rows.hpp"
#include "output/run_ending.hpp"
#include "output/text_table.hpp"
#include "output/trunk_text.hpp"
#include "output/verdict_text.hpp"
#include "output/workload_text.hpp"

namespace fabricmark {
namespace {

bool only_has_to_work(const CaseTally& tally) {
  const auto& workloads = tally.workloads();
  return workloads.size() == 1 &&
         PlannedWorkload(tally.header(), workloads[0].record).only_has_to_work;
}

class VerboseReport final : public Report {
 public:
  VerboseReport(std::FILE* out, TextStyle style) : out_(out), screen_(out, style) {}

  void begin(const RunHeader& header) override {
    lines_.emplace(out_, header);
    screen_.line(title_of_run(header));
    lines_->print("\n" + placement_table(header.endpoints));
    for (const auto& note : header.notes) print_line(out_, "  note: {}", note.text);
    lines_->print(describe_checks(header.checks));
    std::fflush(out_);
  }

  void add_case(const CaseTally& tally, const Judgement& judgement) override {
    print_case(tally, judgement);
    summary_.add_case(tally, judgement);
    ending_.add_case(tally, judgement);
    lines_->print(drop_curve_.add(tally));
    ladder_.add(tally);
    if (const auto arms = comparison_.add(tally); !arms.empty())
      lines_->print(describe_comparison(arms));
    std::fflush(out_);
  }

  void end(const RunJudgement& run) override {
    lines_->print(ladder_.table() + "\n");
    print_findings(*lines_, run.findings);
    lines_->print(summary_.finish(run, lines_->header()));
    ending_.print(screen_, run, lines_->header());
    std::fflush(out_);
  }

 private:
  void print_case(const CaseTally& tally, const Judgement& judgement) {
    if (has_no_row(tally, judgement)) return;
    const auto& [id, verdict, reason, unsupported] = judgement.verdict;
    lines_->print("\n");
    print_line(out_, "[{}/{}] {}  {}{}", tally.record().case_id + 1, tally.header().cases.size(),
               tally.record().name, upper_case(name_of(verdict)),
               reason.empty() ? "" : ": " + reason);
    if (verdict == Verdict::skipped) return;
    if (only_has_to_work(tally)) {
      print_reach(*lines_, tally);
    } else {
      print_window(tally);
      for (const auto& workload : tally.workloads()) print_workload(*lines_, tally, workload);
      print_trunks(*lines_, tally);
      print_evidence(*lines_, tally);
    }
    print_judgement(*lines_, tally, judgement);
  }

  void print_window(const CaseTally& tally) const {
    const auto count = tally.windows().size();
    const auto worst_time = [&](auto column) { return format_micros(worst(tally, column)); };
    Strings lines{fmt::format("{}{:g} s; start skew {}, {}clocks agree within {}",
                              count > 1 ? fmt::format("{} x ", count) : "", tally.window_seconds(),
                              worst_time(&WindowRecord::start_skew_us),
                              tally.record().is_open_ended()
                                  ? ""
                                  : "stop skew " + worst_time(&WindowRecord::stop_skew_us) + ", ",
                              worst_time(&WindowRecord::clock_uncertainty_us))};
    const auto add = [&](const std::set<Rank>& ranks, const char* what) {
      if (ranks.empty()) return;
      lines.push_back(fmt::format(
          "at ranks {}, {}{}", abridge(fold_strided({ranks.begin(), ranks.end()})), what,
          may_lack_cpu(tally, ranks) ? ", which may have slowed them" : ", but had time to spare"));
    };
    add(tally.ranks_that_yielded(), "workers shared cores with each other");
    add(tally.ranks_without_spare_core(), "workers shared a core with the main thread");
    lines_->item("window", lines, "  ");
    Strings events;
    for (const auto& event : tally.events()) {
      events.push_back(fmt::format("{} at {:.2f} s: {}", lines_->label(event.rank),
                                   event.at_seconds, event.event) +
                       (event.count > 1 ? fmt::format(" ({} times)", event.count) : ""));
    }
    lines_->item("events", first_few(events), "  ");
  }

  std::FILE* out_;
  Screen screen_;
  std::optional<TextLines> lines_;
  RunSummaryText summary_;
  Comparison comparison_;
  DropCurve drop_curve_;
  Ladder ladder_;
  RunEnding ending_;
};

}  // namespace

std::unique_ptr<Report> verbose_report(std::FILE* out, TextStyle style) {
  return std::make_unique<VerboseReport>(out, style);
}

}  // namespace fabricmark
