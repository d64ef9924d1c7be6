// This folder writes what users read: the terminal report, JSON, CSV, JUnit, host lists, progress,
// and the words of findings and checks. The figures come from the summaries of results/.
#pragma once

#include <cstdio>
#include <memory>

#include "output/screen.hpp"
#include "verdict/judgement.hpp"

namespace fabricmark {

/// Takes a run in order, live or from a file, and writes one form of it; this base writes none.
class Report {
 public:
  virtual ~Report() = default;

  /// `header` outlives the report.
  virtual void begin(const RunHeader& /*header*/) {}
  virtual void add_case(const CaseTally& /*tally*/, const Judgement& /*judgement*/) {}
  /// A report that judges a stored run again needs each case's observations, and first the findings
  /// about the run. It takes each window of a soak by itself before its case, as any report of a
  /// live run does.
  virtual bool judges() const { return false; }
  virtual void add_set_up(const std::vector<Finding>& /*about_the_run*/) {}
  virtual void add_soak_window(const CaseTally& /*alone*/) {}
  virtual void end(const RunJudgement& /*run*/) {}
};

/// Prints a row for each case and then the conclusions, unless the style is verbose.
std::unique_ptr<Report> text_report(std::FILE* out, TextStyle style = {});
std::unique_ptr<Report> verbose_report(std::FILE* out, TextStyle style);
std::unique_ptr<Report> json_report(std::FILE* out);
std::unique_ptr<Report> cases_csv_report(std::FILE* out);
std::unique_ptr<Report> flows_csv_report(std::FILE* out);
/// Prints the hosts of that standing, if there are any, on one line in Slurm's range syntax.
std::unique_ptr<Report> host_list_report(std::FILE* out, HostStanding standing);
std::unique_ptr<Report> drain_report(std::FILE* out);
std::unique_ptr<Report> junit_report(std::FILE* out);
/// Adds what the run's perftest_output and perftest_json ask for to `usual`. The first takes its
/// place on `out`.
std::unique_ptr<Report> with_perftest_results(std::FILE* out, std::unique_ptr<Report> usual);

}  // namespace fabricmark
