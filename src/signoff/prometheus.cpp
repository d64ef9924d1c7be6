#include "signoff/prometheus.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "base/printable.hpp"
#include "model/link_rate_record.hpp"
#include "results/port_differences.hpp"
#include "signoff/nic_figures.hpp"
#include "signoff/prometheus_gauges.hpp"
#include "verdict/link_signs.hpp"

namespace fabricmark {
namespace {

/// These bound the series of a NIC, and the length of their labels, whatever a run sweeps.
constexpr std::size_t most_exported_tests = 16;
constexpr std::size_t longest_test_label = 100;

constexpr std::array<std::pair<std::string_view, PortRecord::Count PortRecord::*>, 6>
    exported_port_errors{{{"symbol_errors", &PortRecord::symbol_errors},
                          {"uncorrectable_blocks", &PortRecord::uncorrectable_blocks},
                          {"bad_packets", &PortRecord::bad_packets},
                          {"link_downs", &PortRecord::link_downs},
                          {"recoveries", &PortRecord::recoveries},
                          {"integrity_errors", &PortRecord::integrity_errors}}};
static_assert(exported_port_errors.size() == PortRecord::error_counts.size());

std::optional<double> unix_seconds_of(const std::string& utc) {
  std::tm time{};
  if (strptime(utc.c_str(), "%Y-%m-%dT%H:%M:%S", &time) == nullptr) return std::nullopt;
  return static_cast<double>(timegm(&time));
}

std::optional<double> in_base_unit(std::optional<double> figure, double factor) {
  return figure ? std::optional(*figure * factor) : std::nullopt;
}

std::optional<double> as_bytes_per_second(std::optional<double> gbps) {
  return in_base_unit(gbps, 1e9 / 8);
}

std::string_view state_label(HostStanding standing) {
  switch (standing) {
    case HostStanding::good: return "cleared";
    case HostStanding::bad: return "faulty";
    case HostStanding::untested: break;
  }
  return "not_cleared";
}

MetricLabels labels_of_nic(const std::string& host, const std::string& device) {
  return MetricLabels().with("host", host).with("device", device);
}

MetricLabels labels_of_link(const std::string& from, const std::string& port, const std::string& to,
                            const std::string& to_port) {
  return MetricLabels()
      .with("switch", from)
      .with("port", port)
      .with("peer_switch", to)
      .with("peer_port", to_port);
}

MetricLabels labels_of_link(const auto& link) {
  return labels_of_link(link.switch_name, link.port, link.peer_switch, link.peer_port);
}

/// Gives a name that is taken a number, as in "data0 #2".
std::string numbered_if_taken(std::set<std::string>& taken, const std::string& name) {
  std::string free = name;
  for (int number = 2; !taken.insert(free).second; ++number)
    free = fmt::format("{} #{}", name, number);
  return free;
}

using LabelsByRank = std::map<Rank, MetricLabels>;

class PrometheusExport {
 public:
  explicit PrometheusExport(const SignOff& merged) : merged_(merged) {}

  Metrics take() && {
    add_verdicts();
    for (const SignedHost& each : merged_.hosts)
      add_state(gauge::host_state, MetricLabels().with("host", each.host), each);
    for (const SignedNic& each : merged_.nics)
      add_state(gauge::nic_state, labels_of_nic(each.host, each.device), each);
    for (const SignedLink& each : merged_.links)
      add_state(gauge::link_state, labels_of_link(each), each);
    for (auto run = merged_.runs.rbegin(); run != merged_.runs.rend(); ++run) {
      ResultReader file(run->path);
      const auto nics = labels_by_rank(file.header());
      add_nic_figures(file, nics, *run);
      add_link_rates(file, *run);
      add_ports(file, nics);
      add_light(file, nics);
    }
    metrics_.add(gauge::tests_left_out, {}, tests_left_out_);
    return std::move(metrics_);
  }

