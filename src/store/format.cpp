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
  static const std::vector tables{&table_spec<Endpoint>(),
                                  &table_spec<Note>(),
                                  &table_spec<LaunchRecord>(),
                                  &table_spec<CaseRecord>(),
                                  &table_spec<WorkloadRecord>(),
                                  &table_spec<WindowRecord>(),
                                  &table_spec<TotalRecord>(),
                                  &table_spec<FlowRecord>(),
                                  &table_spec<FlowError>(),
                                  &table_spec<PathRecord>(),
                                  &table_spec<TraceRecord>(),
                                  &table_spec<CableRecord>(),
                                  &table_spec<Sample>(),
                                  &table_spec<OperationRecord>(),
                                  &table_spec<LatencyRecord>(),
                                  &table_spec<HistogramRecord>(),
                                  &table_spec<LatencySample>(),
                                  &table_spec<WaitRecord>(),
                                  &table_spec<CollectiveRecord>(),
                                  &table_spec<CopyRecord>(),
                                  &table_spec<GpuUsage>(),
                                  &table_spec<WorkerRecord>(),
                                  &table_spec<TrialRecord>(),
                                  &table_spec<TimingRecord>(),
                                  &table_spec<EffectiveRecord>(),
                                  &table_spec<EventRecord>(),
                                  &table_spec<CeilingRecord>(),
                                  &table_spec<CounterName>(),
                                  &table_spec<CounterRecord>(),
                                  &table_spec<CounterSample>(),
                                  &table_spec<PortTraffic>(),
                                  &table_spec<PlacementRecord>(),
                                  &table_spec<HostLoad>(),
                                  &table_spec<EnvironmentRecord>(),
                                  &table_spec<CaseVerdict>(),
                                  &table_spec<Finding>(),
                                  &table_spec<AlternativeRecord>(),
                                  &table_spec<ObservationRecord>(),
                                  &table_spec<ClearanceRecord>(),
                                  &table_spec<LinkVerdict>(),
                                  &table_spec<CheckRecord>(),
                                  &table_spec<CriterionRecord>(),
                                  &table_spec<RetestRecord>(),
                                  &table_spec<ImpactRecord>(),
                                  &table_spec<WindowVerdict>(),
                                  &table_spec<OutageRecord>(),
                                  &table_spec<HostVerdict>(),
                                  &table_spec<RunVerdict>()};
  return tables;
}

std::string format_reference() {
  std::string page = fmt::format(
      "# Tables of the result file\n\n"
      "Format version {}. [The result file](result-file.md) explains how to read them. This page "
      "is\n"
      "the output of `fabricmark tables`.\n\n## Attributes of the root\n\n| Name | Meaning "
      "|\n|---|---|\n"
      "| `format` | `{}` |\n| `format_version` | an integer |\n",
      format_version, format_name);
  for_each_column<RunInfo>(
      [&](const auto& each) { page += fmt::format("| `{}` | {} |\n", each.name, each.help); });
  for (const auto* table : all_tables()) {
    page += fmt::format(
        "\n## {}\n\n{}| Column | Type | Unit | Meaning |\n|---|---|---|---|\n", table->path,
        table->first_format > 1 ? fmt::format("From format {}.\n\n", table->first_format) : "");
    for (const auto& spec : table->columns) {
      page += fmt::format(
          "| `{}` | {} | {} | {}{} |\n", spec.name, type_name(spec), spec.unit, spec.help,
          spec.first_format > 1 ? fmt::format(" (from format {})", spec.first_format) : "");
    }
  }
  return page;
}

}  // namespace fabricmark
