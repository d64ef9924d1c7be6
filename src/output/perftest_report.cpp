// A run's figures under perftest's names and in its units, for the scripts that read them.

#include <fmt/core.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/units.hpp"
#include "output/report.hpp"
#include "output/text_lines.hpp"

namespace fabricmark {
namespace {

using PerftestJson = nlohmann::ordered_json;

double to_six_places(double figure) { return std::round(figure * 1e6) / 1e6; }

std::string perftest_test_name(const WorkloadRecord& workload) {
  static const std::map<Operation, std::string> verbs{
      {Operation::write, "RDMA_Write"},
      {Operation::write_imm, "RDMA_Write_imm"},
      {Operation::read, "RDMA_Read"},
      {Operation::send, "Send"},
      {Operation::send_imm, "Send_imm"},
      {Operation::fetch_add, "Atomic_FETCH_AND_ADD"},
      {Operation::compare_swap, "Atomic_CMP_AND_SWAP"}};
  const auto verb = verbs.find(workload.op);
  const char* kind = workload.measure != Measure::bandwidth ? "Latency"
                     : workload.bidirectional               ? "Bidirectional_BW"
                                                            : "BW";
  return fmt::format("{}_{}_Test", verb != verbs.end() ? verb->second : name_of(workload.op), kind);
}

/// What the ranks did not agree on, or did not use, is left out.
PerftestJson perftest_info(const WorkloadTally& workload, const Endpoint& client) {
  const auto used = [&](const char* name) {
    const auto found = workload.effective.find(name);
    return found != workload.effective.end() && found->second.size() == 1 ? *found->second.begin()
                                                                          : "";
  };
  const auto on_off = [](bool is_on) { return is_on ? "ON" : "OFF"; };
  const auto settings = PerftestJson::parse(workload.record.settings);
  PerftestJson info{{"test", perftest_test_name(workload.record)},
                    {"Dual_port", "OFF"},
                    {"Device", client.rdma_device},
                    {"Transport_type", "IB"},
                    {"Connection_type", upper_case(name_of(workload.record.transport))},
                    {"Using_SRQ", on_off(used("srq") == "true")},
                    {"Link_type", client.link_layer == "RoCE" ? "Ethernet" : "IB"},
                    {"rdma_cm_QPs", on_off(settings.value("connect", "") == "rdma_cm")}};
  for (const auto& [theirs, ours] : {std::pair("Number_of_qps", "qps"),
                                     {"TX_depth", "depth"},
                                     {"CQ_Moderation", "signal_interval"},
                                     {"Mtu", "mtu"},
                                     {"GID_index", "gid_index"},
                                     {"Max_inline_data", "inline"},
                                     {"Outstand_reads", "outstanding_reads"}}) {
    if (const auto number = whole_number(used(ours))) info[theirs] = *number;
  }
  return info;
}

/// Returns the standard deviation in microseconds, from the middles of the histogram's buckets.
double latency_deviation(const WorkloadTally& workload, double mean_us) {
  double squares = 0;
  double count = 0;
  for (const auto& [key, histogram] : workload.latencies) {
    if (key.first != Timed::due) continue;
    histogram.for_each_bucket([&](int bucket, std::int64_t times) {
      const double middle =
          to_microseconds(Histogram::start_of(bucket) + Histogram::start_of(bucket + 1)) / 2;
      squares += static_cast<double>(times) * (middle - mean_us) * (middle - mean_us);
      count += static_cast<double>(times);
    });
  }
  return count > 0 ? std::sqrt(squares / count) : 0;
}

/// perftest halves the round trip of a write or a send. The result is null if nothing was timed.
PerftestJson perftest_latencies(const WorkloadTally& workload, const Times& times, bool counted) {
  if (!times.mean) return nullptr;
  const double factor = workload.record.measure == Measure::pingpong ? 0.5 : 1;
  const auto scaled = [&](std::optional<double> figure) {
    return figure ? PerftestJson(to_six_places(*figure * factor)) : PerftestJson();
  };
  return {{"MsgSize", workload.record.size.value_or(0)},
          {"n_iterations", *times.count},
          {"t_min", scaled(times.min)},
          {"t_max", scaled(times.max)},
          {"t_typical", scaled(times.p50)},
          {"t_avg", scaled(times.mean)},
          {"t_stdev", scaled(latency_deviation(workload, *times.mean))},
          {"percentile_99", scaled(times.p99)},
          {"percentile_99.9", scaled(times.p999)},
          {"tps_average",
           to_six_places(counted ? 1e6 / *times.mean
                                 : static_cast<double>(*times.count) / workload.seconds())}};
}

/// Where no end can count arrivals, as of a UC write, it is what was sent, as in perftest.
PerftestJson perftest_rates(const WorkloadTally& workload, const WorkloadSummary& summary,
                            bool gigabits) {
  const auto gbps = summary.gbps ? summary.gbps : summary.sent_gbps;
  if (!gbps || !workload.record.size) return nullptr;
  const double per_second = *gbps * 1e9 / 8 / static_cast<double>(*workload.record.size);
  const FlowTotal first = workload.flows.front();
  return {
      {"MsgSize", *workload.record.size},
      {"n_iterations", summary.gbps ? first.ops
                                    : std::llround(per_second * workload.seconds() /
                                                   static_cast<double>(summary.flow_count))},
      // This is what perftest writes when it has not measured a peak.
      {"BW_peak", 0.0},
      {"BW_average", to_six_places(gigabits ? *gbps : *gbps / gigabits_per_second(mebibyte, 1))},
      {"MsgRate", to_six_places(per_second / 1e6)}};
}

class PerftestReport final : public Report {
 public:
  PerftestReport(std::FILE* out, std::unique_ptr<Report> usual)
      : out_(out), usual_(std::move(usual)) {}

