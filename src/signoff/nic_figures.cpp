#include "signoff/nic_figures.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "base/ranges.hpp"
#include "replay/replay.hpp"
#include "verdict/totals.hpp"

namespace fabricmark {
namespace {

/// The other meanings show load or congestion.
constexpr std::array nic_error_meanings{Meaning::link_down,       Meaning::link_error,
                                        Meaning::fec_uncorrected, Meaning::icrc,
                                        Meaning::nic_drop,        Meaning::retries_exhausted,
                                        Meaning::retransmit,      Meaning::sequence_error};

/// Returns the highest floor that the criteria give a side of a NIC.
std::optional<double> rate_floor(const Judgement& judgement, const WorkloadTally& workload,
                                 NicSide side, bool limits_its_flows) {
  const std::string own = "min_" + std::string(name_of(side.direction));
  std::optional<double> floor;
  for (const CriterionRecord& rule : judgement.criteria) {
    const bool on_flows =
        rule.name == "min_gbps" || rule.name == "min_share" || rule.name == "default_fail_floor";
    if (rule.workload != workload.record.workload || !rule.limit ||
        !(on_flows ? limits_its_flows : rule.name.starts_with(own)))
      continue;
    if (rule.unit != "%") {
      floor = std::max(floor, rule.limit);
    } else if (const auto ceiling = workload.ceilings.of(side)) {
      floor = std::max(floor, std::optional(*ceiling * *rule.limit / 100));
    }
  }
  return floor;
}

/// Returns each side's best flow, by NicSide::index.
std::vector<std::optional<double>> best_flow_rates(const WorkloadTally& workload,
                                                   const Judgement& judgement) {
  std::vector<std::optional<double>> best(2 * workload.tx.size());
  const auto add = [&](const KeyedPath& path, std::optional<double> gbps) {
    for (const NicSide side : sides_of(path))
      best.at(side.index()) = std::max(best.at(side.index()), gbps);
  };
  for (const FlowTotal& flow : workload.flows) add(workload.path_of(flow), flow.gbps());
  for (const RetestRecord& each : judgement.retests) {
    // A stream that recovers from loss delivers in bursts, which a short retest overrates.
    if (each.probe == RetestTraffic::same &&
        (each.symptom == FindingKind::none || each.symptom == FindingKind::slow))
      add({each.transmitter, each.receiver}, each.gbps);
  }
  return best;
}

class NicFigureReport : public Report {
 public:
  explicit NicFigureReport(std::size_t most_tests) : most_tests_(most_tests) {}

  void begin(const RunHeader& header) override { run_.nics.resize(header.endpoints.size()); }

  void add_case(const CaseTally& tally, const Judgement& judgement) override {
    add_counters(tally);
    for (const WorkloadTally& workload : tally.workloads()) {
      // The rates of a job say nothing of a NIC.
      if (workload.flows.empty() || workload.job.is_measured() ||
          is_probe(tally.record(), workload.record))
        continue;
      if (run_.tests.size() == most_tests_) {
        ++run_.tests_left_out;
        continue;
      }
      if (workload.record.measure == Measure::bandwidth) {
        add_rates(tally, workload, judgement);
      } else {
        add_latencies(workload, judgement);
      }
      run_.tests.push_back(tally.record().name +
                           (tally.workloads().size() > 1 ? ": " + workload.record.name : ""));
    }
  }

  /// Several counters may count the same errors, so each meaning has the largest of its counters.
  RunFigures take(const RunHeader& header) && {
    for (const CounterName& counter : header.counter_names) {
      if (!has_counters_ || std::ranges::count(nic_error_meanings, counter.meaning) == 0) continue;
      for (const Rank rank : expand_numbers(counter.ranks)) {
        if (rank >= std::ssize(run_.nics) || unknown_.contains({rank, counter.meaning})) continue;
        const auto moved = moved_.find({rank, counter.source, counter.name});
        std::int64_t& count = run_.nics[rank].errors[counter.meaning];
        if (moved != moved_.end()) count = std::max(count, moved->second);
      }
    }
    return std::move(run_);
  }

 private:
  /// Its few messages only have to arrive, and their rate means nothing.
  static bool is_probe(const CaseRecord& record, const WorkloadRecord& workload) {
    auto settings = nlohmann::json::parse(workload.settings, nullptr, false);
    return record.iterations && settings.is_object() &&
           settings["expect"] == name_of(Expect::works);
  }

  void add_counters(const CaseTally& tally) {
    for (const auto& [key, counter] : tally.evidence().counters) {
      has_counters_ = true;
      if (counter.change) {
        moved_[{counter.rank, counter.source, counter.name}] += *counter.change;
      } else {
        unknown_.emplace(counter.rank, counter.meaning);
      }
    }
  }

  void add_rates(const CaseTally& tally, const WorkloadTally& workload,
                 const Judgement& judgement) {
    const bool by_totals = tally.log().contended();
    const auto best = best_flow_rates(workload, judgement);
    const std::vector<bool> limiting = find_bottlenecks(workload);
    for (const EndpointSummary& totals : tally.summary(workload).endpoints) {
      for (const Direction direction : {Direction::tx, Direction::rx}) {
        const NicSide side{totals.rank, direction};
        FiguresOfNic& nic = run_.nics.at(side.rank);
        if (!workload.at(side).has_flow) continue;
        const auto total = direction == Direction::tx ? totals.tx_gbps : totals.rx_gbps;
        nic.figures.push_back(
            {run_.tests.size(), direction, by_totals ? total : best[side.index()],
             rate_floor(judgement, workload, side, !by_totals || limiting[side.index()]),
             workload.ceilings.of(side)});
      }
    }
  }

  void add_latencies(const WorkloadTally& workload, const Judgement& judgement) {
    std::optional<double> limit;
    for (const CriterionRecord& rule : judgement.criteria) {
      if (rule.workload == workload.record.workload && rule.name == "max_p50_us")
        limit = rule.limit;
    }
    std::map<Rank, std::optional<double>> best;
    for (const FlowTotal& flow : workload.flows) {
      const auto median = figures_of(workload.detail_of(flow).latency).p50_us;
      if (auto& its = best[flow.src]; median && (!its || median < its)) its = median;
    }
    for (const auto& [rank, median] : best)
      run_.nics.at(rank).figures.push_back({run_.tests.size(), Direction::both, median, limit});
  }

  std::size_t most_tests_;
  RunFigures run_;
  bool has_counters_ = false;
  std::map<std::tuple<Rank, CounterSource, std::string>, std::int64_t> moved_;
  std::set<std::pair<Rank, Meaning>> unknown_;
};

}  // namespace

RunFigures read_nic_figures(ResultReader& file, std::size_t most_tests) {
  NicFigureReport report(most_tests);
  replay(file, report);
  return std::move(report).take(file.header());
}

}  // namespace fabricmark