 private:
  void add_verdicts() {
    using enum Verdict;
    const SignedRun& last = merged_.runs.back();
    metrics_.add(gauge::last_run_time, {}, unix_seconds_of(last.ended_utc));
    metrics_.add(gauge::last_run_hosts, {}, last.hosts);
    for (const Verdict each : {pass, warn, fail, incomplete}) {
      const MetricLabels labels = MetricLabels().with("verdict", name_of(each));
      metrics_.add(gauge::last_run_verdict, labels, last.verdict.verdict == each ? 1 : 0);
      metrics_.add(gauge::verdict, labels, merged_.verdict.verdict == each ? 1 : 0);
    }
    for (const Verdict each : {warn, fail}) {
      metrics_.add(gauge::findings, MetricLabels().with("severity", name_of(each)),
                   std::ranges::count(merged_.findings, each, &StandingFinding::severity));
    }
  }

  void add_state(const gauge::OfState& gauges, const MetricLabels& labels, const PartState& part) {
    using enum HostStanding;
    for (const HostStanding each : {good, bad, untested}) {
      metrics_.add(gauges.state, labels.with("state", state_label(each)),
                   part.standing == each ? 1 : 0);
    }
    if (part.run)
      metrics_.add(gauges.evidence_time, labels,
                   unix_seconds_of(merged_.runs[*part.run].ended_utc));
  }

  /// A part that only older runs knew by this name has no state, and gets no figures.
  bool has_state(const gauge::OfState& gauges, const MetricLabels& labels) const {
    return metrics_.has(gauges.state, labels.with("state", state_label(HostStanding::good)));
  }

  LabelsByRank labels_by_rank(const RunHeader& header) const {
    std::map<std::string, std::set<std::string>> devices;
    LabelsByRank labels;
    for (const Endpoint& each : header.endpoints) {
      const std::string device = numbered_if_taken(devices[each.host], each.device);
      if (has_state(gauge::nic_state, labels_of_nic(each.host, each.device)))
        labels[each.rank] = labels_of_nic(each.host, device);
    }
    return labels;
  }

  /// The runs come from the latest back, so a part's figures of one kind are all from one run.
  void add_nic_figures(ResultReader& file, const LabelsByRank& nics, const SignedRun& run) {
    const auto is_measured = [&](const MetricLabels& nic) {
      return metrics_.has(gauge::nic_measured_time, nic);
    };
    if (std::ranges::all_of(nics, is_measured, &LabelsByRank::value_type::second)) return;
    RunFigures figures = read_nic_figures(file, most_exported_tests);
    std::set<std::string> taken;
    for (std::string& test : figures.tests)
      test = numbered_if_taken(taken, test.substr(0, longest_test_label));
    if (figures.tests_left_out > 0) {
      print_line(stderr, "fabricmark: warning: {}: only the first {} of its {} tests get series",
                 run.path, most_exported_tests, most_exported_tests + figures.tests_left_out);
    }
    tests_left_out_ = std::max(tests_left_out_, figures.tests_left_out);
    for (const auto& [rank, labels] : nics) {
      const FiguresOfNic& nic = figures.nics.at(rank);
      if (nic.figures.empty() || is_measured(labels)) continue;
      metrics_.add(gauge::nic_measured_time, labels, unix_seconds_of(run.ended_utc));
      for (const NicFigure& each : nic.figures)
        add_figure(labels.with("test", figures.tests[each.test]), each);
      for (const auto& [meaning, count] : nic.errors)
        metrics_.add(gauge::nic_traffic_errors, labels.with("kind", name_of(meaning)), count);
    }
  }

