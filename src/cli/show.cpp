#include <fmt/core.h>

#include "cli/commands.hpp"
#include "output/csv.hpp"
#include "run/replay.hpp"

namespace fabricmark {
namespace {

void print_samples(ResultReader& file) {
  print_csv_names(stdout, row_of(Sample{}));
  RowCursor<Sample>(file).take_while([](const Sample& sample) {
    print_csv_values(stdout, row_of(sample));
    return true;
  });
}

std::unique_ptr<Report> choose_report(const ShowOptions& options) {
  if (options.json) return json_report(stdout);
  if (options.csv_table.empty()) return text_report(stdout);
  if (options.csv_table == "cases") return cases_csv_report(stdout);
  if (options.csv_table == "flows") return flows_csv_report(stdout);
  throw InputError(fmt::format("--csv: unknown table \"{}\"; {}", options.csv_table,
                               suggest(options.csv_table, {"cases", "flows", "samples"})));
}

}  // namespace

void show_command(const ShowOptions& options) {
  const auto report = options.csv_table == "samples" ? nullptr : choose_report(options);
  ResultReader file(options.path);
  if (report) return replay(file, *report);
  print_samples(file);
}

}  // namespace fabricmark
