#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/printable.hpp"
#include "base/ranges.hpp"
#include "base/units.hpp"
#include "output/evidence_text.hpp"
#include "output/gpu_text.hpp"
#include "output/loss_text.hpp"
#include "output/placement_table.hpp"
#include "output/report.hpp"
#include "output/rows.hpp"
#include "output/text_table.hpp"
#include "output/verdict_text.hpp"
#include "output/workload_text.hpp"
#include "transport/transport_info.hpp"

namespace fabricmark {
namespace {

std::string with_reason(Verdict verdict, const std::string& reason) {
  return upper_case(name_of(verdict)) + (reason.empty() ? "" : ": " + reason);
}

bool only_has_to_work(const CaseTally& tally) {
  const auto& workloads = tally.workloads();
  if (workloads.size() != 1 || !has_flows(workloads[0].record.transport)) return false;
  auto settings = nlohmann::json::parse(workloads[0].record.settings, nullptr, false);
  return settings.is_object() && settings["expect"] == name_of(Expect::works);
}

class TextReport final : public Report {
 public:
  explicit TextReport(std::FILE* out) : out_(out) {}

  void begin(const RunHeader& header) override {
    std::set<std::string> hosts;
    for (const auto& endpoint : header.endpoints) hosts.insert(endpoint.host);
    lines_.emplace(out_, header);
    print_line(out_, "fabricmark {}, {}: {} on {}, {}", header.info.version,
               header.info.started_utc, counted(std::ssize(header.endpoints), "endpoint"),
               counted(std::ssize(hosts), "host"), counted(std::ssize(header.cases), "case"));
    lines_->print("\n" + placement_table(header.endpoints));
    for (const auto& note : header.notes) print_line(out_, "  note: {}", note.text);
    lines_->print(describe_checks(header.checks));
    std::fflush(out_);
  }

  void add_case(const CaseTally& tally, const Judgement& judgement) override {
    print_case(tally, judgement);
    summary_.add_case(tally, judgement);
    lines_->print(drop_curve_.add(tally));
    ladder_.add(tally);
    if (const auto arms = comparison_.add(tally); !arms.empty())
      lines_->print("\nplacements compared\n" + describe_comparison(arms));
    std::fflush(out_);
  }

  void end(const RunJudgement& run) override {
    const RunVerdict& verdict = run.verdict;
    lines_->print(ladder_.table() + "\n");
    print_findings(*lines_, run.findings);
    lines_->print(summary_.finish(run, lines_->header()));
    if (cases_not_run_ > 0)
      fmt::print(out_,
                 "{} of {} finished no window; `show --csv samples` has what was saved of one that "
                 "began\n",
                 cases_not_run_, counted(std::ssize(lines_->header().cases), "case"));
    Strings remarks{verdict.reason, verdict.basis.empty() ? "" : "judged " + verdict.basis};
    std::erase(remarks, "");
    print_line(out_, "{}", with_reason(verdict.verdict, join(remarks, "; ")));
    std::fflush(out_);
  }

 private:
  void print_case(const CaseTally& tally, const Judgement& judgement) {
    const bool skipped = judgement.verdict.verdict == Verdict::skipped;
    if (tally.windows().empty() && !skipped) {
      ++cases_not_run_;
      return;
    }
    lines_->print("\n");
    print_line(out_, "[{}/{}] {}  {}", tally.record().case_id + 1, tally.header().cases.size(),
               tally.record().name,
               with_reason(judgement.verdict.verdict, judgement.verdict.reason));
    if (skipped) return;
    if (only_has_to_work(tally)) {
      print_reach(*lines_, tally);
    } else {
      print_window(tally);
      for (const auto& workload : tally.workloads()) print_workload(*lines_, tally, workload);
      print_evidence(*lines_, tally);
    }
    print_judgement(*lines_, tally, judgement);
  }

  void print_window(const CaseTally& tally) const {
    const auto count = tally.windows().size();
    Strings lines{fmt::format(
        "{}{:g} s; start skew {} us, {}clocks agree within {} us",
        count > 1 ? fmt::format("{} x ", count) : "", tally.window_seconds(),
        figure(worst(tally, &WindowRecord::start_skew_us)),
        tally.record().iterations
            ? ""
            : "stop skew " + figure(worst(tally, &WindowRecord::stop_skew_us)) + " us, ",
        figure(worst(tally, &WindowRecord::clock_uncertainty_us)))};
    if (const auto& ranks = tally.ranks_that_yielded(); !ranks.empty()) {
      lines.push_back(
          fmt::format("workers outnumber the cores at ranks {}, so the CPU may set the rate",
                      abridge(fold_strided({ranks.begin(), ranks.end()}))));
    }
    if (const auto& ranks = tally.ranks_without_spare_core(); !ranks.empty()) {
      lines.push_back(
          fmt::format("no core is spare at ranks {}, so the main thread interrupts a worker",
                      abridge(fold_strided({ranks.begin(), ranks.end()}))));
    }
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
  std::optional<TextLines> lines_;
  RunSummaryText summary_;
  Comparison comparison_;
  DropCurve drop_curve_;
  Ladder ladder_;
  std::int64_t cases_not_run_ = 0;
};

}  // namespace

std::unique_ptr<Report> text_report(std::FILE* out, TextStyle /*style*/) {
  return std::make_unique<TextReport>(out);
}

}  // namespace fabricmark
