#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/ranges.hpp"
#include "output/case_notes.hpp"
#include "output/case_table.hpp"
#include "output/evidence_text.hpp"
#include "output/job_text.hpp"
#include "output/placement_table.hpp"
#include "output/report.hpp"
#include "output/run_ending.hpp"
#include "output/text_table.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t header_title_width = 8;
constexpr std::size_t most_kinds_of_nic = 4;

/// Gives a line for each kind of link, the commonest first.
Strings kinds_of_nic(const std::vector<Endpoint>& endpoints) {
  std::map<std::string, std::pair<Strings, Strings>> kinds;
  for (const Endpoint& each : endpoints) {
    auto& [hosts, devices] =
        kinds[describe_link(each) + (each.mtu ? fmt::format(", MTU {}", *each.mtu) : "")];
    hosts.push_back(each.host);
    devices.push_back(each.device);
  }
  std::multimap<std::size_t, std::string, std::greater<>> by_count;
  for (const auto& [link, names] : kinds) {
    by_count.emplace(names.first.size(),
                     fmt::format("{} on {}: {}", abridge(fold_names(names.second)),
                                 abridge(fold_names(names.first)), link));
  }
  Strings lines;
  for (const auto& [count, line] : by_count)
    lines.push_back(by_count.size() > 1 ? fmt::format("{} ({})", line, counted(count, "NIC"))
                                        : line);
  return first_few(lines, "--verbose", most_kinds_of_nic);
}

/// Counts the checks by outcome, and names those that did not pass.
std::string sum_of_checks(const std::vector<CheckRecord>& checks) {
  Strings parts;
  for (const auto& [outcome, word] : {std::pair(Verdict::pass, "passed"),
                                      {Verdict::fail, "failed"},
                                      {Verdict::warn, "warned"},
                                      {Verdict::skipped, "skipped"}}) {
    std::int64_t count = 0;
    std::set<std::string> names;
    for (const CheckRecord& each : checks) {
      if (each.outcome != outcome) continue;
      ++count;
      names.insert(each.check);
    }
    if (count == 0) continue;
    parts.push_back(
        fmt::format("{} {}", count, word) +
        (outcome == Verdict::pass ? "" : " (" + join({names.begin(), names.end()}) + ")"));
  }
  return join(parts);
}

class ShortReport final : public Report {
 public:
  ShortReport(std::FILE* out, TextStyle style) : out_(out), screen_(out, style) {}

  void begin(const RunHeader& header) override {
    names_.emplace(out_, header);
    table_.emplace(header);
    screen_.line(title_of_run(header));
    Strings notes;
    for (const Note& note : header.notes) notes.push_back(note.text);
    const auto item = [&](const char* title, const Strings& texts) {
      screen_.item(title, texts, Colour::none, header_title_width);
    };
    item("NICs", kinds_of_nic(header.endpoints));
    item("checks", {sum_of_checks(header.checks)});
    for (const auto& note : first_few(notes, "--verbose")) item("note:", {note});
    std::fflush(out_);
  }

  void add_case(const CaseTally& tally, const Judgement& judgement) override {
    ending_.add_case(tally, judgement);
    if (const auto arms = comparison_.add(tally); !arms.empty())
      comparisons_ += describe_comparison(arms);
    for (const Finding& finding : judgement.findings)
      findings_.add(finding, tally.header().cases.size() > 1 ? tally.record().test : "");
    if (!has_no_row(tally, judgement)) {
      table_->print(screen_, tally, judgement);
      jobs_.add(*names_, tally, judgement.verdict.verdict);
      notes_.add(*names_, tally, judgement);
    }
    if (tally.record().case_id + 1 == std::ssize(tally.header().cases)) end_table();
    std::fflush(out_);
  }

  void end(const RunJudgement& run) override {
    end_table();
    screen_.blank_line();
    for (const Finding& finding : run.findings) findings_.add(finding);
    const auto steps = findings_.print(screen_);
    ending_.print(screen_, run, names_->header(), steps);
    std::fflush(out_);
  }

 private:
  void end_table() {
    std::exchange(notes_, {}).print(screen_);
    std::exchange(jobs_, {}).print(screen_);
    for (const auto& line : split_lines(std::exchange(comparisons_, ""))) screen_.line(line);
  }

  std::FILE* out_;
  Screen screen_;
  std::optional<TextLines> names_;
  std::optional<CaseTable> table_;
  CaseNotes notes_;
  JobBlocks jobs_;
  Comparison comparison_;
  std::string comparisons_;
  FindingList findings_;
  RunEnding ending_;
};

}  // namespace

std::unique_ptr<Report> text_report(std::FILE* out, TextStyle style) {
  if (style.verbose) return verbose_report(out, style);
  return std::make_unique<ShortReport>(out, style);
}

}  // namespace fabricmark
