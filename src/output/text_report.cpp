#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/ranges.hpp"
#include "base/units.hpp"
#include "output/placement_table.hpp"
#include "output/report.hpp"
#include "output/rows.hpp"
#include "output/text_table.hpp"

namespace fabricmark {
namespace {

constexpr std::size_t most_listed = 8;

std::string shout(Verdict verdict) {
  std::string word(name_of(verdict));
  for (char& c : word) c = static_cast<char>(c - 'a' + 'A');
  return word;
}

std::string with_reason(Verdict verdict, const std::string& reason) {
  return shout(verdict) + (reason.empty() ? "" : ": " + reason);
}

std::string figure(std::optional<double> value) { return value ? format_figure(*value) : "none"; }

Strings first_few(Strings lines, std::size_t total, std::string_view where) {
  lines.resize(std::min(lines.size(), most_listed));
  if (total > lines.size())
    lines.push_back(fmt::format("and {} more; {} lists them", total - lines.size(), where));
  return lines;
}

class TextReport final : public Report {
 public:
  explicit TextReport(std::FILE* out) : out_(out) {}

  void begin(const RunHeader& header) override {
    header_ = &header;
    std::set<std::string> hosts;
    std::set<std::string> names;
    for (const auto& endpoint : header.endpoints) {
      hosts.insert(endpoint.host);
      names.insert(endpoint.name());
    }
    names_are_unique_ = names.size() == header.endpoints.size();
    fmt::print(out_, "fabricmark {}, {}: {} on {}, {}\n\n{}", header.info.version,
               header.info.started_utc, counted(std::ssize(header.endpoints), "endpoint"),
               counted(std::ssize(hosts), "host"), counted(std::ssize(header.cases), "case"),
               placement_table(header.endpoints));
    for (const auto& note : header.notes) fmt::print(out_, "  note: {}\n", note.text);
    std::fflush(out_);
  }

  void add_case(const CaseTally& tally, const Judgement& judgement) override {
    if (tally.windows().empty()) {
      ++cases_not_run_;
      return;
    }
    fmt::print(out_, "\n[{}/{}] {}  {}\n", tally.record().case_id + 1, header_->cases.size(),
               tally.record().name,
               with_reason(judgement.verdict.verdict, judgement.verdict.reason));
    print_window(tally);
    for (const auto& workload : tally.workloads()) print_workload(tally, workload);
    print_findings(judgement.findings);
    std::fflush(out_);
  }

  void end(const RunVerdict& verdict, const std::vector<Finding>& findings) override {
    fmt::print(out_, "\n");
    print_findings(findings);
    if (cases_not_run_ > 0)
      fmt::print(out_,
                 "{} of {} finished no window; `show --csv samples` has what was saved of one that "
                 "began\n",
                 cases_not_run_, counted(std::ssize(header_->cases), "case"));
    fmt::print(out_, "{}\n", with_reason(verdict.verdict, verdict.reason));
    std::fflush(out_);
  }

 private:
  std::string label(Rank rank) const {
    const auto name = header_->endpoints.at(rank).name();
    return names_are_unique_ ? name : fmt::format("{} (rank {})", name, rank);
  }

  /// The arrow follows the data.
  std::string label(const WorkloadTally& workload, const FlowTotal& flow) const {
    return label(workload.transmitter(flow)) + " -> " + label(workload.receiver(flow));
  }

  void item(std::string_view title, const Strings& lines, std::string_view indent = "    ") const {
    for (const auto& line : lines) {
      fmt::print(out_, "{}{:<{}}{}\n", indent, std::exchange(title, ""), 14 - indent.size(), line);
    }
  }

  void print_window(const CaseTally& tally) const {
    const auto count = tally.windows().size();
    Strings lines{fmt::format(
        "{}{:g} s; start skew {} us, stop skew {} us, clocks agree within {} us",
        count > 1 ? fmt::format("{} x ", count) : "", tally.window_seconds(),
        figure(worst(tally, &WindowRecord::start_skew_us)),
        figure(worst(tally, &WindowRecord::stop_skew_us)), figure(worst_clock_uncertainty(tally)))};
    if (const auto& ranks = tally.ranks_that_yielded(); !ranks.empty()) {
      lines.push_back(
          fmt::format("workers outnumber the cores at ranks {}, so the CPU may set the rate",
                      abridge(fold_strided({ranks.begin(), ranks.end()}))));
    }
    if (const auto& ranks = tally.ranks_without_spare_core(); !ranks.empty()) {
      lines.push_back(
          fmt::format("ranks {} have no core to spare, so their main thread interrupts a worker",
                      abridge(fold_strided({ranks.begin(), ranks.end()}))));
    }
    item("window", lines, "  ");
    Strings events;
    for (const auto& event : tally.events()) {
      events.push_back(
          fmt::format("{} at {:.2f} s: {}", label(event.rank), event.at_seconds, event.event) +
          (event.count > 1 ? fmt::format(" ({} times)", event.count) : ""));
    }
    item("events", first_few(events, events.size(), "`show --json`"), "  ");
  }

