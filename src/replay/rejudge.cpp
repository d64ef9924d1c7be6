#include "replay/rejudge.hpp"

#include <algorithm>

#include "output/case_text.hpp"
#include "output/soak_text.hpp"
#include "output/standing_text.hpp"
#include "scenario/stored_cases.hpp"
#include "settings/settings_record.hpp"
#include "store/legacy/old_formats.hpp"
#include "verdict/case_judge.hpp"

namespace fabricmark {
namespace {

class Rejudged final : public Report {
 public:
  Rejudged(std::unique_ptr<Report> report, std::vector<FlagValue> flags)
      : report_(std::move(report)), flags_(std::move(flags)) {}

  void begin(const RunHeader& header) override {
    cases_ = stored_cases(header, flags_);
    header_ = header;
    header_.notes.push_back({"judged again with other limits; the file keeps its own verdicts"});
    case_judge_.emplace(header_, case_wording());
    classifier_.emplace(header_);
    report_->begin(header_);
  }

  bool judges() const override { return true; }

  void add_set_up(const std::vector<Finding>& about_the_run) override {
    case_judge_->remember_set_up(about_the_run);
  }

  void add_soak_window(const CaseTally& alone) override {
    const Case& asked = cases_.at(alone.record().case_id);
    const Judgement judgement = case_judge_->judge(alone, asked);
    case_judge_->remember(alone, asked, judgement);
    if (!soak_) soak_.emplace(header_.endpoints);
    soak_->add(alone, judgement);
  }

  void add_case(const CaseTally& tally, const Judgement& stored) override {
    const Case& asked = cases_.at(tally.record().case_id);
    const bool finished = is_worse(Verdict::incomplete, stored.verdict.verdict);
    Judgement judgement = stored;
    if (soak_) {
      judgement = describe_soak(soak_->conclude());
      if (!finished) judgement.verdict = stored.verdict;
      soak_.reset();
    } else if (finished && !tally.windows().empty() && !asked.workloads.empty()) {
      judgement = case_judge_->judge(tally, asked);
      case_judge_->remember(tally, asked, judgement);
    }
    judgement.retests = stored.retests;
    cases_passed_ = cases_passed_ && (stored.verdict.verdict == Verdict::pass ||
                                      stored.verdict.verdict == Verdict::skipped);
    classifier_->add_case(tally, judgement);
    report_->add_case(tally, judgement);
  }

  void end(const RunJudgement& stored) override {
    RunJudgement run = describe_run(classify(stored));
    run.links = stored.links;
    run.ports = stored.ports;
    report_->end(run);
  }

 private:
  RunClassification classify(const RunJudgement& stored) const {
    if (stored.verdict.verdict == Verdict::incomplete)
      return classifier_->with_verdict(stored.verdict, stored.findings);
    RunClassification run = classifier_->judge_run(
        cases_, stored.findings, accepts_hosts(read_settings_record(header_.info.settings).run));
    if (legacy::hides_unsupported_skips(header_) && cases_passed_)
      worsen(run.verdict.verdict, stored.verdict.verdict);
    return run;
  }

  std::unique_ptr<Report> report_;
  std::vector<FlagValue> flags_;
  RunHeader header_;
  std::vector<Case> cases_;
  std::optional<CaseJudge> case_judge_;
  std::optional<HostClassifier> classifier_;
  std::optional<Soak> soak_;
  bool cases_passed_ = true;
};

}  // namespace

std::unique_ptr<Report> rejudged(std::unique_ptr<Report> report, std::vector<FlagValue> flags) {
  return std::make_unique<Rejudged>(std::move(report), std::move(flags));
}

}  // namespace fabricmark
