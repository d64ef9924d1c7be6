#include <fmt/core.h>

#include <algorithm>

#include "base/printable.hpp"
#include "cli/commands.hpp"
#include "output/csv.hpp"
#include "output/slurm_nodes.hpp"
#include "replay/rejudge.hpp"
#include "replay/replay.hpp"
#include "replay/sample_columns.hpp"
#include "signoff/prometheus.hpp"
#include "signoff/sign_off_report.hpp"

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
  throw InputError(
      fmt::format("--csv: unknown table \"{}\" (`fabricmark tables` describes them all); {}",
                  options.csv_table, suggest(options.csv_table, known)));
}

template <Tabular Record>
void print_rows(const std::vector<Record>& rows) {
  print_csv_names(stdout, row_of(Record{}));
  for (const Record& row : rows) print_csv_values(stdout, row_of(row));
}

void print_lines(const Strings& lines) {
  for (const auto& line : lines) {
    if (!line.empty()) print_line(stdout, "{}", line);
  }
}

void print_resume_lines(const SignOff& merged) {
  const Strings nodes = merged.repaired_nodes();
  if (const auto earlier =
          std::ranges::count_if(merged.hosts, &SignedHost::is_repaired) - std::ssize(nodes);
      earlier > 0) {
    print_line(
        stderr,
        "fabricmark: note: earlier runs cleared {}; for those lines, leave out the later files",
        counted(earlier, "other repaired host"));
  }
  print_lines(resume_lines(nodes));
}

void show_sign_off(const ShowOptions& options) {
  const std::string& table = options.csv_table;
  if (!table.empty() && table != "hosts" && table != "links")
    throw InputError(
        fmt::format("--csv {}: several files have only the tables hosts and links; choose one, or "
                    "give one file",
                    table));
  if (!options.limits.flags.empty())
    throw InputError(
        "a sign-off goes by the verdicts that its runs stored; remove the limits, or give one file "
        "to judge again");
  const SignOff merged = sign_off(options.paths);
  if (options.json) return print_sign_off_json(stdout, merged);
  if (options.junit) return print_sign_off_junit(stdout, merged);
  if (options.prometheus) return print_prometheus(stdout, merged);
  if (options.good_hosts || options.bad_hosts)
    return print_lines({host_list(merged.slurm_nodes(),
                                  options.good_hosts ? HostStanding::good : HostStanding::bad)});
  if (options.drain) return print_lines(drain_lines(merged.slurm_nodes()));
  if (options.undrain) return print_resume_lines(merged);
  if (table == "hosts") return print_rows(merged.host_verdicts());
  if (table == "links") return print_rows(merged.link_verdicts());
  print_sign_off(stdout, {.verbose = options.verbose, .colour = takes_colour(stdout)}, merged);
}

}  // namespace

void show_command(const ShowOptions& options) {
  if (options.paths.size() > 1 || options.prometheus) return show_sign_off(options);
  if (options.undrain)
    throw InputError(
        "--undrain: one run shows no repair; give the file with the faults and that of its retest");
  auto report = stored_tables.contains(options.csv_table) ? nullptr : choose_report(options);
  if (const auto& limits = options.limits.flags; !limits.empty()) {
    if (!report)
      throw InputError(fmt::format(
          "--csv {}: prints the table as it is stored; remove the limits, or use --json",
          options.csv_table));
    report = rejudged(std::move(report), limits);
  }
  ResultReader file(options.paths.front());
  if (report) return replay(file, *report);
  stored_tables.at(options.csv_table)(file);
}

}  // namespace fabricmark
