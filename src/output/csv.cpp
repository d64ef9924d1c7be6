#include "output/csv.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/printable.hpp"
#include "output/report.hpp"
#include "output/swept_columns.hpp"

namespace fabricmark {
namespace {

std::string quoted(std::string text) {
  // A spreadsheet would run it as a formula.
  if (text.find_first_of("=+-@") == 0) text.insert(0, "'");
  if (text.find_first_of(",\"\n") == std::string::npos) return text;
  std::string field = "\"";
  for (const char c : text) field.append(c == '"' ? 2 : 1, c);
  return field + '"';
}

/// A line feed is data in a file, and would begin a line of its own on a terminal.
std::string field_of(const Cell& cell, bool on_terminal) {
  return std::visit(
      [&]<class T>(const T& value) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "";
        } else if constexpr (std::is_same_v<T, std::string>) {
          return quoted(on_terminal ? printable(value) : printable_lines(value));
        } else {
          return fmt::format("{}", value);
        }
      },
      cell);
}

/// Prints a row for each workload of each case, or for each of its flows.
class CsvReport final : public Report {
 public:
  CsvReport(std::FILE* out, bool of_flows) : out_(out), of_flows_(of_flows) {}

  void begin(const RunHeader& header) override {
    const CaseTally blank(header, 0);
    Row row = of_flows_ ? row_of_flow(blank, {}, {}) : row_of_workload(blank, {}, {});
    swept_ = swept_columns(header, row);
    print_csv_names(out_, row.add_all(swept_row(swept_, header, 0)));
  }

  void add_case(const CaseTally& tally, const Judgement& judgement) override {
    const Row swept = swept_row(swept_, tally.header(), tally.record().case_id);
    for (const auto& workload : tally.workloads()) {
      if (!of_flows_) {
        print_csv_values(out_, row_of_workload(tally, judgement.verdict, workload).add_all(swept));
        continue;
      }
      for (const auto& flow : workload.flows)
        print_csv_values(out_, row_of_flow(tally, workload, flow).add_all(swept));
    }
  }

 private:
  static Row row_of_workload(const CaseTally& tally, const CaseVerdict& verdict,
                             const WorkloadTally& workload) {
    const WorkloadSummary& summary = tally.summary(workload);
    return case_row(tally, verdict)
        .add("workload", workload.record.name)
        .add_all(row_of(workload.record, "pattern", "size"))
        .add_all(summary_row(summary, "gbps", "host_rx_gbps"))
        .add("measure", workload.record.measure)
        .add_all(summary_row(summary, "sent_gbps", "network_drops"))
        .add_all(search_row(tally, workload))
        .add_all(memory_row(workload.record))
        .add_all(summary_row(summary, "algorithm_gbps", "bus_gbps"))
        .add_all(job_row(workload))
        .add_all(burst_row(tally, workload))
        .add_all(convergence_row(tally, workload))
        .add_all(trunk_row(tally))
        .add_all(summary_row(summary, "queue_drops", "processing_limited"));
  }

  static Row row_of_flow(const CaseTally& tally, const WorkloadTally& workload,
                         const FlowTotal& flow) {
    const auto place = [&](Rank rank) {
      const Endpoint& endpoint = tally.endpoints().at(rank);
      return Row().add("host", endpoint.host).add("device", endpoint.device);
    };
    return Row()
        .add("case", tally.record().case_id)
        .add("name", tally.record().name)
        .add("workload", workload.record.name)
        .add("op", workload.record.op)
        .add("size", workload.record.size)
        .add_all(place(flow.src), "src_")
        .add_all(place(flow.dst), "dst_")
        .add_all(flow_row(workload, flow, /*with_extras=*/true, /*timed=*/true));
  }

  std::FILE* out_;
  bool of_flows_;
  std::vector<SweptColumn> swept_;
};

}  // namespace

void print_csv_names(std::FILE* out, const Row& row) {
  Strings names;
  for (const auto& [name, cell] : row.cells)
    names.push_back(quoted(printable(replaced(name, ".", "_"))));
  fmt::print(out, "{}\n", join(names, ","));
}

void print_csv_values(std::FILE* out, const Row& row) {
  static const bool output_is_terminal = isatty(STDOUT_FILENO) != 0;
  const bool on_terminal = out == stdout && output_is_terminal;
  Strings fields;
  for (const auto& [name, cell] : row.cells) fields.push_back(field_of(cell, on_terminal));
  fmt::print(out, "{}\n", join(fields, ","));
}

std::unique_ptr<Report> cases_csv_report(std::FILE* out) {
  return std::make_unique<CsvReport>(out, false);
}
std::unique_ptr<Report> flows_csv_report(std::FILE* out) {
  return std::make_unique<CsvReport>(out, true);
}

}  // namespace fabricmark