  void print_workload(const CaseTally& tally, const WorkloadTally& workload) const {
    const auto& record = workload.record;
    const auto summary = summarise(tally, workload, header_->endpoints);
    fmt::print(
        out_, "  {}{}{}, {} {} {}, rails {}, {}\n",
        record.name == record.pattern && tally.workloads().size() == 1 ? "" : record.name + ": ",
        record.bidirectional ? "bidirectional " : "", record.pattern, name_of(record.transport),
        name_of(record.op), format_bytes(record.size), name_of(record.rails),
        counted(std::ssize(workload.flows), "flow"));
    item("total", {summary.gbps ? fmt::format("{} Gb/s, {} Mop/s{}", figure(summary.gbps),
                                              figure(summary.mops),
                                              summary.two_way ? ", both directions summed" : "")
                                : "not measured: no flow has a rate"});
    if (workload.windows.size() > 1) item("repeats", {describe_repeats(workload)});
    if (workload.flows.size() > 1 && summary.per_flow) print_spreads(tally, workload, summary);
    print_failures(workload, summary);
    if (summary.coarse_flows > 0) {
      item("coarse", {fmt::format("in {}, one completion is over 1% of the figure; go by endpoint "
                                  "totals, or raise duration",
                                  counted(summary.coarse_flows, "flow"))});
    }
    if (!summary.resting.empty()) item("resting", {describe_ranks(summary.resting)});
    item("used", describe_effective(workload));
  }

  static std::string describe_repeats(const WorkloadTally& workload) {
    std::vector<double> totals;
    for (const auto& window : workload.windows) {
      if (window.gbps) totals.push_back(*window.gbps);
    }
    const auto spread = spread_of(totals);
    if (!spread) return "none measured";
    return fmt::format("{} to {} Gb/s over {}", figure(spread->min), figure(spread->max),
                       counted(std::ssize(totals), "window"));
  }

  void print_spreads(const CaseTally& tally, const WorkloadTally& workload,
                     const WorkloadSummary& summary) const {
    std::vector<Strings> rows{{"Gb/s", "min", "median", "max"}};
    const auto add = [&](const char* title, const std::optional<Spread>& spread) {
      if (spread)
        rows.push_back({title, figure(spread->min), figure(spread->median), figure(spread->max)});
    };
    add("per flow", summary.per_flow);
    add("per endpoint, tx", summary.endpoint_tx);
    add("per endpoint, rx", summary.endpoint_rx);
    add("per host, tx", summary.host_tx);
    add("per host, rx", summary.host_rx);
    fmt::print(out_, "{}", format_table(rows, "    ", "lrrr"));
    if (summary.fairness)
      item("fairness", {fmt::format("{:.4f} (Jain's index)", *summary.fairness)});
    Strings slowest;
    for (const auto& flow : summary.slowest) {
      slowest.push_back(
          fmt::format("{} Gb/s  {}", figure(tally.gbps(flow)), label(workload, flow)));
    }
    item("slowest", slowest);
  }

  void print_failures(const WorkloadTally& workload, const WorkloadSummary& summary) const {
    Strings lines;
    for (const auto& flow : workload.flows) {
      if (flow.ok() || lines.size() == most_listed) continue;
      lines.push_back(fmt::format("{} {}: {}", label(workload, flow), name_of(flow.status),
                                  workload.cause_of(flow)));
    }
    item(summary.failed_flows > 0 ? "failed" : "no rate",
         first_few(lines, summary.failed_flows + summary.starved_flows, "`show --csv flows`"));
  }

  std::string describe_ranks(const std::vector<Rank>& ranks) const {
    Strings hosts;
    for (const Rank rank : ranks) hosts.push_back(header_->endpoints[rank].host);
    return fmt::format("{} {} on {}", ranks.size() == 1 ? "rank" : "ranks",
                       abridge(fold_strided(ranks)), abridge(fold_names(hosts)));
  }

  static Strings describe_effective(const WorkloadTally& workload) {
    constexpr std::size_t line_length = 84;
    Strings lines;
    for (const auto& [name, values] : workload.effective) {
      Strings sorted(values.begin(), values.end());
      std::sort(sorted.begin(), sorted.end(), natural_less);
      const auto pair = name + "=" + join(sorted, "/");
      if (lines.empty() || lines.back().size() + pair.size() >= line_length) {
        lines.push_back(pair);
      } else {
        lines.back() += " " + pair;
      }
    }
    return lines;
  }

  void print_findings(const std::vector<Finding>& findings) const {
    for (std::size_t index = 0; index < std::min(findings.size(), most_listed); ++index) {
      const Finding& finding = findings[index];
      item("finding",
           {fmt::format("{}:{} is {}: {}", finding.host, finding.device, finding.kind,
                        finding.evidence),
            "next: " + finding.next_step},
           "  ");
    }
    if (findings.size() > most_listed) {
      item("finding",
           {fmt::format("and {} more; `show --json` lists them", findings.size() - most_listed)},
           "  ");
    }
  }

  std::FILE* out_;
  const RunHeader* header_ = nullptr;
  bool names_are_unique_ = true;
  std::int64_t cases_not_run_ = 0;
};

}  // namespace

std::unique_ptr<Report> text_report(std::FILE* out) { return std::make_unique<TextReport>(out); }

}  // namespace fabricmark
