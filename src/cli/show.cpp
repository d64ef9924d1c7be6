#include <fmt/core.h>

#include "cli/commands.hpp"
#include "output/csv.hpp"
#include "replay/rejudge.hpp"
#include "replay/replay.hpp"

namespace fabricmark {
namespace {

template <Tabular Record>
void print_table(ResultReader& file) {
  print_csv_names(stdout, row_of(Record{}));
  RowCursor<Record>(file).take_while([](const Record& row) {
    print_csv_values(stdout, row_of(row));
    return true;
  });
}

/// The tables that are printed as they are stored.
const std::map<std::string, void (*)(ResultReader&)> stored_tables{
    {Sample::table, print_table<Sample>},
    {"outages", print_table<OutageRecord>},
    {"window_verdicts", print_table<WindowVerdict>},
    {LatencyRecord::table, print_table<LatencyRecord>},
    {HistogramRecord::table, print_table<HistogramRecord>},
    {LatencySample::table, print_table<LatencySample>},
    {CounterSample::table, print_table<CounterSample>},
    {"findings", print_table<Finding>},
    {"checks", print_table<CheckRecord>},
    {"criteria", print_table<CriterionRecord>},
    {"retests", print_table<RetestRecord>},
    {"links", print_table<LinkVerdict>},
    {"observations", print_table<ObservationRecord>},
    {PathRecord::table, print_table<PathRecord>},
    {TraceRecord::table, print_table<TraceRecord>},
    {CableRecord::table, print_table<CableRecord>},
    {"impacts", print_table<ImpactRecord>},
    {"hosts", print_table<HostVerdict>}};

std::unique_ptr<Report> choose_report(const ShowOptions& options) {
  if (options.json) return json_report(stdout);
  if (options.good_hosts || options.bad_hosts)
    return host_list_report(stdout, options.good_hosts ? HostStanding::good : HostStanding::bad);
  if (options.drain) return drain_report(stdout);
  if (options.junit) return junit_report(stdout);
  if (options.csv_table.empty()) return text_report(stdout);
  if (options.csv_table == "cases") return cases_csv_report(stdout);
  if (options.csv_table == "flows") return flows_csv_report(stdout);
  Strings known{"cases", "flows"};
  for (const auto& [name, print] : stored_tables) known.push_back(name);
  throw InputError(fmt::format("--csv: unknown table \"{}\"; {}", options.csv_table,
                               suggest(options.csv_table, known)));
}

}  // namespace

void show_command(const ShowOptions& options) {
  auto report = stored_tables.contains(options.csv_table) ? nullptr : choose_report(options);
  if (const auto& limits = options.limits.flags; !limits.empty()) {
    if (!report)
      throw InputError(fmt::format(
          "--csv {}: prints the table as it is stored; remove the limits, or use --json",
          options.csv_table));
    report = rejudged(std::move(report), limits);
  }
  ResultReader file(options.path);
  if (report) return replay(file, *report);
  stored_tables.at(options.csv_table)(file);
}

}  // namespace fabricmark