  void add_figure(const MetricLabels& test, const NicFigure& each) {
    if (each.direction == Direction::both) {
      metrics_.add(gauge::nic_latency, test, in_base_unit(each.figure, 1e-6));
      metrics_.add(gauge::nic_latency_limit, test, in_base_unit(each.limit, 1e-6));
      return;
    }
    const MetricLabels side = test.with("direction", name_of(each.direction));
    metrics_.add(gauge::nic_rate, side, as_bytes_per_second(each.figure));
    metrics_.add(gauge::nic_rate_limit, side, as_bytes_per_second(each.limit));
    metrics_.add(gauge::nic_ceiling, side, as_bytes_per_second(each.ceiling));
  }

  /// Of the cases that tried a link, the first counts.
  void add_link_rates(ResultReader& file, const SignedRun& run) {
    for (const LinkRateRecord& each : file.read<LinkRateRecord>()) {
      const MetricLabels link = labels_of_link(each);
      if (!has_state(gauge::link_state, link)) continue;
      metrics_.add(gauge::link_rate, link, as_bytes_per_second(each.gbps));
      metrics_.add(gauge::link_measured_time, link, unix_seconds_of(run.ended_utc));
    }
  }

  void add_ports(ResultReader& file, const LabelsByRank& nics) {
    std::map<std::string, PortRecord> ports;
    RowCursor<PortRecord>(file).take_while([&](const PortRecord& row) {
      const auto [sum, is_new] = ports.try_emplace(key_of_port(row), row);
      if (!is_new) add_port_row(sum->second, row);
      return true;
    });
    // A bond has a port for each of its members.
    std::map<std::string, std::pair<MetricLabels, PortRecord>> of_nics;
    for (const auto& [key, port] : ports) {
      if (!port.switch_name.empty() && !port.peer_switch.empty()) {
        add_port(gauge::link_port,
                 labels_of_link(port.peer_switch, port.peer_port, port.switch_name, port.port),
                 port);
      } else if (port.rank && nics.contains(*port.rank)) {
        const auto side =
            nics.at(*port.rank).with("direction", port.switch_name.empty() ? "rx" : "tx");
        const auto [sum, is_new] = of_nics.try_emplace(side.text(), side, port);
        if (is_new) continue;
        add_port_row(sum->second.second, port);
        sum->second.second.seconds = port.seconds;
      }
    }
    for (const auto& [key, nic] : of_nics) add_port(gauge::nic_port, nic.first, nic.second);
  }

  /// Counts that may be too low show errors, but never that there were none.
  void add_port(const gauge::OfPort& gauges, const MetricLabels& labels, const PortRecord& port) {
    if (port.seconds <= 0 || metrics_.has(gauges.watched, labels)) return;
    const bool is_whole = port.gap == CounterGap::none;
    metrics_.add(gauges.watched, labels, port.seconds);
    metrics_.add(gauges.read_time, labels, unix_seconds_of(port.read_utc));
    for (const auto& [kind, count] : exported_port_errors) {
      if (is_whole || port.*count > 0)
        metrics_.add(gauges.errors, labels.with("kind", kind), port.*count);
    }
    if (is_whole && port.bits > 0)
      metrics_.add(gauges.corrected, labels, in_base_unit(port.corrected_bits, 1 / *port.bits));
  }

  void add_light(ResultReader& file, const LabelsByRank& nics) {
    auto lanes = file.read<ModuleRecord>();
    std::ranges::sort(lanes, {}, &ModuleRecord::value);
    for (const ModuleRecord& lane : lanes) {
      if (lane.quantity == ModuleQuantity::temperature || is_unused_lane(lane) ||
          !nics.contains(lane.rank))
        continue;
      const bool sends = lane.quantity == ModuleQuantity::tx_power;
      metrics_.add(gauge::nic_light, nics.at(lane.rank).with("direction", sends ? "tx" : "rx"),
                   lane.value);
    }
  }

  const SignOff& merged_;
  Metrics metrics_;
  std::size_t tests_left_out_ = 0;
};

}  // namespace

void print_prometheus(std::FILE* out, const SignOff& merged) {
  PrometheusExport(merged).take().print(out);
}

}  // namespace fabricmark
