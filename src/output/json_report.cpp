#include <fmt/core.h>

#include "output/json_rows.hpp"
#include "output/report.hpp"
#include "results/comparison.hpp"
#include "results/summary.hpp"
#include "verdict/link_health.hpp"

namespace fabricmark {
namespace {

OrderedJson parse_or_null(const std::string& text) {
  OrderedJson parsed = OrderedJson::parse(text, nullptr, false);
  return parsed.is_discarded() ? OrderedJson() : parsed;
}

/// Numbers and booleans keep their type. A setting of which ranks used several values is a list.
OrderedJson effective_values(const WorkloadTally& workload) {
  OrderedJson object = OrderedJson::object();
  for (const auto& [name, texts] : workload.effective) {
    OrderedJson values = OrderedJson::array();
    for (const auto& text : texts)
      values.push_back(parse_or_null(text).is_null() ? OrderedJson(text) : parse_or_null(text));
    object[name] = values.size() == 1 ? values[0] : values;
  }
  return object;
}

OrderedJson operations_of(const WorkloadTally& workload) {
  OrderedJson list = OrderedJson::array();
  for (const auto& [kind, ops] : workload.operations) {
    const Times times = times_of(workload.latency(Timed::due, kind));
    list.push_back(to_json(
        Row().add("op", kind.op).add("size", kind.size).add("ops", ops).add("latency_us", times)));
  }
  return list;
}

OrderedJson job_of(const JobTally& job) {
  OrderedJson object = to_json(row_of(job.figures(), "completion_seconds"));
  object["size_classes"] = to_json(job.size_classes(), "min_bytes");
  object["chain_ends"] = to_json(job.chain_ends(), "rank");
  object["chain_links"] = to_json(job.chain_links(), "position");
  object["windows"] = to_json(job.windows());
  return object;
}

OrderedJson evidence_of(const HostEvidence& evidence, const std::vector<Endpoint>& endpoints) {
  OrderedJson counters = OrderedJson::array();
  for (const auto& [key, total] : evidence.counters) counters.push_back(to_json(row_of(total)));
  OrderedJson placements = OrderedJson::array();
  for (const auto& [rank, record] : evidence.placements)
    placements.push_back(to_json(row_of(record)));
  OrderedJson loads = OrderedJson::array();
  for (const auto& [rank, load] : evidence.loads) {
    loads.push_back(to_json(Row()
                                .add("host", endpoints.at(rank).host)
                                .add("cores", load.cores)
                                .add("busy_cores", load.busy.value())
                                .add("system_cores", load.system.value())
                                .add("interrupt_cores", load.interrupt.value())
                                .add("stolen_cores", load.stolen.value())));
  }
  return {{"counters", counters}, {"placements", placements}, {"host_load", loads}};
}

/// Prints as it goes, since the flows of a large run would not fit in memory as JSON.
class JsonReport final : public Report {
 public:
  explicit JsonReport(std::FILE* out) : out_(out) {}

  void begin(const RunHeader& header) override {
    OrderedJson top{{"format_version", header.format}};
    top.update(to_json(row_of(header.info)));
    top["settings"] = parse_or_null(header.info.settings);
    top["notes"] = OrderedJson::array();
    for (const auto& note : header.notes) top["notes"].push_back(note.text);
    top["endpoints"] = to_json(header.endpoints);
    top["launches"] = to_json(header.launches);
    top["environment"] = to_json(header.environment);
    top["checks"] = to_json(header.checks);
    open_list(top, "cases");
  }

  void add_case(const CaseTally& tally, const Judgement& judgement) override {
    findings_.insert(findings_.end(), judgement.findings.begin(), judgement.findings.end());
    OrderedJson object = to_json(case_row(tally, judgement.verdict));
    object["windows"] = to_json(tally.windows().all());
    object["events"] = to_json(tally.events());
    object["trials"] = to_json(tally.trials());
    object["trunks"] = to_json(tally.trunks());
    object["joins"] = to_json(tally.joins());
    object["gpus"] = to_json(tally.gpu_usages().all());
    object["baseline"] = to_json(row_of(tally.record()))["baseline"];
    object["criteria"] = to_json(judgement.criteria);
    object["retests"] = to_json(judgement.retests);
    object["impacts"] = to_json(judgement.impacts);
    object["clearances"] = to_json(judgement.clearances);
    links_.add(judgement.links);
    object.update(evidence_of(tally.evidence(), tally.endpoints()));
    std::ranges::move(comparison_.add(tally), std::back_inserter(arms_));
    open_list(object, "workloads");
    for (const auto& workload : tally.workloads()) add_workload(tally, workload);
    close_list();
  }