  void begin(const RunHeader& header) override {
    const auto settings = PerftestJson::parse(header.info.settings);
    figure_ = settings.value("perftest_output", "");
    path_ = settings.value("perftest_json", "");
    gigabits_ = settings.value("perftest_gbits", false);
    if (!path_.empty()) empty_file(settings.value("output", ""));
    if (!figure_.empty()) usual_ = std::make_unique<Report>();
    usual_->begin(header);
  }

  void add_soak_window(const CaseTally& alone) override {
    soaks_.insert(alone.record().case_id);
    add_figures(alone);
  }

  void add_case(const CaseTally& tally, const Judgement& judgement) override {
    usual_->add_case(tally, judgement);
    if (!soaks_.contains(tally.record().case_id)) add_figures(tally);
    const CaseVerdict& verdict = judgement.verdict;
    if (!figure_.empty() && verdict.verdict != Verdict::pass)
      fmt::print(stderr, "fabricmark: {}: {}\n", name_of(verdict.verdict), verdict.reason);
  }

  void end(const RunJudgement& run) override { usual_->end(run); }

 private:
  /// As with perftest, a test that broke has no figure.
  void add_figures(const CaseTally& tally) {
    if ((figure_.empty() && path_.empty()) || tally.windows().empty()) return;
    const WorkloadTally& workload = tally.workloads()[0];
    const WorkloadSummary& summary = tally.summary(workload);
    if (workload.flows.empty() || summary.failed_flows > 0) return;
    const bool counted = tally.record().iterations.has_value();
    PerftestJson results = workload.record.measure == Measure::bandwidth
                               ? perftest_rates(workload, summary, gigabits_)
                               : perftest_latencies(workload, summary.latency_us, counted);
    if (results.is_null()) return;
    if (!figure_.empty()) print_figure(results);
    if (path_.empty()) return;
    if (const auto& loads = tally.evidence().loads; !loads.empty()) {
      const MeanCpuLoad& load = loads.begin()->second;
      if (load.cores && load.busy.value())
        results["CPU_util"] = to_six_places(100 * *load.busy.value() / *load.cores);
    }
    write_file(
        {{"test_info", perftest_info(workload, tally.endpoints().at(0))}, {"results", results}});
  }

  /// Beside --output, perftest's file has the figure under another name.
  void print_figure(PerftestJson& results) const {
    static const std::map<std::string, std::pair<const char*, const char*>> names{
        {"bandwidth", {"BW_average", "bw_avg"}},
        {"message_rate", {"MsgRate", "msgRate_avg"}},
        {"latency", {"t_avg", "avg_lat"}}};
    const auto [name, other_name] = names.at(figure_);
    if (!results.contains(name)) {
      return fmt::print(stderr, "fabricmark: note: perftest_output: this case measures no {}\n",
                        figure_);
    }
    const auto figure = results[name].get<double>();
    results[other_name] = figure;
    fmt::print(out_, "{:.6f}\n", figure);
    std::fflush(out_);
  }

  /// A script must not read an earlier run's figures when this one has none.
  void empty_file(const std::filesystem::path& result) const {
    std::string start(4, ' ');
    if (std::filesystem::is_regular_file(path_)) std::ifstream(path_).read(start.data(), 4);
    if (start == "\x89HDF" || std::filesystem::absolute(path_).lexically_normal() ==
                                  (std::filesystem::current_path() / result).lexically_normal())
      throw InputError(fmt::format("perftest_json: {} is a result file; name another", path_));
    write_file(PerftestJson::object());
  }

  /// Each case replaces the last. With a key on each line, scripts can read it with grep too.
  void write_file(const PerftestJson& document) const {
    std::ofstream file(path_);
    file << document.dump(0, ' ', false, PerftestJson::error_handler_t::replace) << '\n';
    file.close();
    if (!file) {
      throw RunError(fmt::format("perftest_json: cannot write {}: {}; name another file", path_,
                                 errno_text(errno)));
    }
  }

  std::FILE* out_;
  std::unique_ptr<Report> usual_;
  std::string figure_;
  std::string path_;
  bool gigabits_{};
  std::set<std::int32_t> soaks_;
};

}  // namespace

std::unique_ptr<Report> with_perftest_results(std::FILE* out, std::unique_ptr<Report> usual) {
  return std::make_unique<PerftestReport>(out, std::move(usual));
}

}  // namespace fabricmark
