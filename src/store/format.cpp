#include "store/format.hpp"

#include <fmt/core.h>

#include <array>

namespace fabricmark {
namespace {

std::string type_name(const ColumnSpec& spec) {
  if (!spec.code_names.empty())
    return spec.code_names[0] == "FALSE" ? "bool" : join(spec.code_names);
  constexpr std::array names{"int8", "int32", "int64", "float64", "text"};
  return std::string(names.at(spec.prototype.index())) + (spec.nullable ? " or null" : "");
}

}  // namespace

const std::vector<const TableSpec*>& all_tables() {
  static const auto tables = [] {
    std::vector<const TableSpec*> specs;
    Tables::for_each(
        [&]<class Record>(std::type_identity<Record>) { specs.push_back(&table_spec<Record>()); });
    return specs;
  }();
  return tables;
}

std::string format_reference() {
  std::string page = fmt::format(
      "# Tables of the result file\n\n"
      "Format version {}. [The result file](result-file.md) explains how to read them.\n"
      "This page is the output of `fabricmark tables`.\n\n"
      "## Attributes of the root\n\n| Name | Meaning |\n|---|---|\n"
      "| `format` | `{}` |\n| `format_version` | an integer |\n\n"
      "In every format, each column of [`{}`](#{}) is also an attribute.\n",
      format_version, format_name, RunInfo::table, RunInfo::table);
  for (const auto* table : all_tables()) {
    page += fmt::format(
        "\n## {}\n\n{}| Column | Type | Unit | Meaning |\n|---|---|---|---|\n", table->path,
        table->first_format > 1
            ? fmt::format("From format {}.{}\n\n", table->first_format,
                          table->is_sparse ? " A file has it only if it has rows." : "")
            : "");
    for (const auto& spec : table->columns) {
      page += fmt::format(
          "| `{}` | {} | {} | {}{} |\n", spec.name, type_name(spec), spec.unit, spec.help,
          spec.first_format > 1 ? fmt::format(" (from format {})", spec.first_format) : "");
    }
  }
  return page;
}

}  // namespace fabricmark