  void end(const RunJudgement& run) override {
    findings_.insert(findings_.end(), run.findings.begin(), run.findings.end());
    OrderedJson rest{{"comparisons", to_json(arms_)}, {"findings", to_json(findings_)}};
    for (std::size_t index = 0; index < findings_.size(); ++index)
      rest["findings"][index]["observations"] = to_json(findings_[index].observations);
    rest["hosts"] = to_json(run.hosts);
    rest["links"] = to_json(links_of_run(links_, run.links));
    if (run.ports) rest["ports"] = to_json(row_of(*run.ports));
    rest.update(to_json(row_of(run.verdict)));
    fmt::print(out_, "],\n{}\n", dump(rest).substr(1));
  }

 private:
  void add_workload(const CaseTally& tally, const WorkloadTally& workload) {
    const WorkloadSummary& summary = tally.summary(workload);
    OrderedJson object{{"name", workload.record.name}};
    const auto add = [&](const Row& row) { object.update(to_json(row)); };
    add(row_of(workload.record, "pattern", "size"));
    add(summary_row(summary, "gbps", "coarse_flows"));
    add(summary_row(summary, "negotiated_gbps", "network_drops"));
    add(search_row(tally, workload));
    add(burst_row(tally, workload).add_all(convergence_row(tally, workload)));
    object["settings"] = parse_or_null(workload.record.settings);
    object["effective"] = effective_values(workload);
    add(Row().add("measure", workload.record.measure));
    add(summary_row(summary, "sent_gbps", "repeated_p99_us"));
    object["operations"] = operations_of(workload);
    add(memory_row(workload.record).add_all(summary_row(summary, "algorithm_gbps", "bus_gbps")));
    add(summary_row(summary, "queue_drops", "processing_limited"));
    if (workload.job.is_measured()) object["job"] = job_of(workload.job);
    object["groups"] = to_json(workload.gpus.groups());
    object["members"] = to_json(workload.gpus.members());
    object["copies"] = to_json(workload.gpus.copies());
    OrderedJson& waits = object["waited_for"] = OrderedJson::array();
    for (const auto& [rank, its] : workload.straggler_waits) {
      waits.push_back(to_json(Row()
                                  .add("rank", rank)
                                  .add("times_last", its.times_last)
                                  .add("waited_us", its.waited_us)
                                  .add("times_given_up", its.times_given_up)));
    }
    add(summary_row(summary, "flow_gbps", "host_rx_gbps"));
    object["windows"] = to_json(workload.windows.all());
    add(Row().add("leaving_switch", summary.leaving_switch));
    object["resting"] = summary.ranks_that_are(&EndpointSummary::resting);
    object["endpoints"] = to_json(summary.endpoints, "rank", "rx_share");
    object["hosts"] = to_json(summary.hosts, "host");
    open_list(object, "flows");
    // There may be millions, so they have the further figures only if their workload does.
    const bool with_extras =
        summary.due_ops || summary.sent_ops || summary.checked_bytes || summary.retransmits;
    const bool timed = workload.record.measure != Measure::bandwidth;
    for (const FlowTotal& flow : workload.flows)
      put(dump(to_json(flow_row(workload, flow, with_extras, timed))));
    close_list();
  }

  /// Prints `object` with one more member, a list that stays open.
  void open_list(const OrderedJson& object, std::string_view name) {
    auto text = dump(object);
    text.pop_back();
    put(fmt::format("{},\"{}\":[", text, name));
    separator_ = "\n";
  }

  void close_list() {
    fmt::print(out_, "]}}");
    separator_ = ",\n";
  }

  void put(const std::string& element) {
    fmt::print(out_, "{}{}", std::exchange(separator_, ",\n"), element);
  }

  std::FILE* out_;
  std::vector<Finding> findings_;
  Comparison comparison_;
  std::vector<ComparisonArm> arms_;
  LinkCoverage links_;
  const char* separator_ = "";
};

}  // namespace

std::unique_ptr<Report> json_report(std::FILE* out) { return std::make_unique<JsonReport>(out); }

}  // namespace fabricmark
