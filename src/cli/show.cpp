#include <fmt/core.h>

#include "cli/commands.hpp"
#include "output/csv.hpp"
#include "replay/rejudge.hpp"
#include "replay/replay.hpp"
#include "replay/sample_columns.hpp"

namespace fabricmark {
namespace {

template <Tabular Record>
void print_table(ResultReader& file) {
  const SampleColumns place_and_time(file);
  const auto cells_of = [&](const Record& record) {
    Row row = row_of(record);
    if constexpr (TimeSample<Record>)
      row.add_all(place_and_time.of(record.window, record.rank, record.start_seconds));
    return row;
  };
  print_csv_names(stdout, cells_of(Record{}));
  RowCursor<Record>(file).take_while([&](const Record& record) {
    print_csv_values(stdout, cells_of(record));
    return true;
  });
}

/// The tables that are printed as they are stored, by the last part of their path. Where that is
/// taken, `verdicts/windows` becomes `window_verdicts`. `cases` and `flows` are reports instead.
const auto stored_tables = [] {
  std::map<std::string, void (*)(ResultReader&)> tables;
  Tables::for_each([&]<class Record>(std::type_identity<Record>) {
    const Strings path = split(Record::table, '/');
    std::string name = path.back();
    if (tables.contains(name)) name = name.substr(0, name.size() - 1) + "_" + path.front();
    tables.emplace(name, print_table<Record>);
  });
  tables.erase(CaseRecord::table);
  tables.erase(FlowRecord::table);
  return tables;
}();

std::unique_ptr<Report> choose_report(const ShowOptions& options) {
  if (options.json) return json_report(stdout);
  if (options.good_hosts || options.bad_hosts)
    return host_list_report(stdout, options.good_hosts ? HostStanding::good : HostStanding::bad);
  if (options.drain) return drain_report(stdout);
  if (options.junit) return junit_report(stdout);
  if (options.csv_table.empty())
    return text_report(stdout, {.verbose = options.verbose, .colour = takes_colour(stdout)});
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
